package agent

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/infra/wake"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A discovery knows which kinds the member serves.
type discovery struct {
	member *member
	// outdated asks for a refresh in the background, and refreshed is called after each.
	outdated  wake.Signal
	refreshed func()

	apis atomic.Pointer[transport.APIs]
	// mu is locked during a refresh, and guards when the last good one began.
	mu    sync.Mutex
	began time.Time
}

// served may be called once a refresh has succeeded.
func (d *discovery) served() kube.Served { return d.apis.Load().Served }

// refresh asks the member for its kinds, unless someone has done so since this call was made.
func (d *discovery) refresh(ctx context.Context) error {
	called := time.Now()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.began.After(called) {
		return nil
	}
	backoff.Sleep(ctx, 100*time.Millisecond-time.Since(d.began))
	began := time.Now()
	served, err := d.member.Discover(ctx)
	if err != nil {
		return err
	}
	version, err := d.member.Version(ctx)
	if err != nil {
		return err
	}
	// A server that is starting up does not know its CRDs yet, and placement would believe it.
	if err := d.member.ping(ctx); err != nil {
		return err
	}
	d.began = began
	d.apis.Store(&transport.APIs{Version: version, Served: served})
	d.refreshed()
	return nil
}

// followCRDs asks for a refresh whenever a CRD changes.
func (d *discovery) followCRDs(ctx context.Context) {
	crds := &kube.Follower{
		Query:  kube.Query{Collection: event.CRDs, MetadataOnly: true},
		Visit:  func(object.Key, []byte, bool) { d.outdated.Raise() },
		Listed: func(map[object.Key]bool, string) {},
	}
	crds.Run(ctx, d.member.Client, time.Minute, func(err error) bool {
		d.member.noteError(err)
		return true
	})
}

// keepFresh refreshes when asked to, and every minute. It calls after each time.
func (d *discovery) keepFresh(ctx context.Context, after func(context.Context)) {
	// Discovery lags behind a CRD, so it is repeated a few times.
	for pause := time.Minute; ; {
		select {
		case <-ctx.Done():
			return
		case <-d.outdated:
			pause = 250 * time.Millisecond
		case <-time.After(pause):
			pause = min(8*pause, time.Minute)
		}
		if err := d.refresh(ctx); err != nil {
			d.member.suspect.Raise()
			pause = min(pause, 5*time.Second)
		}
		after(ctx)
	}
}
