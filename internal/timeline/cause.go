package timeline

import (
	"context"
	"errors"
	"slices"

	"github.com/tidwall/gjson"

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
		d := r.about.Delivery
		unplaced := r.about.Unwritten != nil || d != nil && d.Placement != nil && !d.Placement.Scheduled
		cause, err = r.last(ctx, slices.Concat(inputs, r.hindrances(), r.clusters(unplaced)), r.about.Position, func(e event.Entry) bool {
			return e.GetOutcome() == nil && !slices.Contains(echoes, e.Position) && (e.GetSurvey() == nil || r.waitsFor(e.GetSurvey().GetCluster()))
		})
		if err != nil {
			return o, err
		}
	}
	if order.Decision != nil && cause.Position <= order.GetPosition() {
		o.Decision, o.Outcome = new(OfDecision(order)), new(OfEvent(outcome, nil))
		cause, err = r.last(ctx, append(inputs, r.clusters(moves(order.Decision))...), order.GetPosition(), func(e event.Entry) bool {
			return e.GetOutcome() == nil && e.GetSurvey() == nil || e.GetOutcome().GetAnswers() != nil
		})
	}
	if err != nil || cause.Event == nil {
		return o, err
	}
	entry, err := r.describe(ctx, cause, r.about.Object)
	o.Cause = &entry
	return o, err
}

// hindrances returns the clusters that a copy waits for, and the overrides of one that fails.
func (r *Reader) hindrances() (names []inspect.Name) {
	if r.about.Delivery == nil {
		return nil
	}
	for _, c := range r.about.Delivery.Copies {
		if c.State == core.CopyWaiting {
			names = append(names, clusterName(c.Cluster))
		}
		for _, o := range c.Overrides {
			if c.State == core.CopyFailed && !slices.Contains(names, o.Policy) {
				names = append(names, o.Policy)
			}
		}
	}
	return names
}

// clusters returns those that Swell chooses among for the object, if they count.
func (r *Reader) clusters(count bool) (names []inspect.Name) {
	if d := r.about.Delivery; count && d != nil && d.Placement != nil {
		for _, cluster := range d.Clusters() {
			names = append(names, clusterName(cluster))
		}
	}
	return names
}

// moves reports whether a decision changes the clusters of a binding that stands.
func moves(d *event.Decision) bool {
	return slices.ContainsFunc(d.GetWrites(), func(w *event.Write) bool {
		return w.GetVerb() == event.Write_VERB_PATCH && gjson.GetBytes(w.GetBody(), "spec.clusters").Exists()
	})
}

// waitsFor reports whether a member's coming and going bears on the object.
func (r *Reader) waitsFor(cluster string) bool {
	waiting := func(c inspect.Copy) bool { return c.Cluster == cluster && c.State == core.CopyWaiting }
	return r.about.Object == clusterName(cluster) || r.about.Delivery != nil && slices.ContainsFunc(r.about.Delivery.Copies, waiting)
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
