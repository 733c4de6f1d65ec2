package index

import (
	"cmp"
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/selector"
)

// Selectors are indexed too, so that an object finds those that select it without a scan.
// A term is filed under one of its anchors, in a BUCKET: KIND, namespace, mode, label, value.
// An object looks into the bucket of each of its labels, and so meets every term that selects it.
const (
	modeAny    = "*" // The term has no anchor.
	modeExists = "?"
	modeEqual  = "="
)

func (t table) bucket(term selector.Term, mode, label, value string) path {
	return t.home(term).add(mode, label, value)
}

// buckets returns, for each of a term's anchors, the buckets that it would be filed in.
func (t table) buckets(term selector.Term) [][]path {
	var choices [][]path
	for _, a := range term.Anchors() {
		var choice []path
		if a.Values == nil {
			choice = append(choice, t.bucket(term, modeExists, a.Key, ""))
		}
		for _, value := range a.Values {
			choice = append(choice, t.bucket(term, modeEqual, a.Key, value))
		}
		choices = append(choices, choice)
	}
	if choices == nil {
		return [][]path{{t.bucket(term, modeAny, "", "")}}
	}
	return choices
}

// file puts a term under its least crowded anchor, so that a label that all terms share collects few.
func (x *Index) file(t table, term selector.Term, owner object.Key, tag string, put func(entry path)) {
	buckets, _ := x.rarest(t.buckets(term), 0)
	for _, bucket := range buckets {
		put(x.occupy(bucket.key(owner).add(tag)))
	}
}

func (x *Index) unfile(t table, term selector.Term, owner object.Key, tag string) {
	for _, bucket := range slices.Concat(t.buckets(term)...) {
		x.drop(bucket.key(owner).add(tag))
	}
}

// filed yields the owner and value of each term under home that may select m, in no order.
func (x *Index) filed(home path, m *object.Meta) iter.Seq2[object.Key, []byte] {
	key := m.Key()
	return func(yield func(object.Key, []byte) bool) {
		if x.vacant(home) {
			return
		}
		// Each bucket is built over the last, in home's spare capacity.
		visit := func(mode, label, value string) bool {
			if x.vacant(home.add(mode)) || x.vacant(home.add(mode, label)) {
				return true
			}
			bucket := home.add(mode, label, value)
			for entry, filed := range x.kv.Scan(bucket, nil) {
				if !yield(keyAt(entry[len(bucket):]), filed) {
					return false
				}
			}
			return true
		}
		if !visit(modeAny, "", "") || !visit(modeEqual, selector.NameKey, key.Name) {
			return
		}
		for label, value := range m.GetLabels() {
			if !visit(modeEqual, label, value) || !visit(modeExists, label, "") {
				return
			}
		}
	}
}

// Select records that a policy has a term.
func (x *Index) Select(policy object.Key, term selector.Term) {
	x.file(tableSelection, term, policy, "", func(entry path) { x.kv.Set(entry, nil) })
}

// Unselect forgets a term, and may forget others of the policy with it.
func (x *Index) Unselect(policy object.Key, term selector.Term) {
	x.unfile(tableSelection, term, policy, "")
}

// Selectors returns, in order, every policy that selects m, and may return a few that do not.
func (x *Index) Selectors(m *object.Meta) []object.Key { return x.owners(tableSelection, m) }

func (x *Index) owners(t table, m *object.Meta) []object.Key {
	var policies []object.Key
	for home := range x.homes(t, m.Key()) {
		for policy := range x.filed(home, m) {
			policies = append(policies, policy)
		}
	}
	slices.SortFunc(policies, object.Key.Compare)
	return slices.Compact(policies)
}

func tag(term selector.Term) string {
	if term.Labels == nil {
		return ""
	}
	return term.Labels.String()
}

// Require records that a binding needs what term selects.
func (x *Index) Require(binding object.Key, term selector.Term, need *Need) {
	need.Selector = tag(term)
	x.file(tableNeed, term, binding, tag(term), func(entry path) { x.save(entry, need) })
}

// Unrequire undoes Require.
func (x *Index) Unrequire(binding object.Key, term selector.Term) {
	x.unfile(tableNeed, term, binding, tag(term))
}

// Needs returns one need for each binding that requires m, in order of binding.
func (x *Index) Needs(m *object.Meta) []*Need {
	var needs []*Need
	for _, value := range x.filed(tableNeed.kind(m.Key().Kind).add(m.Key().Namespace), m) {
		need := &Need{}
		x.decode(value, need)
		if selects(need.GetSelector(), m) {
			needs = append(needs, need)
		}
	}
	slices.SortFunc(needs, func(a, b *Need) int { return cmp.Compare(a.GetBinding(), b.GetBinding()) })
	return slices.CompactFunc(needs, func(a, b *Need) bool { return a.GetBinding() == b.GetBinding() })
}

func selects(tag string, m *object.Meta) bool {
	if tag == "" {
		return true
	}
	s, err := labels.Parse(tag)
	return err == nil && s.Matches(labels.Set(m.GetLabels()))
}
