package courier

import (
	"context"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/event"
)

// An outbox logs a session's events in the order in which they are posted.
// Those that come while it waits for NATS go out together.
type outbox struct {
	items  chan outboxItem
	closed <-chan struct{}
}

// An outboxItem is an event, or a request to be told once all before it are in the log.
type outboxItem struct {
	event  *event.Event
	logged chan struct{}
}

func newOutbox(ctx context.Context) *outbox {
	return &outbox{items: make(chan outboxItem, 256), closed: ctx.Done()}
}

func (o *outbox) post(e *event.Event) { o.put(outboxItem{event: e}) }

func (o *outbox) put(item outboxItem) {
	select {
	case o.items <- item:
	case <-o.closed:
	}
}

// flush returns once all that was posted is in the log, or the session has ended.
func (o *outbox) flush() {
	logged := make(chan struct{})
	o.put(outboxItem{logged: logged})
	select {
	case <-logged:
	case <-o.closed:
	}
}

// run returns at the first event that may be lost.
func (o *outbox) run(ctx context.Context, w *eventlog.Writer) error {
	for {
		var item outboxItem
		select {
		case item = <-o.items:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if item.event != nil {
			if err := w.Append(ctx, item.event); err != nil {
				return err
			}
		}
		if item.logged != nil || len(o.items) == 0 {
			if err := w.Flush(ctx); err != nil {
				return err
			}
		}
		if item.logged != nil {
			close(item.logged)
		}
	}
}
