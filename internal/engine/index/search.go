package index

import (
	"bytes"
	"iter"
	"slices"

	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/selector"
)

// A Search asks for objects of one kind, across as many calls as it takes.
type Search struct {
	Kind object.Kind
	// Namespace and Pattern are as in a term.
	Namespace string
	Pattern   string
	Anchors   []selector.Anchor
	// Waiting and Policy narrow it to templates without a claim, or with one policy's.
	Waiting bool
	Policy  object.Key
}

// A Bookmark is where a search goes on. The zero Bookmark is the start.
type Bookmark struct {
	// Route is the index that the search chose, counted from 1. It stays, though another may become rarer.
	Route int    `json:"route,omitzero"`
	Entry []byte `json:"entry,omitzero"`
}

// Find yields every object that s asks for, and may yield others, each with the bookmark after it.
// It walks the rarest of the search's conditions.
func (x *Index) Find(s Search, from Bookmark) iter.Seq2[object.Key, Bookmark] {
	return func(yield func(object.Key, Bookmark) bool) {
		routes := s.routes()
		if from.Route < 1 || from.Route > len(routes) {
			rarest, _ := x.rarest(routes, few)
			from = Bookmark{Route: 1 + slices.IndexFunc(routes, func(r []path) bool { return &r[0] == &rarest[0] })}
		}
		// A route's prefixes are in order, so one place tells how far all of them are walked.
		for _, prefix := range routes[from.Route-1] {
			if !bytes.HasPrefix(from.Entry, prefix) && bytes.Compare(from.Entry, prefix) > 0 {
				continue
			}
			for key, place := range x.Walk(Range(prefix), Place(from.Entry)) {
				if !yield(key, Bookmark{from.Route, []byte(place)}) {
					return
				}
			}
		}
	}
}

func (s Search) routes() [][]path {
	var routes [][]path
	term := selector.Term{Kind: s.Kind, Namespace: s.Namespace, Pattern: s.Pattern}
	for _, a := range s.Anchors {
		routes = append(routes, labelled(term, a))
	}
	all := tableRecord.kind(s.Kind)
	switch {
	case s.Policy != object.Key{}:
		all = tableClaim.key(s.Policy).add(s.Kind.Group, s.Kind.Kind)
	case s.Waiting:
		all = tableWaiting.kind(s.Kind)
	}
	return append(routes, []path{all.reachedBy(term)})
}

// Labelled returns the ranges of the templates that have a label, in one namespace or, given none, in all.
// For a label of any value they also hold those of other namespaces.
func Labelled(kind object.Kind, namespace string, label selector.Anchor) (ranges []Range) {
	for _, prefix := range labelled(selector.Term{Kind: kind, Namespace: namespace}, label) {
		ranges = append(ranges, Range(prefix))
	}
	return ranges
}
