package index

import (
	"iter"

	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/selector"
)

// A Range is a run of index entries, each of which stands for an object. It names any number of
// objects in a few bytes, so a change that touches a whole fleet is recorded at once and worked later.
type Range string

// Objects is every object of a kind, in one namespace or, given none, in all.
func Objects(kind object.Kind, namespace string) Range {
	return Range(tableRecord.kind(kind).within(namespace))
}

// Claims is the templates that a policy holds.
func Claims(policy object.Key) Range { return Range(tableClaim.key(policy)) }

// Bound is the templates of a kind, present or not, that have a binding.
func Bound(kind object.Kind) Range { return BoundIn(kind, "") }

// BoundIn is Bound in one namespace or, given none, in all.
func BoundIn(kind object.Kind, namespace string) Range {
	return Range(tableBinding.kind(kind).within(namespace))
}

// A Place is where a walk goes on. The zero Place is the start.
type Place string

// Walk yields the objects of r from a place on, each with the place after it.
func (x *Index) Walk(r Range, from Place) iter.Seq2[object.Key, Place] {
	var start []byte
	if from > Place(r) {
		start = []byte(from)
	}
	return func(yield func(object.Key, Place) bool) {
		for entry := range x.kv.Scan([]byte(r), start) {
			if !yield(subject(entry), Place(entry)+"\x00") {
				return
			}
		}
	}
}

// Count returns the number of objects in r, or limit if there are more.
func (x *Index) Count(r Range, limit int) int { return x.count(path(r), limit) }

// Candidates returns ranges that hold every object that t selects, or with waiting every waiting
// one, and may hold others. They are those of the term's rarest positive requirement, or of its kind
// and namespace if that is less, and finding them costs about as much as walking them.
// A wildcard is looked up in each kind that it covers.
func (x *Index) Candidates(t selector.Term, waiting bool) (ranges []Range) {
	for _, one := range x.perKind(t, waiting) {
		ranges = append(ranges, x.candidatesOfKind(one, waiting)...)
	}
	return ranges
}

func (x *Index) candidatesOfKind(t selector.Term, waiting bool) []Range {
	all := tableRecord
	if waiting {
		all = tableWaiting
	}
	rarest, counted := x.rarest(ways(t, all), few)
	if counted > 0 && len(rarest) == 1 {
		return []Range{Range(rarest[0])}
	}
	return x.occupied(rarest)
}

// Offered returns every waiting template that t selects, and may return others that are waiting.
// Where they are few it gives their keys, and otherwise ranges as Candidates does.
func (x *Index) Offered(t selector.Term) (keys []object.Key, ranges []Range) {
	for _, one := range x.perKind(t, true) {
		moreKeys, moreRanges := x.offeredOfKind(one)
		keys, ranges = append(keys, moreKeys...), append(ranges, moreRanges...)
	}
	return keys, ranges
}

func (x *Index) offeredOfKind(t selector.Term) ([]object.Key, []Range) {
	for _, prefixes := range ways(t, tableWaiting) {
		if keys, ok := x.fewWaiting(prefixes); ok {
			return keys, nil
		}
	}
	return nil, x.candidatesOfKind(t, true)
}

// fewWaiting returns the waiting templates under prefixes, unless they hold more than a few entries.
func (x *Index) fewWaiting(prefixes []path) (keys []object.Key, ok bool) {
	seen := 0
	for _, prefix := range prefixes {
		for entry, standing := range x.kv.Scan(prefix, nil) {
			if seen++; seen > few {
				return nil, false
			}
			key := subject(entry)
			if table(entry[0]) == tableWaiting || string(standing) == standingWaiting || len(standing) == 0 && x.Waiting(key) {
				keys = append(keys, key)
			}
		}
	}
	return keys, true
}

// ways returns the sets of prefixes of which each holds all that t selects. All is the table of last resort.
func ways(t selector.Term, all table) [][]path {
	if t.Name != "" && t.Namespace != "" {
		return [][]path{{all.kind(t.Kind).add(t.Namespace, t.Name)}}
	}
	var choices [][]path
	if t.Name != "" {
		// Such an object is cluster-scoped, or else in the label index under its name.
		choices = append(choices, []path{all.kind(t.Kind).add("", t.Name),
			tableLabel.kind(t.Kind).add(selector.NameKey, t.Name).reachedBy(t)})
	} else {
		for _, a := range t.Anchors() {
			choices = append(choices, labelled(t, a))
		}
	}
	return append(choices, []path{all.kind(t.Kind).reachedBy(t)})
}

func labelled(t selector.Term, a selector.Anchor) []path {
	if a.Values == nil {
		return []path{tableLabel.kind(t.Kind).add(a.Key)}
	}
	prefixes := make([]path, len(a.Values))
	for i, value := range a.Values {
		prefixes[i] = tableLabel.kind(t.Kind).add(a.Key, value).reachedBy(t)
	}
	return prefixes
}

// few is as many entries as can be walked in less time than it takes to look for fewer.
const few = 16

// rarest returns a choice with about the fewest entries, or the first with no more than enough,
// and their number if it had to count them. It counts under a growing limit, so it reads no more
// of a common choice than a small multiple of the rarest.
func (x *Index) rarest(choices [][]path, enough int) ([]path, int) {
	for limit := 32; len(choices) > 1; limit *= 8 {
		var best []path
		least := limit
		for _, choice := range choices {
			n := 0
			for i := 0; i < len(choice) && n < least; i++ {
				n += x.count(choice[i], least-n)
			}
			if n < least {
				best, least = choice, n
			}
			if least <= enough {
				break
			}
		}
		if best != nil {
			return best, least
		}
	}
	return choices[0], 0
}

func (x *Index) occupied(prefixes []path) []Range {
	var ranges []Range
	for _, prefix := range prefixes {
		if x.count(prefix, 1) > 0 {
			ranges = append(ranges, Range(prefix))
		}
	}
	return ranges
}
