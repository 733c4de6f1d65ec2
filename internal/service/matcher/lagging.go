package matcher

import (
	"slices"
	"time"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
)

// A template that is edited without a pause has changed again before any decision about it is carried out. Its task
// then counts as lagging, until a verdict has nothing to write. While it lags:
//
//   - its decisions tolerate edits, so the claim and the binding are written from the version that the log had;
//   - the dispatcher sends that version to the members once the log shows its binding;
//   - the status takes a turn now and then, so that it does not go on saying that the template is applied.

// A lag is a task's memory of that.
type lag struct {
	// content is that of the last verdict with writes; empty if the last had none.
	content string
	active  bool
	// statusAt is the status's next turn.
	statusAt time.Time
	// removing has, for each removal that the last verdict wants, since when all verdicts have wanted it.
	removing map[string]time.Time
	// yieldedAt is when the binding was last left alone for the removal of a copy.
	yieldedAt time.Time
}

const (
	// firstLaggingStatus keeps a short burst of edits from costing a status write.
	firstLaggingStatus = time.Second
	// The removal of a copy needs its binding to stay as it is. It gets up to yieldFor in each yieldEvery.
	yieldFor, yieldEvery = 5 * time.Second, 15 * time.Second
)

// keepUp takes a verdict and its Diff, which may be nil, and returns the decision to go on with.
func (s *scheduler) keepUp(t *task, v *core.Verdict, d *event.Decision, now time.Time) *event.Decision {
	if d == nil {
		t.lag = lag{}
		delete(s.dispatcher.lagging, t.key)
		return nil
	}
	content := s.core.Content(v)
	if !t.lag.active && t.lag.content != "" && t.lag.content != content {
		t.lag.active, t.lag.statusAt = true, now.Add(firstLaggingStatus)
	}
	t.lag.content = content
	if !t.lag.active {
		return d
	}
	lasted, yields := t.lag.noteRemovals(v.Removals(), now), t.lag.yield(v, now)
	if lasted && !yields {
		d.Ownership = s.core.Ownership(v, d)
	}
	if t.last.sum.status || now.Before(t.lag.statusAt) {
		return d
	}
	t.lag.statusAt = now.Add(slowestStatus)
	// A rule's failure is reported once the edits have stopped.
	if status, _ := s.core.Status(v); status != nil {
		return status
	}
	return d
}

// noteRemovals reports whether each removal has been wanted for delivery.DependencyDelay. One that a later edit may
// already have undone is otherwise made only if the hub still has the very version that asks for it.
func (l *lag) noteRemovals(names []string, now time.Time) (lasted bool) {
	before := l.removing
	l.removing, lasted = map[string]time.Time{}, true
	for _, name := range names {
		l.removing[name] = api.Earliest(before[name], now)
		lasted = lasted && now.Sub(l.removing[name]) >= delivery.DependencyDelay
	}
	return lasted
}

// yield reports whether the binding is left alone for now, so that a courier can confirm a removal that rests on it.
func (l *lag) yield(v *core.Verdict, now time.Time) bool {
	for work := range v.PendingWorks() {
		if c := v.Delivery.Copy(work.GetCluster()); c == nil || len(c.Causes) == 0 {
			continue
		}
		if now.Sub(l.yieldedAt) >= yieldEvery {
			l.yieldedAt = now
		}
		return now.Sub(l.yieldedAt) < yieldFor
	}
	return false
}

// laggingVerdicts are the two verdicts of a lagging task whose bindings the hub may have. Either may be nil.
type laggingVerdicts struct {
	// sent is that of the last decision, and stored the last whose binding the log has shown.
	sent, stored *core.Verdict
}

// remember keeps the verdict of a lagging task whose writes have been sent.
func (d *dispatcher) remember(v *core.Verdict) {
	d.lagging[v.Key] = laggingVerdicts{sent: v, stored: d.lagging[v.Key].stored}
}

// A workSource gives a verdict's work or, for a copy that waits for its binding, that of an earlier verdict.
type workSource struct {
	*core.Verdict
	// earlier is nil unless the hub has its binding.
	earlier *core.Verdict
}

func (d *dispatcher) sourceOf(v *core.Verdict) workSource {
	known := d.lagging[v.Key]
	for _, earlier := range []*core.Verdict{known.sent, known.stored} {
		if earlier != nil && v.Delivery.Stores(earlier.Delivery) {
			known.stored = earlier
			d.lagging[v.Key] = known
			return workSource{v, earlier}
		}
	}
	return workSource{Verdict: v}
}

func (s workSource) lags(cluster string) bool {
	return s.earlier != nil && s.Delivery.Copy(cluster).StillAwaits(s.earlier.Delivery.Copy(cluster))
}

// pending returns a cluster's work without its body; nil if there is none.
func (s workSource) pending(cluster string) *event.Work {
	if s.lags(cluster) {
		return s.earlier.PreparedCopy(cluster).PendingWork()
	}
	return s.PendingWork(cluster)
}

// all returns the same for every cluster that has any.
func (s workSource) all() []*event.Work {
	if s.earlier == nil {
		return slices.Collect(s.PendingWorks())
	}
	var works []*event.Work
	for _, c := range s.Delivery.Copies {
		if work := s.pending(c.Cluster); work != nil {
			works = append(works, work)
		}
	}
	return works
}

// decision returns the one that carries a cluster's work.
func (s workSource) decision(cluster string) *event.Decision {
	if s.lags(cluster) {
		return s.earlier.PreparedWork(cluster)
	}
	return s.Work(cluster)
}
