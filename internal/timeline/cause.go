package timeline

import (
	"context"
	"errors"
	"slices"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/core"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/eventlog"
	"github.com/swell-io/swell/internal/inspect"
	"github.com/swell-io/swell/internal/object"
)

// An Origin says how an object came to stand as it does. Each part is nil if the log does not hold it.
type Origin struct {
	// Cause is the last change, before the decision, of anything that the verdict rests on.
	Cause *Entry `json:"cause,omitzero"`
	// Decision and Outcome are nil too where Cause called for no write, or none has been tried yet.
	Decision *Entry `json:"decision,omitzero"`
	Outcome  *Entry `json:"outcome,omitzero"`
}

// Origin costs a few look-ups, however long the log.
func (r *Reader) Origin(ctx context.Context) (o Origin, err error) {
	outcome, err := r.last(ctx, []inspect.Name{r.about.Object}, r.about.Position, func(e event.Entry) bool { return e.GetOutcome() != nil })
	if err != nil {
		return o, err
	}
	var order event.Order
	if outcome.Event != nil {
		if order, err = r.log.Decision(ctx, outcome.GetOutcome().GetDecision()); err != nil && !errors.Is(err, eventlog.ErrNoDecision) {
			return o, err
		}
	}
	inputs := slices.Concat([]inspect.Name{r.about.Object}, r.about.Inputs, policiesIn(order.Decision))

	// A verdict that calls for no write has no decision, so it may be newer than the last one.
	var cause event.Entry
	if order.Decision == nil || r.about.State != core.Bound || r.about.Unwritten != nil {
		echoes, err := r.echoes(ctx, order)
		if err != nil {
			return o, err
		}
		cause, err = r.last(ctx, inputs, r.about.Position, func(e event.Entry) bool { return e.GetOutcome() == nil && !slices.Contains(echoes, e.Position) })
		if err != nil {
			return o, err
		}
	}
	if order.Decision != nil && cause.Position <= order.GetPosition() {
		o.Decision, o.Outcome = new(OfDecision(order)), new(OfEvent(outcome, nil))
		cause, err = r.last(ctx, inputs, order.GetPosition(), func(e event.Entry) bool { return e.GetOutcome() == nil || e.GetOutcome().GetAnswers() != nil })
	}
	if err != nil || cause.Event == nil {
		return o, err
	}
	entry, err := r.describe(ctx, cause, r.about.Object)
	o.Cause = &entry
	return o, err
}

// echoes returns the positions at which a decision's own writes were seen.
func (r *Reader) echoes(ctx context.Context, order event.Order) ([]uint64, error) {
	var targets []object.Key
	for _, w := range order.GetWrites() {
		targets = append(targets, w.GetTarget().GetRef().Key())
	}
	if targets == nil {
		return nil, nil
	}
	positions, err := r.index.Positions(ctx, r.key, []inspect.Name{r.about.Object}, r.about.Position, lookBack)
	if err != nil {
		return nil, err
	}
	var seen []event.Entry
	for _, position := range positions {
		if position <= order.GetPosition() {
			continue
		}
		e, err := r.event(ctx, position)
		if err != nil {
			return nil, err
		}
		if o := e.GetOutcome(); o.GetDecision() == order.Sequence {
			targets = targets[:min(len(targets), int(o.GetWritten()))]
		}
		seen = append(seen, e)
	}
	var echoes []uint64
	for _, target := range targets {
		if i := slices.IndexFunc(seen, func(e event.Entry) bool { return e.GetChange().GetMeta().Key() == target }); i >= 0 {
			echoes = append(echoes, seen[i].Position)
		}
	}
	return echoes, nil
}

// policiesIn returns those that a decision takes its subject from, or follows.
func policiesIn(d *event.Decision) []inspect.Name {
	var names []inspect.Name
	for _, a := range append([]*event.Assumption{d.GetPolicy()}, d.GetCauses()...) {
		if key := a.GetRef().Key(); api.IsPolicy(key.Kind) {
			names = append(names, inspect.NameOf(key))
		}
	}
	return names
}
