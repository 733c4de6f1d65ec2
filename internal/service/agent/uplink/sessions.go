package uplink

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/kube"
)

// sessions runs the agent's, one after another.
type sessions struct {
	// hubs has the hub's ID, and then those of its former hubs.
	hubs []string
	link *link
	// relay is that of the session that runs or, during a pause, of the one that has just ended.
	relay  atomic.Pointer[relay]
	cancel context.CancelFunc
	ended  sync.WaitGroup
}

func startSessions(
	ctx context.Context, hubs []string, l *link, member func(context.Context) (*kube.Client, error), agent Agent,
) *sessions {
	s := &sessions{hubs: hubs, link: l}
	ctx, s.cancel = context.WithCancel(ctx)
	s.relay.Store(newRelay(ctx, s.link))
	s.ended.Go(func() {
		for retry := backoff.New(100*time.Millisecond, 10*time.Second); ctx.Err() == nil; {
			began, r := time.Now(), s.current()
			client, err := member(r.ctx)
			if err == nil {
				err = agent(r.ctx, client, r)
			}
			r.end(err)
			slog.Debug("the member's copies will be listed again", "reason", err)
			retry.WaitUnlessStable(ctx, time.Since(began))
			s.relay.Store(newRelay(ctx, s.link))
		}
	})
	return s
}

func (s *sessions) current() *relay { return s.relay.Load() }

// stop returns once nothing runs any more. A nil sessions has nothing to stop.
func (s *sessions) stop() {
	if s != nil {
		s.cancel()
		s.ended.Wait()
	}
}

// A link says whether the hub is within reach. It is safe for concurrent use.
type link struct {
	// lostAt is when the last connection ended; nil while there is one.
	lostAt atomic.Pointer[time.Time]
	paused atomic.Bool
	serves func(context.Context) bool
}

// cutOffAfter lets the routine gap between two connections pass.
const cutOffAfter = 2 * time.Second

// CutOff implements transport.Remote.
func (l *link) CutOff() bool {
	lost := l.lostAt.Load()
	return lost != nil && time.Since(*lost) > cutOffAfter && !l.paused.Load()
}

// StillServes implements transport.Remote.
func (l *link) StillServes(ctx context.Context) bool { return l.serves(ctx) }
