package scale

import (
	"iter"
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/selector"
)

// A question is put to the index and to the baselines, and each must count the same number of answers.
type question struct {
	want     int
	indexed  func(*partition) int
	baseline func(scan) int
}

// A topic makes its ith question about a fleet.
type topic func(f *fleet, i int) question

func (t topic) questions(f *fleet) []question {
	all := make([]question, subjects)
	for i := range all {
		all[i] = t(f, i)
	}
	return all
}

func appTerm(i int) selector.Term {
	return selector.Term{
		Kind: deployments.GroupKind(), Namespace: name("team", 0),
		Labels: labels.SelectorFromSet(appLabels(spread(i, perNamespace/group))),
	}
}

func selectedBy(term selector.Term) func(scan) int {
	return func(s scan) int {
		return s(bucket{term.Kind, term.Namespace}, func(it *item) bool { return term.Labels.Matches(labels.Set(it.meta.GetLabels())) })
	}
}

// policySelects finds the waiting objects that a new policy makes dirty.
func policySelects(_ *fleet, i int) question {
	term := appTerm(i)
	return question{group, func(p *partition) int {
		keys, _ := p.Index.Offered(term)
		return len(keys)
	}, selectedBy(term)}
}

// labelQuery reads and checks each object, as swell get does.
func labelQuery(_ *fleet, i int) question {
	term := appTerm(i)
	return question{group, func(p *partition) (n int) {
		for key := range p.Index.Find(index.Search{Kind: term.Kind, Namespace: term.Namespace, Anchors: term.Anchors()}, index.Bookmark{}) {
			if term.Match(p.Index.Record(key).GetMeta()) != selector.Mismatch {
				n++
			}
		}
		return n
	}, selectedBy(term)}
}

func templateFindsPolicy(f *fleet, i int) question {
	template := newMeta(deployments, crowded, "new", appLabels(spread(i, f.crowd())))
	return question{1, func(p *partition) (n int) {
		for _, key := range p.Index.Selectors(template) {
			if p.Policy(key).Keeps(template) {
				n++
			}
		}
		return n
	}, func(s scan) int {
		return s(bucket{api.PropagationPolicy, crowded}, func(it *item) bool { return it.selects(template) })
	}}
}

func bindingsOfPolicy(f *fleet, i int) question {
	policy, label := policyKey(spread(i, f.crowd()/group)), api.ScopeOf(crowded).PolicyIDLabel
	return question{group, func(p *partition) (n int) {
		for template := range p.Index.Walk(index.Claims(policy), "") {
			n += len(p.Index.Bindings(template))
		}
		return n
	}, func(s scan) int {
		return s(bucket{api.ResourceBinding, crowded}, func(it *item) bool { return it.meta.GetLabels()[label] == policy.Name })
	}}
}

// configMapChanges finds the bindings that need a ConfigMap.
func configMapChanges(f *fleet, i int) question {
	changed := configMap(spread(i, f.crowd()/group))
	return question{group, func(p *partition) int { return len(p.Index.Needs(changed)) }, func(s scan) int {
		return s(bucket{api.ResourceBinding, crowded}, func(it *item) bool { return it.selects(changed) })
	}}
}

// A method is one way to answer. Only the index uses the partition.
type method struct {
	name   string
	answer func(*fleet, *partition, question) int
}

var methods = []method{
	{"index", func(_ *fleet, p *partition, q question) int { return q.indexed(p) }},
	{"scan-all", func(f *fleet, _ *partition, q question) int { return q.baseline(f.scanAll) }},
	{"scan-namespace", func(f *fleet, _ *partition, q question) int { return q.baseline(f.scanNamespace) }},
}

func (m method) ask(tb testing.TB, f *fleet, p *partition, q question) { //nolint:thelper // Helper would cost a part of what is measured.
	if got := m.answer(f, p, q); got != q.want {
		tb.Fatalf("%s finds %d, want %d", m.name, got, q.want)
	}
}

// A counter counts the entries that are read from a KV, and each look that finds none.
type counter struct {
	index.KV
	reads int
}

func (c *counter) Get(key []byte) ([]byte, bool) {
	c.reads++
	return c.KV.Get(key)
}

func (c *counter) Scan(prefix, start []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func([]byte, []byte) bool) {
		c.reads++
		for key, value := range c.KV.Scan(prefix, start) {
			if c.reads++; !yield(key, value) {
				return
			}
		}
	}
}

// Reads, unlike time, can be asserted on a busy machine.
func TestAnswersCostFewReads(t *testing.T) {
	f := fleetOf(t, 10000)
	p := openCopy(t, f.dir)
	kv := &counter{KV: p.store}
	var err error
	p.Core, err = core.New(kv, p.Partition)
	check(t, err)
	for name, topic := range map[string]topic{
		"policy": policySelects, "label": labelQuery, "template": templateFindsPolicy, "bindings": bindingsOfPolicy, "ConfigMap": configMapChanges,
	} {
		for _, q := range topic.questions(f) {
			kv.reads = 0
			for _, m := range methods {
				m.ask(t, f, p, q)
			}
			if kv.reads > 8*group {
				t.Fatalf("%s: %d reads for %d answers", name, kv.reads, q.want)
			}
		}
	}
}
