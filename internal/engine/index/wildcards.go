package index

import (
	"iter"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/selector"
)

// A term with a wildcard is filed once, with the wildcard as its group or kind, so a kind that appears later needs no
// new entry. One with a namespace pattern is filed under two parts in place of a namespace: patterned, and what comes
// before the pattern's first special character.
const patterned = "*"

// home returns the start of a term's buckets.
func (t table) home(term selector.Term) path {
	if term.Namespace == "" && term.Pattern != "" {
		return t.kind(term.Kind).add(patterned, term.NamespacePrefix())
	}
	return t.kind(term.Kind).add(term.Namespace)
}

// homes yields the home of every term that may select key.
func (x *Index) homes(t table, key object.Key) iter.Seq[path] {
	return func(yield func(path) bool) {
		for _, kind := range selector.Covering(key.Kind) {
			if x.vacant(t.kind(kind)) {
				continue
			}
			if !yield(t.kind(kind).add("")) || key.Namespace != "" && !yield(t.kind(kind).add(key.Namespace)) {
				return
			}
			if key.Namespace == "" || x.vacant(t.kind(kind).add(patterned)) {
				continue
			}
			for end := range len(key.Namespace) + 1 {
				if !yield(t.kind(kind).add(patterned, key.Namespace[:end])) {
					return
				}
			}
		}
	}
}

// perKind returns a term for each kind of template that t covers. With waiting it leaves out the kinds that a
// wildcard need not look at, as nothing of them is waiting.
func (x *Index) perKind(t selector.Term, waiting bool) []selector.Term {
	if !t.SpansKinds() {
		return []selector.Term{t}
	}
	var terms []selector.Term
	for _, kind := range x.Kinds() {
		if t.Covers(kind) && api.IsTemplate(kind) && (!waiting || x.Progress(kind).GetWaiting() > 0) {
			one := t
			one.Kind = kind
			terms = append(terms, one)
		}
	}
	return terms
}

// reachedBy narrows p, whose next part is a namespace, to those that a term may reach.
func (p path) reachedBy(t selector.Term) path {
	if t.Namespace != "" || t.NamespacePrefix() == "" {
		return p.within(t.Namespace)
	}
	p = p.add(t.NamespacePrefix())
	return p[:len(p)-1] // The part stays open, so that it is a prefix of names.
}
