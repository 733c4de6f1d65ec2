package courier

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/model/api"
)

// Its reports would replace those of the courier that has the member now.
func TestARenewalDoesNotBeginOnceAnotherCourierHasReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, end := context.WithCancelCause(t.Context())
		defer end(nil)
		cluster := &api.Member{}
		cluster.Name = "east"
		m := newMember(ctx, New(nil, nil, nil, Config{ClusterSyncs: 1}), cluster)
		defer m.brake.queue.Close()
		s := newSession(ctx, end, m, link{route: routeTo(cluster)})
		s.epoch.Store(7)
		s.status.Store(&transport.Status{})

		free, err := m.slots.take(ctx)
		if err != nil {
			t.Fatal(err)
		}
		renewed := make(chan error)
		go func() { renewed <- s.renew() }()
		synctest.Wait() // It waits for the slot.
		m.invalidate(9)
		free()

		if err := <-renewed; !errors.Is(err, errOtherCourier) || s.epoch.Load() != 7 {
			t.Errorf("got %v in epoch %d, want %v in epoch 7", err, s.epoch.Load(), errOtherCourier)
		}
	})
}
