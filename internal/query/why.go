package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/history"
	"github.com/swell-io/swell/internal/query/inspect"
)

// A WhyRequest asks why an object is, or is not, propagated. A binding stands for its template.
type WhyRequest struct {
	Object ObjectRef
	// Cluster, if set, leaves out the other members.
	Cluster string
	At      Moment
	// Limit is how many of a policy's templates or copies to name; 0 for all.
	Limit int
	// Differences asks how each member's copy differs from the template.
	Differences bool
}

// A WhyResult is an object's verdict, and what led to it.
type WhyResult struct {
	*inspect.Explanation
	history.Origin
	NearMisses []inspect.Miss `json:"nearMisses,omitempty"`
	// NearMissesPartial says that not every policy was looked at.
	NearMissesPartial bool `json:"nearMissesPartial,omitzero"`
	// Namesakes have the kind and name of an object that does not exist, in other namespaces.
	Namesakes []inspect.Name `json:"namesakes,omitempty"`
	// Claimed are the first templates that a policy has claimed, and PassedOver the first that it selects but
	// has not claimed.
	Claimed        []Related `json:"held,omitempty"`
	PassedOver     []Related `json:"passedOver,omitempty"`
	MorePassedOver bool      `json:"morePassedOver,omitzero"`
	// Mode is empty where Swell writes whatever it decides, and for the past.
	Mode inspect.Mode `json:"mode,omitzero"`
	// Overridden are the first copies that an override policy changes.
	Overridden     []Related `json:"overridden,omitempty"`
	MoreOverridden bool      `json:"moreOverridden,omitzero"`

	// Now is the time that ages count up to.
	Now time.Time `json:"-"`
	// Pause is zero for the past and for an export.
	Pause Pause `json:"-"`
	// Incomplete, if set, says which partitions are missing from the lists and counts.
	Incomplete error `json:"-"`
}

// Related is a template that a policy selects.
type Related struct {
	Object inspect.Name `json:"object"`
	inspect.Summary
}

var errNegativeLimit = errors.New("--limit cannot be negative")

// Validate finds the mistakes that need no log to find.
func (r WhyRequest) Validate() error {
	if r.Limit < 0 {
		return errNegativeLimit
	}
	return r.Object.validate()
}

// Why explains one object. An object that does not exist is no error: its state is inspect.Absent.
func (s *Service) Why(ctx context.Context, r WhyRequest) (*WhyResult, error) {
	return serve(ctx, s, func(c *call) (*WhyResult, error) {
		if err := r.Validate(); err != nil {
			return nil, err
		}
		r.Limit = c.capped(r.Limit)
		var rendering *inspect.Rendering
		if r.Differences {
			rendering = &inspect.Rendering{Cluster: r.Cluster}
		}
		client, explanation, err := c.explainRendered(ctx, r.Object, r.At, rendering)
		if err != nil {
			return nil, err
		}
		w := &WhyResult{Explanation: explanation}
		w.Now, err = r.At.time(ctx, c.log)
		if err != nil {
			return nil, err
		}
		if r.At.IsZero() {
			w.Mode, w.Pause = c.takeoverMode(ctx), c.pause()
		}
		if w.Pause.Rival != "" && !c.seesFleet(ctx) {
			w.Pause.Rival = "" // It may name an object of any namespace.
		}
		w.Origin, err = history.NewReader(c.log, client, explanation).Origin(ctx)
		if err != nil {
			return nil, err
		}
		if w.Cause != nil && !c.maySee(ctx, *w.Cause) {
			w.Cause = nil
		}
		if r.Cluster != "" {
			if err := c.keepCluster(ctx, client, w.Delivery, r.Cluster); err != nil {
				return nil, err
			}
		}
		w.Incomplete = c.addRelated(ctx, client, r, w)
		return w, nil
	})
}

// explain asks about an object, or about a binding's template, and also returns the client that answered.
// That is of the matchers where they can answer, and otherwise of a replay.
func (c *call) explain(ctx context.Context, ref ObjectRef, at Moment) (*inspect.Client, *inspect.Explanation, error) {
	return c.explainRendered(ctx, ref, at, nil)
}

func (c *call) explainRendered(
	ctx context.Context, ref ObjectRef, at Moment, rendering *inspect.Rendering,
) (*inspect.Client, *inspect.Explanation, error) {
	key, err := c.resolve(ctx, ref)
	if err != nil {
		return nil, nil, err
	}
	if err := c.access.require(ctx, getting(key)); err != nil {
		return nil, nil, err
	}
	if c.isLive(at) {
		client := c.matchers()
		e, err := c.explainWith(ctx, client, key, rendering)
		if !errors.Is(err, eventlog.ErrUnheld) {
			return client, e, err
		}
		c.note("No matcher holds its partition, so the answer is from a replay of the log.")
	}
	client, err := c.rebuildFor(ctx, key, at)
	if err != nil {
		return nil, nil, err
	}
	c.noteIfTrimmed()
	e, err := c.explainWith(ctx, client, key, rendering)
	return client, e, err
}

func (c *call) explainWith(
	ctx context.Context, client *inspect.Client, key object.Key, rendering *inspect.Rendering,
) (*inspect.Explanation, error) {
	e, err := client.ExplainRendered(ctx, key, rendering)
	if err != nil || e.Template.IsZero() {
		return e, err
	}
	if err := c.access.require(ctx, getting(e.Template.Key())); err != nil {
		return nil, err
	}
	c.note("%v is the binding of %v.", e.Object, e.Template)
	return client.ExplainRendered(ctx, e.Template.Key(), rendering)
}

// rebuildFor replays as much of the log as questions about one object need.
func (c *call) rebuildFor(ctx context.Context, key object.Key, at Moment) (*inspect.Client, error) {
	until, err := at.lastPosition(ctx, c.log)
	if err := cmp.Or(err, c.log.Covers(key.Namespace)); err != nil {
		return nil, err
	}
	var cores []*core.Core
	switch {
	case c.budget != nil:
		return c.budget.past(ctx, c.log, until)
	case key.Kind == api.ClusterPropagationPolicy, key.Kind == api.ClusterOverridePolicy, key.Kind == api.Cluster:
		cores, err = c.log.Rebuild(ctx, c.log.Layout.Partitions(), until) // These affect every partition.
	default:
		cores, err = c.log.Around(ctx, key, until)
	}
	return inspect.Local(cores), err
}

// keepCluster removes the other members from d, which may be nil.
func (c *call) keepCluster(ctx context.Context, client *inspect.Client, d *inspect.Delivery, cluster string) error {
	if d != nil {
		d.Copies = slices.DeleteFunc(d.Copies, func(one inspect.Copy) bool { return one.Cluster != cluster })
		d.NotIn = slices.DeleteFunc(d.NotIn, func(a inspect.Absence) bool { return a.Cluster != cluster })
	}
	switch {
	case len(d.Clusters()) > 0:
		return nil
	case d != nil && d.Partial:
		return fmt.Errorf("there are too many members for one answer: use `swell get work --cluster %s`", cluster)
	}
	return c.checkCluster(ctx, client, cluster)
}

// addRelated adds what other partitions know of the object. Its error names those that did not answer.
func (c *call) addRelated(ctx context.Context, client *inspect.Client, r WhyRequest, w *WhyResult) error {
	kind, inScope := w.Object.Key().Kind, client
	if w.Object.Namespace != "" {
		inScope = client.Of(w.Object.Namespace)
	}
	list := func(s inspect.Selection) ([]inspect.Item, error) {
		s.Namespace, s.Policy = w.Object.Namespace, w.Object
		if s.Namespace == "" && c.admitScan(ctx) != nil {
			s.Namespace = c.namespaceOrDefault(r.Object.Namespace)
		}
		l, err := c.list(ctx, inScope, s, r.Limit)
		return l.Items, err
	}
	switch {
	case api.IsPolicy(kind) && w.Exists:
		// The policy's own item has its count of claims. Get, which the caller has, is enough for that.
		self := inspect.Selection{Set: inspect.Policies, Namespace: w.Object.Namespace, Policy: w.Object}
		policies, err := inScope.List(ctx, self, r.Limit)
		if len(policies.Items) > 0 {
			w.Holds = policies.Items[0].Holds
		}
		c.access.hideCounts(ctx, w.Object, &w.Summary)
		claimed, claimedErr := list(inspect.Selection{Set: inspect.Templates})
		passed, passedErr := list(inspect.Selection{Set: inspect.PassedOver})
		w.Claimed, _ = firstRelated(claimed, r.Limit)
		w.PassedOver, w.MorePassedOver = firstRelated(passed, r.Limit)
		return cmp.Or(err, claimedErr, passedErr)

	case api.IsOverride(kind) && w.Exists && w.State != inspect.Skipped:
		copies, err := list(inspect.Selection{Set: inspect.Work, Cluster: r.Cluster})
		w.Overridden, w.MoreOverridden = firstRelated(copies, r.Limit)
		return err

	case w.Member != nil:
		// The list adds up the Cluster's counts over the partitions.
		clusters, err := client.List(ctx, inspect.Selection{Set: inspect.Clusters, Cluster: w.Object.Name}, 0)
		if len(clusters.Items) > 0 {
			w.Member = clusters.Items[0].Member
		}
		c.access.hideCounts(ctx, w.Object, &w.Summary)
		return err

	case api.IsTemplate(kind):
		misses := c.misses(ctx, client, w.Explanation, w.Policies...)
		w.NearMisses, w.NearMissesPartial, w.Namesakes = misses.Policies, misses.Partial, misses.Namesakes
	}
	return nil
}

// misses returns the near misses and namesakes that the caller may see.
func (c *call) misses(
	ctx context.Context, client *inspect.Client, e *inspect.Explanation, involved ...inspect.Name,
) inspect.Misses {
	m, _ := client.Misses(ctx, e, c.isConfined(ctx), involved...) // A partition that does not answer sets Partial.
	m.Policies = c.access.visibleMisses(ctx, m.Policies)
	m.Namesakes = slices.DeleteFunc(m.Namesakes, func(n inspect.Name) bool { return !c.access.mayGet(ctx, n) })
	return m
}

// isConfined reports whether near misses and namesakes are sought in the object's namespace alone. Otherwise those
// that a server's caller may not see could crowd out the others, and so give themselves away.
func (c *call) isConfined(ctx context.Context) bool { return c.budget != nil && !c.seesFleet(ctx) }

func firstRelated(items []inspect.Item, limit int) (first []Related, more bool) {
	for _, item := range items[:min(len(items), cmp.Or(limit, len(items)))] {
		first = append(first, Related{item.Object, item.Summary})
	}
	return first, len(items) > len(first)
}
