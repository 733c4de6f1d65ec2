package inspect

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/health"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/selector"
)

// An overview takes two steps, so that it costs verdicts only for what it shows. First each partition counts the
// objects by their recorded health, and names the worst (this file). Then those get their rows (rows.go).

// A Filter says which objects an overview is of.
type Filter struct {
	// Set is Templates, Policies or Clusters.
	Set Set `json:"set"`
	// Namespace is empty for all, and for cluster-scoped objects too.
	Namespace string `json:"namespace,omitzero"`
	// Kind keeps one kind of template. Without it, Workloads leaves out what runs no pods and needs no attention.
	Kind      Name `json:"kind,omitzero"`
	Workloads bool `json:"workloads,omitzero"`
	// Search keeps the objects that have this text in NAMESPACE/NAME, in any case. Labels is a label selector.
	// With either, or with a Kind, templates that have no binding are found too.
	Search string `json:"search,omitzero"`
	Labels string `json:"labels,omitzero"`
	// Cluster keeps the templates that are in a member, or should be.
	Cluster string `json:"cluster,omitzero"`
	// Health keeps the objects of these levels. It does not change the counts.
	Health []health.Level `json:"health,omitempty"`
}

// A Candidate is an object with its recorded health.
type Candidate struct {
	Level  health.Level `json:"level,omitzero"`
	Object Name         `json:"object"`
}

// Compare puts the worst first, and then goes by namespace, name and kind.
func (c Candidate) Compare(other Candidate) int {
	a, b := c.Object, other.Object
	return cmp.Or(cmp.Compare(c.Level.Rank(), other.Level.Rank()), cmp.Compare(a.Namespace, b.Namespace),
		cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Group, b.Group))
}

type findQuery struct {
	Filter
	// After, if set, leaves out the candidates up to this one. Limit is for each kind.
	After *Candidate `json:"after,omitzero"`
	Limit int        `json:"limit"`
}

// found is kept apart by kind, since a reader may be allowed to see only some kinds.
type found struct {
	Kinds   []foundOfKind `json:"kinds,omitempty"`
	Unready string        `json:"unready,omitzero"`
}

type foundOfKind struct {
	Kind   Name                 `json:"kind"`
	Counts map[health.Level]int `json:"counts"`
	First  []Candidate          `json:"first,omitempty"`
}

// A finder goes through the objects of one partition.
type finder struct {
	*core.Core
	*findQuery
	selector labels.Selector
	// inCluster is nil without a Cluster.
	inCluster map[object.Key]bool
}

func find(c *core.Core, live Live, q *findQuery) (*found, error) {
	matcher, err := Selection{Labels: q.Labels}.Selector()
	if err != nil {
		return nil, err
	}
	q.Search, q.Limit = strings.ToLower(q.Search), min(max(q.Limit, 0), maxItems)
	f := &finder{Core: c, findQuery: q, selector: matcher}
	if q.Cluster != "" {
		f.inCluster = map[object.Key]bool{}
		for _, r := range []index.Range{index.CopiedTo(q.Cluster), index.PlacedOn(q.Cluster)} {
			for key := range c.Index.Walk(r, "") {
				f.inCluster[key] = true
			}
		}
	}
	all := &found{Unready: cmp.Or(live.Unready, c.Blocker())}
	for _, kind := range c.Index.Kinds() {
		if !f.covers(kind) || !c.Partition.Kinds.Has(kind) {
			continue
		}
		if part := f.ofKind(kind); len(part.Counts) > 0 {
			all.Kinds = append(all.Kinds, part)
		}
	}
	return all, nil
}

func (f *finder) covers(kind object.Kind) bool {
	switch f.Set {
	case Policies:
		return api.IsPolicy(kind) || api.IsOverride(kind)
	case Clusters:
		return kind == api.Cluster && f.Delivers()
	default:
		return f.Kind.Key().Kind == kind || f.Kind.IsZero() && (api.IsTemplate(kind) || f.alsoCovers(kind))
	}
}

// alsoCovers picks the other kinds that can be stuck. Of those, only what needs attention is shown among templates.
func (f *finder) alsoCovers(kind object.Kind) bool {
	return api.IsPolicy(kind) || api.IsRolloutPolicy(kind) || kind == api.ClusterTaintPolicy
}

func (f *finder) ofKind(kind object.Kind) foundOfKind {
	part := foundOfKind{Kind: NameOf(object.Key{Kind: kind}), Counts: map[health.Level]int{}}
	taken := map[health.Level]int{}
	for key, level := range f.objects(kind) {
		part.Counts[level]++
		// The objects of one level come in order.
		if taken[level] < f.Limit && (f.Health == nil || slices.Contains(f.Health, level)) {
			if c := (Candidate{level, NameOf(key)}); f.After == nil || c.Compare(*f.After) > 0 {
				part.First = append(part.First, c)
				taken[level]++
			}
		}
	}
	slices.SortFunc(part.First, Candidate.Compare)
	part.First = part.First[:min(len(part.First), f.Limit)]
	return part
}

// objects yields each object of a kind that passes the filter, once, with its level.
func (f *finder) objects(kind object.Kind) iter.Seq2[object.Key, health.Level] {
	return func(yield func(object.Key, health.Level) bool) {
		matches := f.matcher(kind)
		offer := func(key object.Key, level health.Level) bool { return !matches(key) || yield(key, level) }
		if f.Set != Templates {
			f.policiesOrClusters(kind, offer)
			return
		}
		whole := api.IsTemplate(kind) && (!f.Workloads || !f.Kind.IsZero() || f.RunsPods(kind))
		recorded := map[object.Key]bool{}
		for key, level := range f.Index.NotHealthy(kind, f.Namespace) {
			recorded[key] = true
			if (whole || level.NeedsAttention()) && !offer(key, level) {
				return
			}
		}
		if !whole {
			return
		}
		// What has a binding and no record is healthy. Without delivery, nothing is known of that.
		var last object.Key
		var level health.Level
		if f.Delivers() {
			level = health.Healthy
		}
		for key := range f.Index.Walk(index.BoundIn(kind, f.Namespace), "") {
			if key != last && !recorded[key] && !offer(key, level) {
				return
			}
			last = key
		}
		if f.Search != "" || f.Labels != "" || !f.Kind.IsZero() {
			f.unbound(kind, func(key object.Key) bool { return !recorded[key] && matches(key) }, yield)
		}
	}
}

// unbound yields the templates that have no binding.
func (f *finder) unbound(kind object.Kind, keep func(object.Key) bool, yield func(object.Key, health.Level) bool) {
	for key := range f.Index.Find(index.Search{Kind: kind, Namespace: f.Namespace, Waiting: true}, index.Bookmark{}) {
		if !keep(key) || len(f.Index.Bindings(key)) > 0 {
			continue
		}
		var level health.Level
		if kind == api.Namespace && f.Index.HasCopies(key) {
			level = health.Healthy // It needs no binding.
		}
		if !yield(key, level) {
			return
		}
	}
}

func (f *finder) policiesOrClusters(kind object.Kind, yield func(object.Key, health.Level) bool) {
	namespace := f.Namespace
	if isClusterPolicy(kind) || kind == api.Cluster {
		namespace = ""
	}
	recorded := maps.Collect(f.Index.NotHealthy(kind, namespace))
	for key := range f.Index.Walk(index.Objects(kind, namespace), "") {
		level := cmp.Or(recorded[key], health.Healthy)
		switch {
		case kind == api.Cluster:
			if !f.Partition.Owns(key) {
				return
			}
			s, _ := clusterState(f.Core, key)
			level = ownHealth(key, s).GetLevel()
		case api.IsOverride(kind) && f.Delivers() && f.Override(key).Fault != nil:
			level = health.Stuck
		}
		if !yield(key, level) {
			return
		}
	}
}

func (f *finder) matchesSearch(key object.Key) bool {
	return f.Search == "" || strings.Contains(strings.ToLower(key.Namespace+"/"+key.Name), f.Search)
}

// matcher returns a test of the filter's search, labels and cluster.
func (f *finder) matcher(kind object.Kind) func(object.Key) bool {
	var tests []func(object.Key) bool
	requirements, _ := f.selector.Requirements()
	for _, r := range requirements {
		tests = append(tests, f.labelTest(kind, r))
	}
	return func(key object.Key) bool {
		return f.matchesSearch(key) && (f.inCluster == nil || f.inCluster[key]) && f.Partition.Owns(key) &&
			!slices.ContainsFunc(tests, func(test func(object.Key) bool) bool { return !test(key) })
	}
}

// labelTest uses the label index where it can, which costs far less than reading each object's record.
func (f *finder) labelTest(kind object.Kind, r labels.Requirement) func(object.Key) bool {
	compares := r.Operator() == selection.GreaterThan || r.Operator() == selection.LessThan
	if compares || !api.IsTemplate(kind) {
		return func(key object.Key) bool { return r.Matches(labels.Set(f.Index.Record(key).GetMeta().GetLabels())) }
	}
	label := selector.Anchor{Key: r.Key()}
	if values := r.ValuesUnsorted(); len(values) > 0 {
		label.Values = values
	}
	labelled := map[object.Key]bool{}
	for _, r := range index.Labelled(kind, f.Namespace, label) {
		for key := range f.Index.Walk(r, "") {
			labelled[key] = true
		}
	}
	excludes := r.Matches(labels.Set{})
	return func(key object.Key) bool { return labelled[key] != excludes }
}

// Found is how many objects pass a filter, and the worst of them.
type Found struct {
	Counts map[health.Level]int
	First  []Candidate
	// More says that there are further candidates.
	More bool
	// Behind says which partitions have not caught up, and why.
	Behind []string
}

// MaxRows is the highest limit that Find takes.
const MaxRows = maxItems - 1

// Find returns what it could get even with an error. It leaves out the kinds that keep refuses, from the counts too.
func (c *Client) Find(
	ctx context.Context, filter Filter, after *Candidate, limit int, keep func(object.Kind) bool,
) (Found, error) {
	parts, err := gather(c, func(p event.Partition) (*found, error) {
		r, err := c.ask(ctx, p, query{Find: &findQuery{filter, after, limit + 1}})
		return r.Found, err
	})
	all := Found{Counts: map[health.Level]int{}}
	for i, part := range parts {
		if part == nil {
			continue
		}
		if part.Unready != "" {
			all.Behind = append(all.Behind, fmt.Sprintf("partition %v is not up to date: %s", c.Partitions[i], part.Unready))
		}
		for _, kind := range part.Kinds {
			if !keep(kind.Kind.Key().Kind) {
				continue
			}
			for level, n := range kind.Counts {
				all.Counts[level] += n
			}
			all.First = append(all.First, kind.First...)
		}
	}
	slices.SortFunc(all.First, Candidate.Compare)
	all.More, all.First = len(all.First) > limit, all.First[:min(len(all.First), limit)]
	return all, err
}
