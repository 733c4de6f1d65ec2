package bridge

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// A backoff spaces out attempts that keep failing.
type backoff struct{ failures int }

func (b *backoff) wait(ctx context.Context) {
	const first, doublings = 50 * time.Millisecond, 8 // Up to 13 s.
	select {
	case <-time.After(wait.Jitter(first<<min(b.failures, doublings), 0.2)):
	case <-ctx.Done():
	}
	b.failures++
}

// after forgives the failures before a watch that lasted, and takes one that did not for another.
func (b *backoff) after(ctx context.Context, began time.Time) {
	if time.Since(began) > 5*time.Second {
		b.failures = 0
	} else {
		b.wait(ctx)
	}
}
