package matcherapp

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/swell-io/swell/internal/query/inspect"
)

// showProgress logs a line now and then until the first sync is done.
func showProgress(ctx context.Context, unready func() string, total func() inspect.Live) {
	const every = 5 * time.Second
	began := time.Now()
	for tick, next := time.Tick(100*time.Millisecond), began.Add(every/2); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		why, t := unready(), total()
		if why == "" && t.Lag == 0 && t.Backlog <= t.Failing {
			slog.Info("caught up", "after", time.Since(began).Round(10*time.Millisecond), "waiting", t.Waiting,
				"pending", t.Pending, "failing", t.Failing)
			return
		}
		if time.Now().After(next) {
			next = next.Add(every)
			slog.Info("syncing", "state", cmp.Or(why, "binding"),
				"events_to_read", t.Lag, "objects_to_decide", t.Backlog)
		}
	}
}
