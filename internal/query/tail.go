package query

import (
	"context"
	"errors"
	"time"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/history"
	"github.com/swell-io/swell/internal/query/replay"
)

// A TailRequest says what to follow. The zero request follows everything from now on.
type TailRequest struct {
	// Object, if set, keeps one object. Otherwise Namespace and Kinds, if set, keep theirs.
	Object    *ObjectRef
	Namespace string
	Kinds     []string
	// Cluster keeps what is about one member.
	Cluster string
	// Statuses adds the copies' progress, and the statuses that are written to the hub.
	Statuses bool
	From     Moment
}

// A Tail is a request that has been checked and authorized.
type Tail struct {
	// Follow calls report for each entry, until ctx is done, report fails, or the caller's rights have ended.
	Follow func(ctx context.Context, report func(history.Entry) error) error
}

// recheckAfter is how long a tail goes by the Authorizer's answers.
const recheckAfter = 5 * time.Second

// follow reports what the caller may watch, for as long as they have the right that the tail needs.
func (s *Service) follow(ctx context.Context, t history.Tail, needs Access, report func(history.Entry) error) error {
	access, checked := newAccessChecker(s.authorizer), time.Now()
	return t.Follow(ctx, s.engine, func(e history.Entry) error {
		if time.Since(checked) > recheckAfter {
			access, checked = newAccessChecker(s.authorizer), time.Now()
			if err := access.require(ctx, needs); err != nil {
				return err
			}
		}
		// Markers and the like are about no object, and come only to a tail of all namespaces.
		watch := Access{Verb: Watch, Kind: e.Object.Key().Kind, Namespace: e.Object.Namespace}
		if e.Object.Name == "" || access.allows(ctx, watch) {
			return report(e)
		}
		return access.failure()
	})
}

// Tail prepares to follow the log of a running engine.
func (s *Service) Tail(ctx context.Context, r TailRequest) (*Tail, error) {
	return serve(ctx, s, func(c *call) (*Tail, error) {
		if c.engine == nil {
			return nil, errors.New("an export does not grow, so it cannot be followed")
		}
		t := history.Tail{Index: c.matchers(), Cluster: r.Cluster, Statuses: r.Statuses}
		needs, err := c.focusTail(ctx, r, &t)
		if err != nil {
			return nil, err
		}
		if err := c.access.require(ctx, needs); err != nil {
			return nil, err
		}
		if r.Cluster != "" {
			switch err := c.checkCluster(ctx, t.Index, r.Cluster); {
			case errors.Is(err, errNoDelivery):
				return nil, err
			case err != nil:
				c.note("Note: %v.", err) // The cluster may be about to join.
			}
		}
		t.Position, t.Sequence, err = c.tailStart(ctx, r.From)
		return &Tail{Follow: func(ctx context.Context, report func(history.Entry) error) error {
			return s.follow(ctx, t, needs, report)
		}}, err
	})
}

// focusTail sets what t follows, and returns the right that this needs.
func (c *call) focusTail(ctx context.Context, r TailRequest, t *history.Tail) (needs Access, err error) {
	layout := c.log.Layout
	if r.Object == nil {
		r.Namespace = c.namespaceOrAll(ctx, r.Namespace)
		kinds, err := c.findKinds(ctx, r.Kinds)
		t.Picks = replay.Focus{Namespace: r.Namespace, Kinds: kinds}.Picks
		if r.Namespace != "" {
			t.Filter = eventlog.OfShard(layout.Shard(r.Namespace))
		}
		return Access{Verb: Watch, Kind: api.ResourceBinding, Namespace: r.Namespace}, err
	}
	if r.Kinds != nil {
		return needs, errors.New("give an object or --kind, not both")
	}
	key, err := c.resolve(ctx, *r.Object)
	t.Picks = func(other object.Key) bool { return other == key }
	t.Filter = eventlog.OfShard(layout.Shard(key.Namespace))
	if key.Kind == api.Cluster {
		t.Filter = eventlog.OfPartition(layout.Of("")) // A member's resyncs belong to no shard.
	}
	return Access{Verb: Watch, Kind: key.Kind, Namespace: key.Namespace}, err
}

// tailStart returns the last event and the last decision to leave out.
func (c *call) tailStart(ctx context.Context, from Moment) (position, sequence uint64, err error) {
	position, err = from.firstPosition(ctx, c.log)
	if err != nil {
		return 0, 0, err
	}
	if from.IsZero() || position > c.log.Held.Last {
		span, err := c.log.DecisionSpan(ctx)
		return c.log.Held.Last, span.Last, err
	}
	first, err := c.log.Event(ctx, max(position, c.log.Start))
	if err != nil {
		return 0, 0, err
	}
	sequence, err = c.engine.SequenceAt(ctx, first.Time)
	return first.Position - 1, sequence, err
}
