package history

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/fielddiff"
	"github.com/swell-io/swell/internal/query/inspect"
)

// A RecentLog is a Log that can also be read in order.
type RecentLog interface {
	Log
	Events(ctx context.Context, f eventlog.Filter, after uint64) iter.Seq2[event.Entry, error]
}

// Recent says which of the last events to describe.
type Recent struct {
	// Filter must pick at least what Picks does.
	Filter eventlog.Filter
	Picks  func(object.Key) bool
	// Cluster, if set, keeps only what is about one member.
	Cluster string
	// Start is the log's first position, and Until the last one to read.
	Start, Until uint64
	Limit        int
	// Index finds the earlier state of an object.
	Index *inspect.Client
}

// A log can only be read forwards, so Read takes ever longer stretches before the last. One call goes back through at
// most maxStretch positions.
const firstStretch, maxStretch = 512, 8192

// Read returns the entries, the newest first, and the position at which to go on; 0 at the log's start.
// A decision and its outcome make one entry. Lists, bindings, statuses and retries after a race make none.
func (r Recent) Read(ctx context.Context, log RecentLog) (entries []Entry, earlier uint64, err error) {
	start := max(r.Start, 1)
	earlier = r.Until
	for stretch := uint64(firstStretch); earlier >= start && r.Until-earlier < maxStretch; stretch *= 4 {
		after := earlier - min(stretch, earlier-start+1, maxStretch-(r.Until-earlier))
		events, err := r.notable(ctx, log, after, earlier)
		if err != nil {
			return nil, 0, err
		}
		for _, e := range slices.Backward(events) {
			if len(entries) == r.Limit {
				return entries, e.Position, nil
			}
			entry, ok, err := r.describe(ctx, log, e)
			if err != nil {
				return nil, 0, err
			}
			if ok {
				entries = append(entries, entry)
			}
		}
		earlier = after
	}
	if earlier < start {
		earlier = 0
	}
	return entries, earlier, nil
}

// notable returns the events of a stretch that may make an entry.
func (r Recent) notable(ctx context.Context, log RecentLog, after, until uint64) (events []event.Entry, _ error) {
	for e, err := range log.Events(ctx, r.Filter, after) {
		if err != nil || e.Position > until {
			return events, err
		}
		if key := keyOf(e.Event); isNotable(e) && key.Name != "" && r.Picks(key) &&
			(Tail{Cluster: r.Cluster}).concerns(OfEvent(e, Unknown)) {
			events = append(events, e)
		}
	}
	return events, nil
}

func isNotable(e event.Entry) bool {
	switch body := e.GetBody().(type) {
	case *event.Event_Change:
		kind := e.Ref().GroupKind()
		return !body.Change.GetListed() && !api.IsBinding(kind) && kind != api.Snapshot && kind != api.ClusterSnapshot
	case *event.Event_Outcome:
		return !body.Outcome.Routine() && body.Outcome.GetResult() != event.Outcome_RESULT_STALE
	case *event.Event_Report:
		if result := body.Report.GetWorkResult(); result != nil {
			return result.GetResult() != event.WorkResult_RESULT_STALE
		}
		o := body.Report.GetObserved()
		return o.GetGone() || o.GetDrifted() || o.GetTroubledPods() > 0
	case *event.Event_Resync:
		return body.Resync.GetError() != ""
	case *event.Event_Brake:
		return body.Brake.GetType() == event.BrakeEvent_TYPE_APPROVAL
	}
	return false
}

// describe reports false for an event that turns out to say nothing.
func (r Recent) describe(ctx context.Context, log RecentLog, e event.Entry) (_ Entry, ok bool, _ error) {
	entry := OfEvent(e, Unknown)
	switch {
	case e.GetChange() != nil:
		reader := NewReader(log, r.Index, &inspect.Explanation{Object: entry.Object})
		// If its partition does not answer, the entry says less.
		if described, err := reader.describe(ctx, e, entry.Object); err == nil {
			entry = described
		}
		if api.IsRollout(e.Ref().GroupKind()) {
			// The decisions that write a rollout's status tell of that better.
			entry.Changes = slices.DeleteFunc(entry.Changes, func(c fielddiff.Change) bool {
				return strings.HasPrefix(c.Path, "status.")
			})
		}
		// What is left of a change that only Swell's own marks or a status make is a bare "changed".
		return entry, len(entry.Changes) > 0 || entry.Summary != "changed", nil
	case entry.Type != Outcome:
		return entry, true, nil
	}
	order, err := log.Decision(ctx, entry.Decision)
	if errors.Is(err, eventlog.ErrNoDecision) {
		return WithOutcomes([]Entry{entry})[0], true, nil
	} else if err != nil {
		return entry, false, err
	}
	decision := OfDecision(order).with(entry)
	decision.Time, decision.Position, decision.Steps = entry.Time, entry.Position, inspect.Steps(order.Decision, false)
	return decision, !onlyNotesClean(order.Decision), nil
}

// with returns a decision's entry that also tells its outcome.
func (e Entry) with(outcome Entry) Entry {
	e.Result = outcome.Result
	switch said := outcome.detail(); {
	case e.Summary == delivery.OnItsWay:
		e.Summary = said
	case said != "":
		e.Summary += "; " + said
	}
	return e
}

// detail returns what an outcome's summary says beyond its result.
func (e Entry) detail() string {
	return strings.TrimLeft(strings.TrimPrefix(e.Summary, e.Result), ":; ")
}

// WithOutcomes shortens a history: each decision's entry takes in its first outcome.
func WithOutcomes(entries []Entry) (joined []Entry) {
	open := map[uint64]int{}
	for _, e := range entries {
		at, awaited := open[e.Decision]
		switch {
		case e.Type == Outcome && awaited:
			joined[at] = joined[at].with(e)
			delete(open, e.Decision)
			continue
		case e.Type == Outcome:
			e.Summary = e.detail()
		case e.Type == Decision:
			open[e.Decision] = len(joined)
		}
		joined = append(joined, e)
	}
	return joined
}
