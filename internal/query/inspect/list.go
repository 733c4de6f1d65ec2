package inspect

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/health"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/selector"
)

// A Set is what a list is of.
type Set string

// The sets that can be listed.
const (
	Templates Set = "templates"
	// WaitingTemplates are the templates that have no claim, are not skipped, follow no workload and go to no member.
	WaitingTemplates Set = "waiting"
	Bindings         Set = "bindings"
	// Policies are propagation policies and override policies. The cluster-scoped ones are in every partition, each
	// with that partition's claims.
	Policies Set = "policies"
	// PassedOver are the templates that Selection.Policy selects and does not hold.
	PassedOver Set = "passed-over"
	// Work has an item for each template in each member that should hold it or does.
	Work Set = "work"
	// Clusters are in every partition, each with that partition's counts.
	Clusters Set = "clusters"
)

// A Selection says what to list.
type Selection struct {
	Set Set `json:"set"`
	// Namespace is empty for all, and for cluster-scoped objects too.
	Namespace string `json:"namespace,omitzero"`
	// Labels is a Kubernetes label selector.
	Labels string `json:"labels,omitzero"`
	// Kind keeps the templates of one kind, or their bindings.
	Kind Name `json:"kind,omitzero"`
	// Policy keeps what one policy holds or, among policies, that one. Of work it also takes an override policy.
	Policy Name `json:"policy,omitzero"`
	// Cluster keeps one member's work or, among clusters, that one. States keeps the work in any of them.
	Cluster string               `json:"cluster,omitzero"`
	States  []delivery.CopyState `json:"states,omitempty"`
	// Health keeps the items that have any of these levels.
	Health []health.Level `json:"health,omitempty"`
	// Bodies asks for the objects themselves.
	Bodies bool `json:"bodies,omitzero"`
}

// Selector parses Labels.
func (s Selection) Selector() (labels.Selector, error) {
	if len(s.Labels) > MaxSelectorBytes {
		return nil, fmt.Errorf("the label selector has %d bytes and the limit is %d: split it over several queries",
			len(s.Labels), MaxSelectorBytes)
	}
	parsed, err := labels.Parse(s.Labels)
	if err != nil {
		return nil, fmt.Errorf("the label selector is invalid: %w", err)
	}
	return parsed, nil
}

// An Item is one object of a list, with the verdict on it. A binding has its template's.
type Item struct {
	Object     Name              `json:"object"`
	APIVersion string            `json:"apiVersion"`
	Created    time.Time         `json:"created,omitzero"`
	Labels     map[string]string `json:"labels,omitempty"`
	// Body is as logged or, for work, as rendered. It is empty unless asked for, and for an object too large to
	// log or to send.
	Body jsontext.Value `json:"body,omitzero"`
	Summary
}

// Size adds up the bytes of what can be large in an item.
func (i Item) Size() int {
	size := len(i.Body) + len(i.Reason)
	for key, value := range i.Labels {
		size += len(key) + len(value)
	}
	for _, name := range i.Clusters {
		size += len(name)
	}
	return size
}

// Compare orders items as kubectl does: by namespace, then kind and name. Work goes by cluster last.
func (i Item) Compare(other Item) int {
	order := cmp.Or(cmp.Compare(i.Object.Namespace, other.Object.Namespace),
		i.Object.Key().Compare(other.Object.Key()))
	if order == 0 && i.Copy != nil && other.Copy != nil {
		return cmp.Compare(i.Copy.Cluster, other.Copy.Cluster)
	}
	return order
}

type listQuery struct {
	Selection
	From bookmark `json:"from,omitzero"`
}

// A bookmark is where the next page of a list starts: in which source, and where in that source.
type bookmark struct {
	Kind Name `json:"kind"`
	Term int  `json:"term,omitzero"`
	index.Bookmark
	// Within is the next template, if its work was listed up to Cluster.
	Within  Name   `json:"within,omitzero"`
	Cluster string `json:"cluster,omitzero"`
}

// after returns the last cluster whose work for key was listed; "" if none.
func (b bookmark) after(key object.Key) string {
	if b.Within.Key() == key {
		return b.Cluster
	}
	return ""
}

type page struct {
	Items []Item `json:"items,omitempty"`
	// Next is nil on the last page.
	Next *bookmark `json:"next,omitzero"`
	// Blocker says why the partition knows too little to answer; Unready, why it may be behind.
	Blocker string `json:"blocker,omitzero"`
	Unready string `json:"unready,omitzero"`
}

// A lister fills one page.
type lister struct {
	*core.Core
	Selection
	page
	selector                labels.Selector
	visits, verdicts, bytes int
	// end is when the page counts as full, however little it holds; zero for never.
	end time.Time
}

func list(c *core.Core, live Live, q *listQuery, pageEnd time.Time) (*page, error) {
	matcher, err := q.Selector()
	if err != nil {
		return nil, err
	}
	l := &lister{Core: c, Selection: q.Selection, selector: matcher, end: pageEnd}
	l.page = page{Blocker: c.Blocker(), Unready: live.Unready}
	kinds, err := l.kinds()
	if err != nil {
		return nil, err
	}
	for _, kind := range kinds {
		switch order := (object.Key{Kind: kind}).Compare(q.From.Kind.Key()); {
		case order == 0:
			l.Next = l.walk(kind, q.From)
		case order > 0:
			l.Next = l.walk(kind, bookmark{})
		}
		if l.Next != nil {
			break
		}
	}
	return &l.page, nil
}

// kinds returns, in order, those that the set draws on.
func (l *lister) kinds() ([]object.Kind, error) {
	var in func(object.Kind) bool
	switch l.Set {
	case Templates, WaitingTemplates, PassedOver, Work:
		in = func(k object.Kind) bool { return api.IsTemplate(k) && l.wantsKind(k) }
	case Bindings:
		in = api.IsBinding
	case Policies:
		in = func(k object.Kind) bool { return api.IsPolicy(k) || api.IsOverride(k) }
	case Clusters:
		in = func(k object.Kind) bool { return k == api.Cluster }
	default:
		return nil, fmt.Errorf("there is no list of %q", l.Set)
	}
	switch {
	case (l.Set == Work || l.Set == Clusters) && !l.Delivers():
		return nil, nil
	case l.byCluster():
		return []object.Kind{{}}, nil
	}
	return slices.DeleteFunc(l.Index.Kinds(), func(k object.Kind) bool { return !in(k) }), nil
}

func (l *lister) wantsKind(kind object.Kind) bool {
	return l.Kind.IsZero() || l.Kind.Key().Kind == kind
}

func (l *lister) wantsHealth(level health.Level) bool {
	return l.Health == nil || slices.Contains(l.Health, level)
}

func (l *lister) full() bool {
	late := !l.end.IsZero() && time.Now().After(l.end)
	return late || l.visits >= maxVisits || max(l.verdicts, len(l.Items)) >= maxItems || l.bytes >= maxBytes
}

// A source has candidates for a list.
type source struct {
	// from yields them, each with the bookmark after it.
	from func(index.Bookmark) iter.Seq2[object.Key, index.Bookmark]
	// picks, if set, skips the candidates that it returns false for.
	picks func(object.Key) bool
}

func (l *lister) finding(s index.Search) source {
	return source{from: func(at index.Bookmark) iter.Seq2[object.Key, index.Bookmark] { return l.Index.Find(s, at) }}
}

func (l *lister) ranging(r index.Range, picks func(object.Key) bool) source {
	return source{picks: picks, from: func(at index.Bookmark) iter.Seq2[object.Key, index.Bookmark] {
		return func(yield func(object.Key, index.Bookmark) bool) {
			for key, place := range l.Index.Walk(r, index.Place(at.Entry)) {
				if !yield(key, index.Bookmark{Entry: []byte(place)}) {
					return
				}
			}
		}
	}}
}

// walk adds the objects of one kind. It returns where to go on if the page fills up first.
func (l *lister) walk(kind object.Kind, from bookmark) *bookmark {
	for term, s := range l.sources(kind) {
		if term < from.Term {
			continue
		}
		at := bookmark{Kind: NameOf(object.Key{Kind: kind}), Term: term, Bookmark: from.Bookmark}
		for key, next := range s.from(from.Bookmark) {
			if s.picks == nil || s.picks(key) {
				if last := l.visit(key, from.after(key)); last != "" {
					at.Within, at.Cluster = NameOf(key), last
					return &at
				}
			}
			l.visits++
			at.Bookmark = next
			if l.full() {
				return &at
			}
		}
		from = bookmark{}
	}
	return nil
}

func (l *lister) anchors() []selector.Anchor { return selector.Term{Labels: l.selector}.Anchors() }

func (l *lister) sources(kind object.Kind) []source {
	s := index.Search{Kind: kind, Namespace: l.Namespace, Anchors: l.anchors()}
	switch l.Set {
	case Templates:
		s.Policy = l.Selection.Policy.Key()
	case WaitingTemplates:
		s.Waiting = true
	case Bindings:
		// A binding bears its policy's ID as a label.
		if p := l.Core.Policy(l.Selection.Policy.Key()); p != nil {
			s.Anchors = append(s.Anchors, selector.Anchor{
				Key: p.Scope().PolicyIDLabel, Values: []string{p.Claim().ID},
			})
		} else if !l.Selection.Policy.IsZero() {
			return nil
		}
	case Policies:
		if isClusterPolicy(kind) {
			s.Namespace = ""
		}
	case PassedOver:
		if p := l.Core.Policy(l.Selection.Policy.Key()); p != nil {
			return l.selections(kind, p.Terms)
		}
		return nil
	case Work:
		return l.workSources(kind)
	case Clusters:
	}
	return []source{l.finding(s)}
}

// isClusterPolicy reports whether objects of kind apply in every namespace, and so are listed with each.
func isClusterPolicy(kind object.Kind) bool {
	return kind == api.ClusterPropagationPolicy || kind == api.ClusterOverridePolicy
}

// selections returns one source for each of a policy's terms about a kind.
func (l *lister) selections(kind object.Kind, terms []selector.Term) (sources []source) {
	for _, t := range terms {
		s := index.Search{Kind: kind, Namespace: t.Namespace, Pattern: t.Pattern, Anchors: t.Anchors()}
		if t.Name != "" && !l.Resource(kind).GetNamespaced() {
			s.Anchors = nil // Only namespaced objects are indexed by name.
		}
		if t.Covers(kind) {
			sources = append(sources, l.finding(s))
		}
	}
	return sources
}

// visit adds an object if it belongs to the list. For work, see addWork.
func (l *lister) visit(key object.Key, after string) (last string) {
	// Policies and bindings are in every partition that reads them.
	// Only the partition of its template lists a binding.
	elsewhere := l.Namespace != "" && key.Namespace != l.Namespace && !isClusterPolicy(key.Kind)
	if elsewhere || api.IsTemplate(key.Kind) && !l.Partition.Owns(key) {
		return ""
	}
	switch meta := l.Index.Record(key).GetMeta(); {
	case !l.selector.Matches(labels.Set(meta.GetLabels())):
	case l.Set == Work:
		return l.addWork(key, meta, after)
	case meta != nil:
		if summary, ok := l.summary(meta); ok && l.wantsHealth(summary.Health.GetLevel()) {
			l.add(itemOf(key, meta, summary), func() []byte { return l.Index.Body(key) })
		}
	}
	return ""
}

// itemOf takes a nil meta for a template that was deleted.
func itemOf(key object.Key, meta *object.Meta, s Summary) Item {
	item := Item{Object: NameOf(key), APIVersion: meta.GetRef().APIVersion(), Labels: meta.GetLabels(), Summary: s}
	if meta != nil {
		item.Created = time.Unix(meta.GetCreated(), 0).UTC()
	}
	return item
}

func (l *lister) add(item Item, body func() []byte) {
	if l.Bodies {
		if body := body(); len(body) > 0 && len(body) <= 2*maxBytes {
			item.Body = body
		}
	}
	l.bytes += len(item.Body) + len(item.Reason)
	for label, value := range item.Labels {
		l.bytes += len(label) + len(value)
	}
	l.Items = append(l.Items, item)
}
