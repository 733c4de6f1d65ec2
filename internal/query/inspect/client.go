package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/health"
	"github.com/swell-io/swell/internal/model/object"
)

// A Client asks the partitions of one log, and puts their answers together.
type Client struct {
	// Partitions are those that can be asked.
	Partitions []event.Partition
	// Ask takes a query to Answer. It is called for several partitions at once.
	Ask func(context.Context, event.Partition, []byte) ([]byte, error)
}

// Local returns a client of cores in this process, such as those of a replay. It is safe for concurrent use.
func Local(cores []*core.Core) *Client {
	c, byPartition := &Client{}, map[event.Partition]*scratchCore{}
	for _, scratch := range cores {
		c.Partitions, byPartition[scratch.Partition] = append(c.Partitions, scratch.Partition), &scratchCore{Core: scratch}
	}
	c.Ask = func(ctx context.Context, p event.Partition, query []byte) ([]byte, error) {
		return byPartition[p].answer(ctx, query)
	}
	return c
}

// A scratchCore answers one query at a time.
type scratchCore struct {
	*core.Core
	mu sync.Mutex
	// assessed says that its health table is filled. Only a find needs that, and it takes a verdict on every object.
	assessed bool
}

func (s *scratchCore) answer(ctx context.Context, query []byte) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.assessed && gjson.GetBytes(query, "find").Exists() {
		levelOf := func(v *core.Verdict) health.Level { return summaryOf(s.Core, v).Health.GetLevel() }
		if err := s.RecordAllHealth(ctx, levelOf); err != nil {
			return nil, err
		}
		s.assessed = true
	}
	return Answer(s.Core, Live{}, query), context.Cause(ctx)
}

// Of returns a client of the partitions that decide about a namespace, which is empty for the cluster scope.
func (c *Client) Of(namespace string) *Client {
	return c.without(func(p event.Partition) bool { return p.Shard != p.Layout.Shard(namespace) })
}

// OfKind returns a client of the partitions that decide about a kind.
func (c *Client) OfKind(kind object.Kind) *Client {
	return c.without(func(p event.Partition) bool { return !p.Kinds.Has(kind) })
}

func (c *Client) without(drop func(event.Partition) bool) *Client {
	return &Client{slices.DeleteFunc(slices.Clone(c.Partitions), drop), c.Ask}
}

// A GapError says, for each partition whose part of an answer is missing, why.
type GapError map[event.Partition]error

func (g GapError) Error() string {
	// Partitions with the same error are named together.
	var causes []string
	names := map[string][]string{}
	for _, p := range slices.SortedFunc(maps.Keys(g), func(a, b event.Partition) int {
		return cmp.Or(cmp.Compare(a.Shard, b.Shard), cmp.Compare(a.String(), b.String()))
	}) {
		cause := g[p].Error()
		if names[cause] == nil {
			causes = append(causes, cause)
		}
		names[cause] = append(names[cause], p.String())
	}
	for i, cause := range causes {
		causes[i] = "partition " + strings.Join(names[cause], ", ") + ": " + cause
	}
	return strings.Join(causes, "; ")
}

func (g GapError) Unwrap() []error { return slices.Collect(maps.Values(g)) }

func (c *Client) ask(ctx context.Context, p event.Partition, q query) (r reply, err error) {
	q.Format = Format
	encoded, err := json.Marshal(q, lenient)
	err = cmp.Or(err, checkSize(encoded))
	if err != nil {
		return r, err
	}
	encoded, err = c.Ask(ctx, p, encoded)
	if err != nil {
		return r, err
	}
	err = json.Unmarshal(encoded, &r, lenient)
	switch {
	case r.Format > Format:
		return r, fmt.Errorf("the answer has format %d and this Swell reads up to %d: upgrade Swell", r.Format, Format)
	case err != nil:
		return r, fmt.Errorf("the answer cannot be read: %w", err)
	case r.Error != "":
		return r, errors.New(r.Error)
	case q.Status != nil && r.Status == nil, q.List != nil && r.List == nil, q.Explain != nil && r.Explanation == nil,
		q.Misses != nil && r.Misses == nil, q.Find != nil && r.Found == nil:
		return r, errors.New("the answer is empty")
	}
	return r, nil
}

// askOwner asks the partition that decides about key.
func (c *Client) askOwner(ctx context.Context, key object.Key, q query) (reply, error) {
	for _, p := range c.Partitions {
		if !p.Owns(key) {
			continue
		}
		r, err := c.ask(ctx, p, q)
		if err != nil {
			err = GapError{p: err}
		}
		return r, err
	}
	return reply{}, fmt.Errorf("no partition at hand decides about %v", key)
}

// gather asks every partition at once. It returns an answer for each, and a GapError if any failed.
func gather[T any](c *Client, ask func(event.Partition) (T, error)) ([]T, error) {
	answers, errs := make([]T, len(c.Partitions)), make([]error, len(c.Partitions))
	var wg sync.WaitGroup
	for i, p := range c.Partitions {
		wg.Go(func() { answers[i], errs[i] = ask(p) })
	}
	wg.Wait()
	gaps := GapError{}
	for i, err := range errs {
		if err != nil {
			gaps[c.Partitions[i]] = err
		}
	}
	if len(gaps) > 0 {
		return answers, gaps
	}
	return answers, nil
}

// Status returns each partition's, which is nil where the GapError has an entry.
func (c *Client) Status(ctx context.Context, troubles int) ([]*Status, error) {
	return gather(c, func(p event.Partition) (*Status, error) {
		r, err := c.ask(ctx, p, query{Status: &statusQuery{troubles}})
		return r.Status, err
	})
}

// A List is the items of all partitions, in order.
type List struct {
	Items []Item
	// Behind says which partitions have not caught up, and why.
	Behind []string
}

// List returns what it could get even with an error. Given a limit, it stops asking a partition
// that has given more than that.
func (c *Client) List(ctx context.Context, s Selection, limit int) (List, error) {
	return c.ListWhere(ctx, s, limit, func(Item) bool { return true })
}

// ListWhere is List for only the items that keep accepts. It calls keep from several goroutines.
func (c *Client) ListWhere(ctx context.Context, s Selection, limit int, keep func(Item) bool) (List, error) {
	lists, err := gather(c, func(p event.Partition) (all List, err error) {
		for next := (&bookmark{}); next != nil && (limit == 0 || len(all.Items) <= limit); {
			r, err := c.ask(ctx, p, query{List: &listQuery{s, *next}})
			if err != nil {
				return all, err
			}
			kept := slices.DeleteFunc(r.List.Items, func(item Item) bool { return !keep(item) })
			all.Items, all.Behind, next = append(all.Items, kept...), nil, r.List.Next
			if r.List.Unready != "" {
				all.Behind = []string{fmt.Sprintf("partition %v is not up to date: %s", p, r.List.Unready)}
			}
			if next == nil && r.List.Blocker != "" {
				return List{Items: all.Items}, errors.New(r.List.Blocker)
			}
		}
		return all, nil
	})
	var all List
	at := map[Name]int{}
	for _, list := range lists {
		all.Behind = append(all.Behind, list.Behind...)
		// An object that changes between two pages can be in both.
		slices.SortStableFunc(list.Items, Item.Compare)
		for _, item := range slices.CompactFunc(list.Items, func(a, b Item) bool { return a.Compare(b) == 0 }) {
			if i, ok := at[item.Object]; ok && item.Copy == nil {
				all.Items[i].add(item.Summary)
			} else {
				at[item.Object], all.Items = len(all.Items), append(all.Items, item)
			}
		}
	}
	slices.SortFunc(all.Items, Item.Compare)
	return all, err
}

// add adds another partition's counts for the same policy or Cluster.
func (s *Summary) add(other Summary) {
	if s.Holds != nil && other.Holds != nil {
		*s.Holds += *other.Holds
	}
	if s.Member != nil && other.Member != nil {
		s.Member.Bindings += other.Member.Bindings
		s.Member.Copies += other.Member.Copies
	}
}

// Explain asks the partition that decides about an object.
func (c *Client) Explain(ctx context.Context, key object.Key) (*Explanation, error) {
	return c.ExplainRendered(ctx, key, nil)
}

// ExplainRendered is Explain with the differences that rendering asks for, unless that is nil.
func (c *Client) ExplainRendered(ctx context.Context, key object.Key, rendering *Rendering) (*Explanation, error) {
	r, err := c.askOwner(ctx, key, query{Explain: new(NameOf(key)), Rendering: rendering})
	if err != nil {
		return nil, err
	}
	// Another partition may have a dependency's kind. If it does not answer, nothing is known to be missing.
	for i, need := range r.Explanation.Needs {
		if answer, err := c.askOwner(ctx, need.Object.Key(), query{Missing: &need}); err == nil {
			r.Explanation.Needs[i].Missing = answer.Missing
		}
	}
	return r.Explanation, nil
}

// Misses returns what it could get even with an error. Given local, it looks at no other namespace.
// An involved policy is named however little it has in common with the object.
func (c *Client) Misses(ctx context.Context, e *Explanation, local bool, involved ...Name) (Misses, error) {
	if local {
		c = c.Of(e.Object.Namespace)
	}
	parts, err := gather(c, func(p event.Partition) (*Misses, error) {
		r, err := c.ask(ctx, p, query{Misses: &missesQuery{e.Object, e.Exists, e.Labels, local}})
		return r.Misses, err
	})
	all := Misses{Partial: err != nil}
	for _, m := range parts {
		if m != nil {
			all.Policies = append(all.Policies, m.Policies...)
			all.Namesakes = append(all.Namesakes, m.Namesakes...)
			all.Partial = all.Partial || m.Partial
		}
	}
	slices.SortFunc(all.Policies, Miss.compare)
	all.Policies = related(all.Policies, !e.Policy.IsZero(), involved)
	slices.SortFunc(all.Namesakes, func(a, b Name) int { return a.Key().Compare(b.Key()) })
	return all, err
}

// Positions returns, in order, the last log positions up to until that are about any of the
// objects; with a limit of 0, all. It asks the partition that decides about subject.
func (c *Client) Positions(
	ctx context.Context, subject object.Key, objects []Name, until uint64, limit int,
) ([]uint64, error) {
	var all []uint64
	// A name has up to 1 KB, and a query must hold them all.
	for some := range slices.Chunk(objects, MaxQueryBytes/1024) {
		for q := (positionsQuery{some, until, cmp.Or(limit, maxVisits)}); ; {
			r, err := c.askOwner(ctx, subject, query{Positions: &q})
			if err != nil {
				return nil, err
			}
			all = append(all, r.Positions...)
			if limit > 0 || len(r.Positions) < q.Limit {
				break
			}
			q.Until = r.Positions[0] - 1
		}
	}
	slices.Sort(all)
	all = slices.Compact(all)
	return all[max(0, len(all)-cmp.Or(limit, len(all))):], nil
}
