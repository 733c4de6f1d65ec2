package scale

import (
	"github.com/swell-io/swell/internal/engine/depend"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/selector"
)

// An item is an object in memory, with all that it says already parsed.
type item struct {
	meta *object.Meta
	// terms are a policy's selectors or a binding's dependencies.
	terms []selector.Term
}

type bucket struct {
	kind      object.Kind
	namespace string
}

// A scan counts the items of a kind and namespace that pass a test.
type scan func(in bucket, test func(*item) bool) int

// baselines keep one list for each purpose, as Karmada does: waiting templates, claimed ones, policies and bindings.
type baselines struct {
	lists   map[purpose][]*item
	buckets map[bucket][]*item
}

type purpose struct {
	kind    object.Kind
	claimed bool
}

func purposeOf(in bucket) purpose { return purpose{in.kind, in.namespace == crowded} }

func newBaselines(f *fleet) *baselines {
	b := &baselines{map[purpose][]*item{}, map[bucket][]*item{}}
	f.generate(func(meta *object.Meta, body []byte) {
		it, in := &item{meta: meta}, bucket{meta.Key().Kind, meta.Key().Namespace}
		switch in.kind {
		case api.PropagationPolicy:
			it.terms = selector.CompilePolicy(meta, body).Terms
		case api.ResourceBinding:
			parsed, _ := api.ParseBinding(meta, body) // A failure shows as a wrong count.
			it.terms = depend.Terms(parsed)
		}
		b.lists[purposeOf(in)], b.buckets[in] = append(b.lists[purposeOf(in)], it), append(b.buckets[in], it)
	})
	return b
}

func (b *baselines) scanAll(in bucket, test func(*item) bool) int {
	return count(b.lists[purposeOf(in)], func(it *item) bool { return it.meta.GetRef().GetNamespace() == in.namespace && test(it) })
}

func (b *baselines) scanNamespace(in bucket, test func(*item) bool) int {
	return count(b.buckets[in], test)
}

func count(items []*item, test func(*item) bool) (n int) {
	for _, it := range items {
		if test(it) {
			n++
		}
	}
	return n
}

func (it *item) selects(m *object.Meta) bool {
	for _, t := range it.terms {
		if t.Match(m) != selector.Mismatch {
			return true
		}
	}
	return false
}
