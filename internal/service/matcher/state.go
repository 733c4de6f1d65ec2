package matcher

import (
	"log/slog"
	"time"

	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/inspect"
)

// readyLag is the lag that a partition may have and still count as caught up, since a busy one always has some.
const readyLag = 5000

func (p *partition) state() inspect.Live {
	s := inspect.Live{
		Holder: p.config.Holder, Lag: p.lag, Backlog: p.scheduler.backlog(),
		Pending: p.scheduler.pending, Failing: p.scheduler.failing,
	}
	s.Unready = p.core.Blocker()
	if !p.caughtUp || p.lag > readyLag {
		s.Unready = "the log is being read"
	}
	for _, r := range p.core.Catalog().GetResources() {
		progress := p.core.Index.Progress(r.Kind())
		s.Waiting += int(progress.GetWaiting())
		settled := progress.GetPhase() == index.Progress_PHASE_KNOWN || progress.GetPhase() == index.Progress_PHASE_REFUSED
		if s.Unready == "" && r.Watched() && !settled {
			s.Unready = r.Kind().String() + " has not been listed yet"
		}
	}
	return s
}

// raiseAlarm says when the pace of evictions changes. Every partition knows that, so only one of them logs it.
func (p *partition) raiseAlarm() {
	if !p.caughtUp {
		return
	}
	alarm, value := p.core.Standing().Alarm(), 0.0
	if alarm != "" {
		value = 1
	}
	evictionsHeldBack.WithLabelValues(p.gauges.label).Set(value)
	switch logs := alarm != p.alarm && p.core.Partition.Owns(object.Key{Kind: api.Cluster}); {
	case logs && alarm != "":
		slog.Error("evictions are held back: check the hub's network, or unjoin the members that are lost", "reason", alarm)
	case logs:
		slog.Info("evictions are no longer held back")
	}
	p.alarm = alarm
}

// countRollouts stops at a limit, so that it costs little however many there are.
func (p *partition) countRollouts() {
	const most = 10000
	if time.Since(p.rolloutsCounted) < time.Second && p.scheduler.backlog() > 0 {
		return
	}
	p.rolloutsCounted = time.Now()
	some := p.core.Delivers() && p.core.Partition.Kinds.Has(api.StagedRollout) && p.core.Index.HasUnfinishedRollouts()
	for _, state := range index.RolloutStates {
		n := 0
		if some {
			n = p.core.Index.Count(index.Rollouts(state), most)
		}
		rollouts.WithLabelValues(p.gauges.label, string(state)).Set(float64(n))
	}
}
