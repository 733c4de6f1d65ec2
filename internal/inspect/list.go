package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/core"
	"github.com/swell-io/swell/internal/index"
	"github.com/swell-io/swell/internal/object"
	"github.com/swell-io/swell/internal/selector"
)

// A Set is what a list is of.
type Set string

// The sets that can be listed.
const (
	Templates Set = "templates"
	// Waiting are the templates that have no claim, are not skipped, and follow no workload.
	Waiting  Set = "waiting"
	Bindings Set = "bindings"
	// Policies includes the cluster policies in every partition, each with that partition's claims.
	Policies Set = "policies"
	// PassedOver are the templates that Selection.Policy selects and does not hold.
	PassedOver Set = "passed-over"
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
	// Policy keeps what one policy holds or, among policies, that one.
	Policy Name `json:"policy,omitzero"`
	// Bodies asks for the objects themselves.
	Bodies bool `json:"bodies,omitzero"`
}

// Selector parses Labels.
func (s Selection) Selector() (labels.Selector, error) {
	if len(s.Labels) > MaxSelectorBytes {
		return nil, fmt.Errorf("the label selector has %d bytes and the limit is %d: split it over several queries", len(s.Labels), MaxSelectorBytes)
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
	Created    time.Time         `json:"created"`
	Labels     map[string]string `json:"labels,omitempty"`
	// Body is as logged. It is empty unless asked for, and for an object too large to log or to send.
	Body jsontext.Value `json:"body,omitzero"`
	Standing
}

// Compare orders items as kubectl does: by namespace, then kind and name.
func (i Item) Compare(other Item) int {
	return cmp.Or(cmp.Compare(i.Object.Namespace, other.Object.Namespace), i.Object.Key().Compare(other.Object.Key()))
}

type listQuery struct {
	Selection
	From bookmark `json:"from,omitzero"`
}

// A bookmark is where a list goes on: in which of its searches, and where in that.
type bookmark struct {
	Kind Name `json:"kind"`
	Term int  `json:"term,omitzero"`
	index.Bookmark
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
}

func list(c *core.Core, live Live, q *listQuery) (*page, error) {
	matcher, err := q.Selector()
	if err != nil {
		return nil, err
	}
	l := &lister{Core: c, Selection: q.Selection, selector: matcher, page: page{Blocker: c.Blocker(), Unready: live.Unready}}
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
	case Templates, Waiting, PassedOver:
		in = func(k object.Kind) bool { return api.IsTemplate(k) && l.wantsKind(k) }
	case Bindings:
		in = api.IsBinding
	case Policies:
		in = api.IsPolicy
	default:
		return nil, fmt.Errorf("there is no list of %q", l.Set)
	}
	return slices.DeleteFunc(l.Index.Kinds(), func(k object.Kind) bool { return !in(k) }), nil
}

func (l *lister) wantsKind(kind object.Kind) bool {
	return l.Kind.IsZero() || l.Kind.Key().Kind == kind
}

// walk adds the objects of one kind. It returns where to go on if the page fills up first.
func (l *lister) walk(kind object.Kind, from bookmark) *bookmark {
	for term, search := range l.searches(kind) {
		if term < from.Term {
			continue
		}
		for key, next := range l.Index.Find(search, from.Bookmark) {
			l.visit(key)
			if l.visits++; l.visits >= maxVisits || l.verdicts >= maxItems || l.bytes >= maxBytes {
				return &bookmark{NameOf(object.Key{Kind: kind}), term, next}
			}
		}
		from = bookmark{}
	}
	return nil
}

func (l *lister) searches(kind object.Kind) []index.Search {
	s := index.Search{Kind: kind, Namespace: l.Namespace, Anchors: selector.Term{Labels: l.selector}.Anchors()}
	switch l.Set {
	case Templates:
		s.Policy = l.Selection.Policy.Key()
	case Waiting:
		s.Waiting = true
	case Bindings:
		// A binding bears its policy's ID as a label.
		if p := l.Core.Policy(l.Selection.Policy.Key()); p != nil {
			s.Anchors = append(s.Anchors, selector.Anchor{Key: p.Scope().PolicyIDLabel, Values: []string{p.Claim().ID}})
		} else if !l.Selection.Policy.IsZero() {
			return nil
		}
	case Policies:
		if kind == api.ClusterPropagationPolicy {
			s.Namespace = ""
		}
	case PassedOver:
		return l.selections(kind)
	}
	return []index.Search{s}
}

// selections returns one search for each of the policy's terms about a kind.
func (l *lister) selections(kind object.Kind) []index.Search {
	var searches []index.Search
	if p := l.Core.Policy(l.Selection.Policy.Key()); p != nil {
		for _, t := range p.Terms {
			s := index.Search{Kind: kind, Namespace: t.Namespace, Anchors: t.Anchors()}
			if t.Name != "" && !l.Resource(kind).GetNamespaced() {
				s.Anchors = nil // Only namespaced objects are indexed by name.
			}
			if t.Kind == kind {
				searches = append(searches, s)
			}
		}
	}
	return searches
}

// visit adds an object if it belongs to the list.
func (l *lister) visit(key object.Key) {
	// Policies and bindings are in every partition that reads them. Standing picks the one that speaks for a binding.
	elsewhere := l.Namespace != "" && key.Namespace != l.Namespace && key.Kind != api.ClusterPropagationPolicy
	if elsewhere || api.IsTemplate(key.Kind) && !l.Partition.Owns(key) {
		return
	}
	meta := l.Index.Record(key).GetMeta()
	if meta == nil || !l.selector.Matches(labels.Set(meta.GetLabels())) {
		return
	}
	standing, ok := l.standing(meta)
	if !ok {
		return
	}
	item := Item{Object: NameOf(key), APIVersion: meta.GetRef().APIVersion(), Created: time.Unix(meta.GetCreated(), 0).UTC(), Labels: meta.GetLabels(), Standing: standing}
	if l.Bodies {
		if body := l.Index.Body(key); len(body) > 0 && len(body) <= 2*maxBytes {
			item.Body = body
		}
	}
	l.bytes += len(item.Body) + len(item.Reason)
	for label, value := range item.Labels {
		l.bytes += len(label) + len(value)
	}
	l.Items = append(l.Items, item)
}
