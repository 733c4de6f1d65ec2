package courier

import (
	"context"
	"sync"
	"time"
)

// slots bound how many resyncs and writes of Clusters' status begin at once, over all members.
type slots chan struct{}

// slotTime is how long one member can keep others from a slot. What takes longer goes on without one.
const slotTime = 2 * time.Second

// take waits for a slot, and returns a function that frees it and may be called more than once.
func (s slots) take(ctx context.Context) (free func(), err error) {
	select {
	case s <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	release := sync.OnceFunc(func() { <-s })
	timer := time.AfterFunc(slotTime, release)
	return func() {
		timer.Stop()
		release()
	}, nil
}
