package eventlog

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/swell-io/swell/internal/infra/tracing"
	"github.com/swell-io/swell/internal/model/event"
)

const (
	ackTimeout = 10 * time.Second

	// What a Writer may have unacknowledged.
	windowMessages = 512
	windowBytes    = 4 << 20
)

// Append adds one event and returns its position.
func (l *Log) Append(ctx context.Context, e *event.Event) (uint64, error) {
	msg, err := l.encodeEvent(e)
	if err != nil {
		return 0, err
	}
	waiting, cancel := context.WithTimeout(ctx, ackTimeout)
	defer cancel()
	ack, err := l.js.PublishMsg(waiting, msg)
	if err != nil {
		if ctx.Err() == nil {
			l.noteFailedAppend(msg.Subject, err)
		}
		return 0, fmt.Errorf("appending to the log: %w", err)
	}
	return ack.Sequence, nil
}

// A Writer appends without waiting for each acknowledgement. It is for one goroutine.
// After an error, any of the messages since the last good Flush may be missing; the rest are in order.
// A message names the span in its context, if any, as its parent.
type Writer struct {
	log     *Log
	unacked []jetstream.PubAckFuture
	bytes   int
}

// Writer returns a new writer.
func (l *Log) Writer() *Writer { return &Writer{log: l} }

// Append adds an event.
func (w *Writer) Append(ctx context.Context, e *event.Event) error {
	msg, err := w.log.encodeEvent(e)
	if err != nil {
		return err
	}
	return w.send(ctx, msg)
}

// Decide adds a decision.
func (w *Writer) Decide(ctx context.Context, d *event.Decision, bulk bool) error {
	msg, err := w.log.encode(w.log.decisionSubject(d), d.GetSubject().GetRef(), d)
	if err != nil {
		return err
	}
	if bulk {
		msg.Header.Set(headerBulk, "true")
	}
	return w.send(ctx, msg)
}

func (w *Writer) send(ctx context.Context, msg *nats.Msg) error {
	if len(w.unacked) >= windowMessages || w.bytes >= windowBytes {
		if err := w.Flush(ctx); err != nil {
			return err
		}
	}
	if parent := tracing.Format(ctx); parent != "" {
		msg.Header.Set(tracing.Header, parent)
	}
	// A retry would land behind newer messages.
	future, err := w.log.js.PublishMsgAsync(msg, jetstream.WithRetryAttempts(0))
	if err != nil {
		return fmt.Errorf("appending to the log: %w", err)
	}
	w.unacked, w.bytes = append(w.unacked, future), w.bytes+len(msg.Data)
	return nil
}

// Flush waits until everything that was added is acknowledged.
func (w *Writer) Flush(ctx context.Context) error {
	unacked := w.unacked
	w.unacked, w.bytes = nil, 0
	for _, future := range unacked {
		select {
		case <-future.Ok():
		case err := <-future.Err():
			return fmt.Errorf("appending to the log: %w", err)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}
