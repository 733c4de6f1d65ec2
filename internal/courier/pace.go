package courier

import (
	"context"
	"time"

	utilwait "k8s.io/apimachinery/pkg/util/wait"

	"github.com/swell-io/swell/internal/kube"
)

// A signal wakes one goroutine, once for any number of raises.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// await returns after d, or sooner if s is raised. It reports whether ctx still lasts. A nil signal just sleeps.
func (s signal) await(ctx context.Context, d time.Duration) bool {
	select {
	case <-s:
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func sleep(ctx context.Context, d time.Duration) bool { return signal(nil).await(ctx, d) }

// A backoff spaces out attempts that keep failing.
type backoff struct {
	slowest  time.Duration
	failures int
}

func (b *backoff) next() time.Duration {
	b.failures++
	return utilwait.Jitter(min(50*time.Millisecond<<min(b.failures, 16), b.slowest), 0.2)
}

// lasting is how long a watch or a session must have run for the failures before it to be forgiven.
const lasting = 5 * time.Second

// follow drives f until ctx is done, or until stepped, which gets the result of each step, returns false.
func follow(ctx context.Context, client *kube.Client, f *kube.Follower, slowest time.Duration, stepped func(error) bool) {
	for pause := (backoff{slowest: slowest}); ; {
		began, watching := time.Now(), f.Watching()
		err := f.Step(ctx, client)
		if ctx.Err() != nil || !stepped(err) {
			return
		}
		if watching && time.Since(began) > lasting {
			pause.failures = 0
		} else if (watching || err != nil) && !sleep(ctx, pause.next()) {
			return
		}
	}
}
