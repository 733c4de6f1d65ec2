package matcher

import (
	"log/slog"
	"time"

	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/fleet"
)

// askEvery is how long the bridge and the couriers get to log what is missing before they are asked again.
const askEvery = 2 * time.Second

// reportGaps asks for what the partition needs the log to tell: lists, resyncs and the time.
// It returns when to look again; zero if not before the next event.
func (p *partition) reportGaps(now time.Time) time.Time {
	if !p.caughtUp {
		return time.Time{}
	}
	if p.gapMayHaveChanged {
		p.gap, p.gapMayHaveChanged = p.findGap(), false
	}
	timer := p.core.Index.FirstTimer()
	p.gap.Position, p.gap.Tick = p.core.Position(), !timer.IsZero() && !now.Before(timer)
	if p.gap.Kinds == nil && p.gap.Clusters == nil && !p.gap.Tick {
		return timer
	}
	if now.Sub(p.askedAt) >= askEvery {
		p.askedAt = now
		if err := p.log.ReportGap(p.gap); err != nil {
			slog.Debug("a gap could not be reported", "error", err)
		}
	}
	return p.askedAt.Add(askEvery)
}

func (p *partition) findGap() (gap eventlog.Gap) {
	for _, r := range p.core.Catalog().GetResources() {
		// A kind that the log has not mentioned may be yet to come. The bridge can tell by the position.
		phase := p.core.Index.Progress(r.Kind()).GetPhase()
		if r.Watched() && (phase == index.Progress_PHASE_BROKEN || phase == index.Progress_PHASE_UNSPECIFIED) {
			gap.Kinds = append(gap.Kinds, r.Kind())
		}
	}
	if !p.core.Delivers() {
		return gap
	}
	for _, m := range p.core.Fleet() {
		if m.State.Rebuilt().GetPhase() == fleet.Member_PHASE_UNSPECIFIED {
			gap.Clusters = append(gap.Clusters, m.Cluster.Name)
		}
	}
	return gap
}
