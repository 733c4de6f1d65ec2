// Package backoff spaces out the attempts of a loop that retries until its context is done.
//
// It adds what such loops need to wait.Backoff: a sleep that a context ends, a count of failures, and a reset.
package backoff

import (
	"context"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Stable is how long a watch or a connection must have lasted to count as a success, however it ended.
const Stable = 5 * time.Second

// A Backoff doubles its delay after each failure, up to a cap. Each delay is then lengthened by up to a fifth at
// random, so that loops which failed together do not retry together. It is for one goroutine.
type Backoff struct {
	initial, current wait.Backoff
	failures         int
}

// New returns a Backoff whose delays grow from first to limit.
func New(first, limit time.Duration) *Backoff {
	delays := wait.Backoff{Duration: min(first, limit), Cap: limit, Factor: 2, Jitter: 0.2, Steps: math.MaxInt}
	return &Backoff{initial: delays, current: delays}
}

// Next counts a failure, and returns the delay before the next attempt.
func (b *Backoff) Next() time.Duration {
	b.failures++
	return b.current.Step()
}

// Wait counts a failure and sleeps for the next delay. It returns false if ctx is done.
func (b *Backoff) Wait(ctx context.Context) bool { return Sleep(ctx, b.Next()) }

// WaitUnlessStable is for an attempt that is meant to last, such as a watch. If it lasted longer than Stable,
// the Backoff is reset and the next attempt may start at once. Otherwise it is Wait.
func (b *Backoff) WaitUnlessStable(ctx context.Context, lasted time.Duration) bool {
	if lasted <= Stable {
		return b.Wait(ctx)
	}
	b.Reset()
	return ctx.Err() == nil
}

// Failures returns the number of failures since the last reset.
func (b *Backoff) Failures() int { return b.failures }

// Reset goes back to the first delay.
func (b *Backoff) Reset() { b.current, b.failures = b.initial, 0 }

// Sleep returns true after d, or false as soon as ctx is done.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Delay returns the delay after some failures, without jitter. It is for callers that count failures
// themselves, and whose limit depends on the last one.
func Delay(first, limit time.Duration, failures int) time.Duration {
	delays := wait.Backoff{Duration: min(first, limit), Cap: limit, Factor: 2, Steps: failures}
	for delays.Steps > 0 { // Reaching the cap ends the steps.
		delays.Step()
	}
	return delays.Duration
}
