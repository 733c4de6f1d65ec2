package courier

import (
	"context"
	"iter"
	"sync"
	"time"

	"github.com/swell-io/swell/internal/infra/wake"
	"github.com/swell-io/swell/internal/model/event"
)

// An inbox holds one member's work, so that the feed which all members share never waits for one of them.
type inbox struct {
	filled wake.Signal

	mu     sync.Mutex
	orders []event.Order
}

// inboxSize is more than the matchers have outstanding for one member, so only repeats find an inbox full.
const inboxSize = 1 << 15

func newInbox() *inbox { return &inbox{filled: wake.New()} }

// put never blocks. It drops what finds no room, which its matcher sends again.
func (i *inbox) put(order event.Order) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if len(i.orders) < inboxSize {
		i.orders = append(i.orders, order)
	}
	i.filled.Raise()
}

// all yields the work in order, until ctx is done.
func (i *inbox) all(ctx context.Context) iter.Seq[event.Order] {
	return func(yield func(event.Order) bool) {
		for i.filled.Await(ctx, time.Hour) {
			i.mu.Lock()
			orders := i.orders
			i.orders = nil
			i.mu.Unlock()
			for _, order := range orders {
				if !yield(order) {
					return
				}
			}
		}
	}
}
