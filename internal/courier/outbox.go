package courier

import (
	"context"

	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/eventlog"
)

// An outbox logs a session's events in the order in which they are posted.
// Those that come while it waits for NATS go out together.
type outbox struct {
	letters chan letter
	closed  <-chan struct{}
}

// A letter is an event, or a request to be told once all before it are in the log.
type letter struct {
	event  *event.Event
	logged chan struct{}
}

func newOutbox(ctx context.Context) *outbox {
	return &outbox{letters: make(chan letter, 256), closed: ctx.Done()}
}

func (o *outbox) post(e *event.Event) { o.put(letter{event: e}) }

func (o *outbox) put(l letter) {
	select {
	case o.letters <- l:
	case <-o.closed:
	}
}

// flush returns once all that was posted is in the log, or the session has ended.
func (o *outbox) flush() {
	logged := make(chan struct{})
	o.put(letter{logged: logged})
	select {
	case <-logged:
	case <-o.closed:
	}
}

// run returns at the first event that may be lost.
func (o *outbox) run(ctx context.Context, w *eventlog.Writer) error {
	for {
		var l letter
		select {
		case l = <-o.letters:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if l.event != nil {
			if err := w.Append(ctx, l.event); err != nil {
				return err
			}
		}
		if l.logged != nil || len(o.letters) == 0 {
			if err := w.Flush(ctx); err != nil {
				return err
			}
		}
		if l.logged != nil {
			close(l.logged)
		}
	}
}
