package binder

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/event"
)

// batchDelay is how long the outcome of a bulk decision may wait for others. A batch costs NATS little more than one.
const batchDelay = 100 * time.Millisecond

// A reporter logs outcomes. One that is lost only makes the matcher wait before it decides again.
type reporter struct {
	mu     sync.Mutex
	writer *eventlog.Writer
	batch  []*event.Outcome
}

func (r *reporter) report(ctx context.Context, o *event.Outcome, mayWait bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.batch = append(r.batch, o)
	if !mayWait {
		r.send(ctx)
	} else if len(r.batch) == 1 {
		time.AfterFunc(batchDelay, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.send(ctx)
		})
	}
}

func (r *reporter) send(ctx context.Context) {
	for _, o := range r.batch {
		if err := r.writer.Append(ctx, o.Event()); err != nil {
			slog.Debug("an outcome may be lost", "error", err)
		}
	}
	r.batch = nil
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
