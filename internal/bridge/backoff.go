package bridge

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const firstRetry, slowestRetry = 50 * time.Millisecond, 5 * time.Second

// A backoff spaces out attempts that keep failing.
type backoff struct{ failures int }

func (b *backoff) wait(ctx context.Context) {
	select {
	case <-time.After(wait.Jitter(min(firstRetry<<min(b.failures, 16), slowestRetry), 0.2)):
	case <-ctx.Done():
	}
	b.failures++
}

// after forgives the failures before a watch that lasted, and takes one that did not for another.
func (b *backoff) after(ctx context.Context, watched time.Duration) {
	if watched > 5*time.Second {
		b.failures = 0
	} else {
		b.wait(ctx)
	}
}
