package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/semaphore"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/inspect"
	"github.com/swell-io/swell/internal/query/replay"
)

// What a Budget allows. docs/console.md lists these for users.
const (
	maxListed, maxListedMiB = 20_000, 64
	// replayWait is how long a replay may wait for its turn.
	replayWait = 30 * time.Second
	// A past that has been rebuilt is kept for pastLifetime after its last use, and takes as much memory as the indexes.
	keptPasts, pastLifetime = 2, 5 * time.Minute
)

// A Budget bounds what the callers of a server may cost together. It lets one replay run at a time, and keeps the
// last few pasts, so that the pages of one moment share a replay. It is safe for concurrent use.
type Budget struct {
	maxReplayed uint64
	turn        *semaphore.Weighted
	pasts       *expirable.LRU[pastID, *inspect.Client]
}

type pastID struct {
	log      string
	position uint64
}

// NewBudget returns one that refuses to replay more than so many events.
func NewBudget(maxReplayed uint64) *Budget {
	return &Budget{
		maxReplayed: maxReplayed, turn: semaphore.NewWeighted(1),
		pasts: expirable.NewLRU[pastID, *inspect.Client](keptPasts, nil, pastLifetime),
	}
}

// WithBudget returns a copy of the service that keeps to b. It also refuses a list of which the caller could see
// only a part, since that costs as much however little it shows.
func (s *Service) WithBudget(b *Budget) *Service {
	bounded := *s
	bounded.budget = b
	return &bounded
}

// A Queue holds one user's replays, so that only the first of them waits for the Budget's turn. Users so take turns.
type Queue struct{ first *semaphore.Weighted }

type queueKey struct{}

// NewQueue returns an empty one.
func NewQueue() Queue { return Queue{semaphore.NewWeighted(1)} }

// WithQueue returns a context whose replays wait in q.
func WithQueue(ctx context.Context, q Queue) context.Context {
	return context.WithValue(ctx, queueKey{}, q)
}

// admitReplay waits for the turn to replay the log up to a position. A nil Budget admits all at once.
func (b *Budget) admitReplay(ctx context.Context, l *replay.Log, until uint64) (done func(), err error) {
	if b == nil {
		return func() {}, nil
	}
	if n := until + 1 - min(l.Start, until+1); n > b.maxReplayed {
		return nil, fmt.Errorf("%w: it takes a replay of %d events, and the limit is %d (--console-replay-limit); "+
			"an administrator can ask the log itself, with --data-dir or --nats-url", ErrTooCostly, n, b.maxReplayed)
	}
	waiting, cancel := context.WithTimeoutCause(ctx, replayWait,
		&Error{ErrUnavailable, fmt.Errorf("other replays have run for %v: try again", replayWait)})
	defer cancel()
	own, ok := ctx.Value(queueKey{}).(Queue)
	if !ok {
		own = NewQueue()
	}
	if own.first.Acquire(waiting, 1) != nil {
		return nil, context.Cause(waiting)
	}
	if b.turn.Acquire(waiting, 1) != nil {
		own.first.Release(1)
		return nil, context.Cause(waiting)
	}
	return func() {
		b.turn.Release(1)
		own.first.Release(1)
	}, nil
}

// past returns a client of all partitions as they were at a position.
func (b *Budget) past(ctx context.Context, l *replay.Log, until uint64) (*inspect.Client, error) {
	id := pastID{l.Log, until}
	client, kept := b.pasts.Get(id)
	if !kept {
		done, err := b.admitReplay(ctx, l, until)
		if err != nil {
			return nil, err
		}
		defer done()
		client, kept = b.pasts.Get(id) // Whoever had the turn may have asked about the same moment.
	}
	if !kept {
		partitions, _ := l.Partitions("") // Only a namespace can be refused.
		cores, err := l.Rebuild(ctx, partitions, until)
		if err != nil {
			return nil, err
		}
		client = inspect.Local(cores)
	}
	b.pasts.Add(id, client)
	return client, nil
}

// admit requires a right before costly work. Without a Budget, it is enough that the answer is filtered.
func (c *call) admit(ctx context.Context, needs Access) error {
	if c.budget == nil {
		return nil
	}
	return c.access.require(ctx, needs)
}

// admitScan refuses to go through all namespaces for a caller who would see only some of the result.
func (c *call) admitScan(ctx context.Context) error { return c.admit(ctx, seeing("")) }

// admitList refuses to go through objects that the caller may not list.
func (c *call) admitList(ctx context.Context, s inspect.Selection) error {
	needs := seeing(s.Namespace)
	switch {
	case s.Set == inspect.Clusters:
		needs.Kind = api.Cluster
	case s.Set == inspect.Policies:
		needs.Kind = api.PropagationPolicy
	case s.Set != inspect.Bindings && !s.Kind.IsZero():
		needs.Kind = s.Kind.Key().Kind
	}
	return c.admit(ctx, needs)
}

// admitManifests refuses a plan before its replay, if the caller may not get one of its objects.
// A kind that the hub does not serve is taken as namespaced, which a right in all namespaces covers too.
func (c *call) admitManifests(ctx context.Context, r PlanRequest) error {
	kinds, _ := c.kinds(ctx) // The plan itself says what the log lacks.
	for _, m := range slices.Concat(r.Base, r.Manifests) {
		metadata := gjson.GetBytes(m.JSON, "metadata")
		key := object.Key{
			Kind: m.GVK.GroupKind(), Name: metadata.Get("name").Str,
			Namespace: cmp.Or(metadata.Get("namespace").Str, c.namespaceOrDefault(r.Namespace)),
		}
		if slices.ContainsFunc(kinds, func(r *event.Resource) bool { return r.Kind() == key.Kind && !r.GetNamespaced() }) {
			key.Namespace = ""
		}
		if err := c.admit(ctx, getting(key)); err != nil {
			return fmt.Errorf("%s: %w", m.Source, err)
		}
	}
	return nil
}

// listLimit is the most items that one list may have; 0 for any number.
func (c *call) listLimit() int {
	if c.budget == nil {
		return 0
	}
	return maxListed
}

// capped lowers a request's limit, of which 0 means none, to listLimit.
func (c *call) capped(limit int) int {
	if most := c.listLimit(); most > 0 && (limit == 0 || limit > most) {
		return most
	}
	return limit
}
