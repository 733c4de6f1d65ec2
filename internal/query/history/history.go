package history

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/inspect"
)

// A History is what happened to an object, oldest first.
type History struct {
	Entries []Entry `json:"entries"`
	// Earlier counts the object's events before these that were left out, or trimmed from the log.
	Earlier int `json:"earlier,omitzero"`
	// EarlierReports counts the members' reports that were left out.
	EarlierReports int `json:"earlierReports,omitzero"`
}

// A Scope says how much of a history to return.
type Scope struct {
	// From is the first position.
	From uint64
	// Limit keeps the last so many of the object's own events, and as many of the members' reports; 0 keeps all.
	Limit int
	// Cluster leaves out the other members.
	Cluster string
}

// History returns the object's events, its decisions, the changes of the policies and other objects that
// those rested on, and what members answered. It leaves out a copy's progress, and the statuses that were written.
func (r *Reader) History(ctx context.Context, s Scope) (*History, error) {
	from, limit := s.From, s.Limit
	positions, err := r.index.Positions(ctx, r.key, []inspect.Name{r.about.Object}, r.about.Position, 0)
	if err != nil {
		return nil, err
	}
	h := &History{}
	h.Earlier, _ = slices.BinarySearch(positions, from)
	if limit > 0 && len(positions)-limit > h.Earlier {
		h.Earlier = len(positions) - limit
		from = positions[h.Earlier]
	}
	own, err := r.addEvents(ctx, h, positions[h.Earlier:], r.about.Object)
	if err != nil {
		return nil, err
	}

	orders, err := r.log.DecisionsAbout(ctx, r.key)
	if err != nil {
		return nil, err
	}
	orders, works := r.splitDecisions(orders, own, from)
	for _, o := range orders {
		h.Entries = append(h.Entries, OfDecision(o))
	}

	inputs := r.inputs(own, orders)
	s.From = from
	if err := r.addMembers(ctx, h, s, works, cmp.Or(positions...), inputs); err != nil {
		return nil, err
	}
	byKey := func(a, b inspect.Name) int { return a.Key().Compare(b.Key()) }
	for _, name := range slices.SortedFunc(maps.Keys(inputs), byKey) {
		if err := r.addInput(ctx, h, name, inputs[name], from); err != nil {
			return nil, err
		}
	}
	// A decision follows the event at its position.
	slices.SortStableFunc(h.Entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Position, b.Position), cmp.Compare(rank(a), rank(b)))
	})
	return h, nil
}

// splitDecisions returns the decisions for the hub from a position on, and all of those for members.
// Of those about status it keeps only those with an outcome among the events, which means that they failed.
func (r *Reader) splitDecisions(all []event.Order, events []event.Entry, from uint64) (orders, works []event.Order) {
	hasOutcome := map[uint64]bool{}
	for _, e := range events {
		hasOutcome[e.GetOutcome().GetDecision()] = true
	}
	for _, o := range all {
		switch {
		case o.GetPosition() > r.about.Position:
		case o.GetWork() != nil:
			works = append(works, o)
		case o.GetPosition() >= from && (!o.WritesStatus() || hasOutcome[o.Sequence]):
			orders = append(orders, o)
		}
	}
	return orders, works
}

func rank(e Entry) uint64 {
	if e.Type == Decision {
		return e.Decision
	}
	return 0
}

// addEvents adds the events at consecutive positions of one object's history, and returns them.
func (r *Reader) addEvents(
	ctx context.Context, h *History, positions []uint64, of inspect.Name,
) ([]event.Entry, error) {
	var events []event.Entry
	last := map[object.Key]*event.Change{}
	for _, position := range positions {
		e, err := r.event(ctx, position)
		if err != nil {
			return nil, err
		}
		if e.Event == nil {
			h.Earlier++
			continue
		}
		if r.staleStatus(ctx, e) {
			continue
		}
		key := e.Ref().Key()
		entry := r.describeAfter(e, last[key], of)
		if last[key] == nil {
			entry, err = r.describe(ctx, e, of)
			if err != nil {
				return nil, err
			}
		}
		if e.GetChange() != nil {
			last[key] = e.GetChange()
		}
		h.Entries, events = append(h.Entries, entry), append(events, e)
	}
	return events, nil
}

// staleStatus reports whether e only says that a status came too late to be written, as many do in a rollout.
func (r *Reader) staleStatus(ctx context.Context, e event.Entry) bool {
	if r.about.Delivery == nil || e.GetOutcome().GetResult() != event.Outcome_RESULT_STALE {
		return false
	}
	o, err := r.log.Decision(ctx, e.GetOutcome().GetDecision())
	return err == nil && o.WritesStatus()
}

// An interval is a stretch of the log, after one position and up to another, in which an input affected the object.
type interval struct {
	after, until uint64
	// lastOnly is for the stretch before a decision, where only the input's last state counted.
	lastOnly bool
}

func (r *Reader) inputs(own []event.Entry, orders []event.Order) map[inspect.Name][]interval {
	inputs := map[inspect.Name][]interval{}
	var holder object.Key
	var since uint64
	release := func(at uint64) {
		if holder.Name != "" {
			inputs[inspect.NameOf(holder)] = append(inputs[inspect.NameOf(holder)], interval{after: since, until: at})
		}
	}
	for _, e := range own {
		if ch := e.GetChange(); ch.GetMeta().Key() == r.key {
			now := api.MarksOf(ch.GetMeta()).Claim().Policy
			if ch.GetDeleted() {
				now = object.Key{}
			}
			if now != holder {
				release(e.Position)
				holder, since = now, e.Position
			}
		}
	}
	release(r.about.Position)

	others := slices.DeleteFunc(slices.Clone(r.about.Inputs), func(n inspect.Name) bool {
		return api.IsPolicy(n.Key().Kind)
	})
	var previous uint64
	for _, o := range orders {
		for _, name := range slices.Concat(policiesIn(o.Decision), others) {
			after := previous
			if api.IsPolicy(name.Key().Kind) {
				after = 0 // The policy that takes it over may be older than its last decision.
			}
			inputs[name] = append(inputs[name], interval{after, o.GetPosition(), true})
		}
		previous = o.GetPosition()
	}
	return inputs
}

func (r *Reader) addInput(
	ctx context.Context, h *History, name inspect.Name, intervals []interval, from uint64,
) error {
	positions, err := r.index.Positions(ctx, r.key, []inspect.Name{name}, r.about.Position, 0)
	if err != nil {
		return err
	}
	var relevant []uint64
	for _, in := range intervals {
		start, _ := slices.BinarySearch(positions, max(in.after+1, from))
		end, _ := slices.BinarySearch(positions, in.until+1)
		within := positions[min(start, end):end]
		if in.lastOnly {
			within, err = r.lastState(ctx, within)
			if err != nil {
				return err
			}
		}
		relevant = append(relevant, within...)
	}
	slices.Sort(relevant)
	for _, position := range slices.Compact(relevant) {
		e, err := r.event(ctx, position)
		if err != nil {
			return err
		}
		if e.Event != nil && e.GetOutcome() == nil {
			entry, err := r.describe(ctx, e, name)
			if err != nil {
				return err
			}
			h.Entries = append(h.Entries, entry)
		}
	}
	return nil
}

// lastState returns the last of an input's positions. For a Cluster that is the last change and the last resync.
func (r *Reader) lastState(ctx context.Context, positions []uint64) (last []uint64, err error) {
	for _, position := range slices.Backward(positions[max(0, len(positions)-lookBack):]) {
		e, err := r.event(ctx, position)
		if err != nil || e.GetResync() == nil {
			return append(last, position), err
		}
		if last == nil {
			last = append(last, position)
		}
	}
	return last, nil
}
