package eventlog

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/model/event"
)

// This file has the requests about a member's pods. They travel over core NATS, on subjects that no stream stores.

// ErrNoCourier says that no courier answers for a member.
var ErrNoCourier = errors.New("no courier answers for it: " +
	"check that one runs, that it is up to date, and that NATS lets it subscribe to PREFIX.member.*")

// AskMember sends a request to the courier that holds a member, and returns its agent's reply. A reply that says
// that the request has failed is returned as an error.
func (l *Log) AskMember(ctx context.Context, cluster string, r *event.PodRequest) (*event.PodReply, error) {
	data, err := proto.Marshal(r)
	if err != nil {
		return nil, err
	}
	msg, err := l.conn.RequestWithContext(ctx, l.memberSubject(cluster), data)
	if errors.Is(err, nats.ErrNoResponders) {
		return nil, ErrNoCourier
	} else if err != nil {
		return nil, err
	}
	reply := &event.PodReply{}
	if err := proto.Unmarshal(msg.Data, reply); err != nil {
		return nil, fmt.Errorf("its reply cannot be read: %w", err)
	}
	if reply.GetError() != "" {
		return nil, errors.New(reply.GetError())
	}
	return reply, nil
}

// AnswerMember passes the requests for a member to serve, one at a time, until ctx is done.
// Serve may return before it has called respond, and call it once from any goroutine.
func (l *Log) AnswerMember(
	ctx context.Context, cluster string, serve func(r *event.PodRequest, respond func(*event.PodReply)),
) error {
	return l.subscribe(ctx, l.memberSubject(cluster), func(msg *nats.Msg) {
		// NATS does not check a reply subject. A caller could name one of the log's, and have a pod's lines stored.
		if !strings.HasPrefix(msg.Reply, nats.InboxPrefix) {
			return
		}
		r := &event.PodRequest{}
		if err := proto.Unmarshal(msg.Data, r); err != nil {
			respondWith(msg, event.FailedReply("the request cannot be read"))
			return
		}
		serve(r, func(reply *event.PodReply) { respondWith(msg, reply) })
	})
}

func respondWith(msg *nats.Msg, reply *event.PodReply) {
	data, err := proto.Marshal(reply)
	if err == nil {
		err = msg.Respond(data)
	}
	if err != nil {
		data, _ = proto.Marshal(event.FailedReply("its reply cannot be sent: " + err.Error())) // It is valid UTF-8.
		_ = msg.Respond(data)                                                                  // The caller times out.
	}
}

func (l *Log) memberSubject(cluster string) string { return l.prefix + ".member." + token(cluster) }
