package history

import (
	"context"
	"errors"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/inspect"
)

// An Origin says what led to an object's state. Each part is nil if the log does not hold it.
type Origin struct {
	// Cause is the last change, before the decision, of anything that the verdict rests on.
	Cause *Entry `json:"cause,omitzero"`
	// Decision and Outcome are nil too where Cause called for no write, or none has been tried yet.
	Decision *Entry `json:"decision,omitzero"`
	Outcome  *Entry `json:"outcome,omitzero"`
	// Policies are those that the last decision rested on, such as the one that lost the object.
	Policies []inspect.Name `json:"-"`
}

// Origin costs a few look-ups, however long the log.
func (r *Reader) Origin(ctx context.Context) (o Origin, err error) {
	outcome, order, err := r.lastDecision(ctx)
	if err != nil {
		return o, err
	}
	o.Policies = policiesIn(order.Decision)
	inputs := slices.Concat([]inspect.Name{r.about.Object}, r.about.Inputs, o.Policies)

	// A verdict that calls for no write has no decision, so it may be newer than the last one.
	var cause event.Entry
	if order.Decision == nil || r.about.State != inspect.Bound || r.about.Unwritten != nil {
		echoes, err := r.echoes(ctx, order)
		if err != nil {
			return o, err
		}
		d := r.about.Delivery
		unplaced := r.about.Unwritten != nil || d != nil && d.Placement != nil && !d.Placement.Scheduled
		candidates := slices.Concat(inputs, r.blockers(), r.clusters(unplaced))
		cause, err = r.last(ctx, candidates, r.about.Position, func(e event.Entry) bool {
			relevant := e.GetResync() == nil || r.waitsFor(e.GetResync().GetCluster())
			return relevant && e.GetOutcome() == nil && !slices.Contains(echoes, e.Position)
		})
		if err != nil {
			return o, err
		}
	}
	if order.Decision != nil && cause.Position <= order.GetPosition() {
		o.Decision, o.Outcome = new(OfDecision(order)), new(OfEvent(outcome, nil))
		inputs = append(inputs, r.clusters(moves(order.Decision))...)
		cause, err = r.last(ctx, inputs, order.GetPosition(), func(e event.Entry) bool {
			return e.GetOutcome() == nil && e.GetResync() == nil || e.GetOutcome().GetAnswers() != nil
		})
	}
	if err != nil || cause.Event == nil {
		return o, err
	}
	entry, err := r.describe(ctx, cause, r.about.Object)
	o.Cause = &entry
	return o, err
}

// lastDecision returns the object's last outcome, and its decision if the log has that. It passes over those that only
// note that a member is clean, since they would hide the move that led to them.
func (r *Reader) lastDecision(ctx context.Context) (outcome event.Entry, order event.Order, err error) {
	isOutcome := func(e event.Entry) bool { return e.GetOutcome() != nil }
	for until := r.about.Position; ; until = outcome.Position - 1 {
		outcome, err = r.last(ctx, []inspect.Name{r.about.Object}, until, isOutcome)
		if err != nil || outcome.Event == nil {
			return outcome, event.Order{}, err
		}
		order, err = r.log.Decision(ctx, outcome.GetOutcome().GetDecision())
		if errors.Is(err, eventlog.ErrNoDecision) {
			return outcome, order, nil
		}
		if err != nil || !onlyNotesClean(order.Decision) {
			return outcome, order, err
		}
	}
}

func onlyNotesClean(d *event.Decision) bool {
	if len(d.GetWrites()) != 1 {
		return false
	}
	keys := gjson.GetBytes(d.GetWrites()[0].GetBody(), "[@keys,metadata.@keys,metadata.annotations.@keys].@flatten")
	return keys.Raw == `["metadata","annotations","`+api.LeavingAnnotation+`"]`
}

// blockers returns the clusters that a copy waits for, and the overrides of one that fails.
func (r *Reader) blockers() (names []inspect.Name) {
	if r.about.Delivery == nil {
		return nil
	}
	for _, c := range r.about.Delivery.Copies {
		if c.State == delivery.Waiting {
			names = append(names, clusterName(c.Cluster))
		}
		for _, o := range c.Overrides {
			if c.State == delivery.Failed && !slices.Contains(names, o.Policy) {
				names = append(names, o.Policy)
			}
		}
	}
	return names
}

// clusters returns the clusters that Swell chooses among for the object; nil unless relevant is set.
func (r *Reader) clusters(relevant bool) (names []inspect.Name) {
	if d := r.about.Delivery; relevant && d != nil && d.Placement != nil {
		for _, cluster := range d.Clusters() {
			names = append(names, clusterName(cluster))
		}
	}
	return names
}

// moves reports whether a decision changes the clusters of an existing binding.
func moves(d *event.Decision) bool {
	return slices.ContainsFunc(d.GetWrites(), func(w *event.Write) bool {
		return w.GetVerb() == event.Write_VERB_PATCH && gjson.GetBytes(w.GetBody(), "spec.clusters").Exists()
	})
}

// waitsFor reports whether it affects the object that a member becomes reachable or unreachable.
func (r *Reader) waitsFor(cluster string) bool {
	waiting := func(c inspect.Copy) bool { return c.Cluster == cluster && c.State == delivery.Waiting }
	return r.about.Object == clusterName(cluster) ||
		r.about.Delivery != nil && slices.ContainsFunc(r.about.Delivery.Copies, waiting)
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
		ofTarget := func(e event.Entry) bool { return e.GetChange().GetMeta().Key() == target }
		if i := slices.IndexFunc(seen, ofTarget); i >= 0 {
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
