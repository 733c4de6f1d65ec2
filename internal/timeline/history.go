package timeline

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/inspect"
	"github.com/swell-io/swell/internal/object"
)

// A History is an object's timeline, oldest first.
type History struct {
	Entries []Entry `json:"entries"`
	// Earlier counts the object's events before these that were left out, or trimmed from the log.
	Earlier int `json:"earlier,omitzero"`
}

// History returns the object's events from a position on, or with a limit the last of them. With them
// come its decisions, and the changes of the policies and other objects that those rested on.
func (r *Reader) History(ctx context.Context, from uint64, limit int) (*History, error) {
	positions, err := r.index.Positions(ctx, r.key, []inspect.Name{r.about.Object}, r.about.Position, 0)
	if err != nil {
		return nil, err
	}
	h := &History{}
	if h.Earlier, _ = slices.BinarySearch(positions, from); limit > 0 && len(positions)-limit > h.Earlier {
		h.Earlier = len(positions) - limit
		from = positions[h.Earlier]
	}
	own, err := r.tell(ctx, h, positions[h.Earlier:], r.about.Object)
	if err != nil {
		return nil, err
	}

	orders, err := r.log.DecisionsAbout(ctx, r.key)
	if err != nil {
		return nil, err
	}
	orders = slices.DeleteFunc(orders, func(o event.Order) bool { return o.GetPosition() < from || o.GetPosition() > r.about.Position })
	for _, o := range orders {
		h.Entries = append(h.Entries, OfDecision(o))
	}

	inputs := r.inputs(own, orders)
	for _, name := range slices.SortedFunc(maps.Keys(inputs), func(a, b inspect.Name) int { return a.Key().Compare(b.Key()) }) {
		if err := r.tellInput(ctx, h, name, inputs[name], from); err != nil {
			return nil, err
		}
	}
	// A decision follows the event at its position.
	slices.SortStableFunc(h.Entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Position, b.Position), cmp.Compare(rank(a), rank(b)))
	})
	return h, nil
}

func rank(e Entry) uint64 {
	if e.Type == Decision {
		return e.Decision
	}
	return 0
}

// tell adds the events at consecutive positions of one object's history, and returns them.
func (r *Reader) tell(ctx context.Context, h *History, positions []uint64, of inspect.Name) ([]event.Entry, error) {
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
		key := e.Ref().Key()
		entry := r.describeAfter(e, last[key], of)
		if last[key] == nil {
			if entry, err = r.describe(ctx, e, of); err != nil {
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

// An interval is a stretch of the log, after one position and up to another, in which an input bore on the object.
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

	others := slices.DeleteFunc(slices.Clone(r.about.Inputs), func(n inspect.Name) bool { return api.IsPolicy(n.Key().Kind) })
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

func (r *Reader) tellInput(ctx context.Context, h *History, name inspect.Name, intervals []interval, from uint64) error {
	positions, err := r.index.Positions(ctx, r.key, []inspect.Name{name}, r.about.Position, 0)
	if err != nil {
		return err
	}
	var bearing []uint64
	for _, in := range intervals {
		start, _ := slices.BinarySearch(positions, max(in.after+1, from))
		end, _ := slices.BinarySearch(positions, in.until+1)
		if in.lastOnly {
			start = max(start, end-1)
		}
		bearing = append(bearing, positions[min(start, end):end]...)
	}
	slices.Sort(bearing)
	for _, position := range slices.Compact(bearing) {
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
