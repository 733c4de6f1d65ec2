package eventlog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// This file has the messages that services and commands send each other over core NATS. They are not stored.

// A Gap tells bridges and couriers that a matcher has found events missing from the log, up to Position.
type Gap struct {
	Position uint64 `json:"position"`
	// Kinds need a new list.
	Kinds []object.Kind `json:"kinds"`
	// Clusters need a resync.
	Clusters []string `json:"clusters,omitempty"`
	// Tick says that a timer of the partition is due, so that it needs to be told the time.
	Tick bool `json:"tick,omitempty"`
}

// ReportGap tells the bridges and couriers that are connected now. Repeat it until the list or resync arrives.
func (l *Log) ReportGap(gap Gap) error {
	data, err := json.Marshal(gap)
	if err != nil {
		return err
	}
	return l.conn.Publish(l.prefix+".gap", data)
}

// Gaps delivers reports until ctx is done. It drops those that arrive while the receiver is busy.
func (l *Log) Gaps(ctx context.Context) (<-chan Gap, error) {
	gaps := make(chan Gap, 16)
	return gaps, l.subscribe(ctx, l.prefix+".gap", func(msg *nats.Msg) {
		var gap Gap
		if json.Unmarshal(msg.Data, &gap) == nil {
			select {
			case gaps <- gap:
			default:
			}
		}
	})
}

// ErrUnheld says that no matcher answers for a partition.
var ErrUnheld = errors.New("no matcher holds the partition")

// Ask sends a query to the matcher that owns a partition, and returns its answer.
func (l *Log) Ask(ctx context.Context, p event.Partition, query []byte) ([]byte, error) {
	reply, err := l.conn.RequestWithContext(ctx, l.querySubject(p), query)
	if errors.Is(err, nats.ErrNoResponders) {
		return nil, ErrUnheld
	} else if err != nil {
		return nil, err
	}
	if problem := reply.Header.Get(headerError); problem != "" {
		return nil, errors.New(problem)
	}
	return reply.Data, nil
}

// headerError says why a reply has no body.
const headerError = "Swell-Error"

// Answer passes a partition's queries to serve, one at a time, until ctx is done.
// Serve may return before it has called respond, and call it once from any goroutine.
func (l *Log) Answer(ctx context.Context, p event.Partition, serve func(query []byte, respond func([]byte))) error {
	return l.subscribe(ctx, l.querySubject(p), func(msg *nats.Msg) {
		serve(msg.Data, func(answer []byte) {
			err := msg.Respond(answer)
			if errors.Is(err, nats.ErrMaxPayload) {
				header := nats.Header{headerError: {"the answer is above NATS's max_payload"}}
				_ = msg.RespondMsg(&nats.Msg{Header: header}) // If this fails too, the caller times out.
			}
		})
	})
}

func (l *Log) querySubject(p event.Partition) string { return l.prefix + ".query." + token(p.String()) }

// LeaseSubject is where the processes of one service share out their work.
func (l *Log) LeaseSubject(service string) string { return l.prefix + ".lease." + service }

func (l *Log) subscribe(ctx context.Context, subject string, handle nats.MsgHandler) error {
	sub, err := l.conn.Subscribe(subject, handle)
	if err != nil {
		return fmt.Errorf("subscribing to %s: %w", subject, err)
	}
	context.AfterFunc(ctx, func() { _ = sub.Unsubscribe() }) // It fails only on a closed connection.
	return nil
}
