package binder

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/eventlog"
)

// gatherFor is how long an outcome may wait for others, since NATS takes a burst for little more than one.
const gatherFor = 100 * time.Millisecond

// A reporter logs outcomes. One that is lost only makes the matcher wait before it decides again.
type reporter struct {
	mu       sync.Mutex
	writer   *eventlog.Writer
	gathered []*event.Outcome
}

func (r *reporter) report(ctx context.Context, o *event.Outcome, mayWait bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.gathered = append(r.gathered, o); !mayWait {
		r.send(ctx)
	} else if len(r.gathered) == 1 {
		time.AfterFunc(gatherFor, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.send(ctx)
		})
	}
}

func (r *reporter) send(ctx context.Context) {
	for _, o := range r.gathered {
		if err := r.writer.Append(ctx, o.Event()); err != nil {
			slog.Debug("an outcome may be lost", "error", err)
		}
	}
	r.gathered = nil
}

// flush waits until the log has every outcome.
func (r *reporter) flush(ctx context.Context) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.send(ctx)
	if err := r.writer.Flush(ctx); err != nil {
		slog.Debug("an outcome may be lost", "error", err)
	}
}
