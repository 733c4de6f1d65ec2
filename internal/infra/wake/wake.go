// Package wake lets goroutines tell another that it has something to look at, without waiting for it.
package wake

import (
	"context"
	"time"
)

// A Signal wakes one goroutine, once for any number of raises. It can also be received from in a select.
type Signal chan struct{}

// New returns a signal that has not been raised.
func New() Signal { return make(Signal, 1) }

// Raise never blocks.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Await returns after d, or sooner if s is raised. It returns false if ctx is done.
func (s Signal) Await(ctx context.Context, d time.Duration) bool {
	select {
	case <-s:
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
