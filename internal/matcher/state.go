package matcher

import (
	"log/slog"
	"time"

	"github.com/swell-io/swell/internal/eventlog"
	"github.com/swell-io/swell/internal/index"
	"github.com/swell-io/swell/internal/inspect"
	"github.com/swell-io/swell/internal/object"
)

// readyLag is the lag that a partition may have and still count as caught up, since a busy one always has some.
const readyLag = 5000

func (p *partition) state() inspect.Live {
	s := inspect.Live{Holder: p.config.Holder, Lag: p.lag, Backlog: p.agenda.backlog(), Pending: p.agenda.pending, Failing: p.agenda.failing}
	if s.Unready = p.core.Blocker(); !p.caughtUp || p.lag > readyLag {
		s.Unready = "the log is being read"
	}
	for _, r := range p.core.Catalog().GetResources() {
		progress := p.core.Index.Progress(r.Kind())
		s.Waiting += int(progress.GetWaiting())
		if phase := progress.GetPhase(); s.Unready == "" && r.Watched() && phase != index.Progress_PHASE_KNOWN && phase != index.Progress_PHASE_REFUSED {
			s.Unready = r.Kind().String() + " has not been listed yet"
		}
	}
	return s
}

// nagEvery is how long the bridge gets to mend a gap before it is told again.
const nagEvery = 2 * time.Second

// reportGaps asks the bridge and the couriers for what the log should have told and has not. It returns when to ask again.
func (p *partition) reportGaps(now time.Time) time.Time {
	if !p.caughtUp {
		return time.Time{}
	}
	var kinds []object.Kind
	for _, r := range p.core.Catalog().GetResources() {
		// A kind never heard of may be yet to come. The bridge can tell by the position.
		phase := p.core.Index.Progress(r.Kind()).GetPhase()
		if r.Watched() && (phase == index.Progress_PHASE_BROKEN || phase == index.Progress_PHASE_UNSPECIFIED) {
			kinds = append(kinds, r.Kind())
		}
	}
	var clusters []string
	if p.core.Delivers() {
		for _, m := range p.core.Members() {
			if p.core.Index.Member(m.Name).GetPhase() == index.Member_PHASE_UNSPECIFIED {
				clusters = append(clusters, m.Name)
			}
		}
	}
	if kinds == nil && clusters == nil {
		return time.Time{}
	}
	if now.Sub(p.nagged) >= nagEvery {
		p.nagged = now
		if err := p.log.ReportGap(eventlog.Gap{Position: p.core.Position(), Kinds: kinds, Clusters: clusters}); err != nil {
			slog.Debug("a gap could not be reported", "error", err)
		}
	}
	return p.nagged.Add(nagEvery)
}
