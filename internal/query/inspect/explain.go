package inspect

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/depend"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/selector"
)

// An Explanation is all that one partition knows about the reasons for an object's state.
// For a binding it only names the template.
type Explanation struct {
	Object Name `json:"object"`
	// Position is that of the last event applied.
	Position uint64            `json:"position"`
	Exists   bool              `json:"exists"`
	Labels   map[string]string `json:"labels,omitempty"`
	Summary
	Rivals   []Rival `json:"rivals,omitempty"`
	WaitsFor string  `json:"waitsFor,omitzero"`
	// Needs are the dependencies that its binding declares.
	Needs []Need `json:"needs,omitempty"`
	// RequiredBy names the first of the Requirers workloads that need it.
	RequiredBy []Name `json:"requiredBy,omitempty"`
	Requirers  int    `json:"requirers,omitzero"`
	// Unwritten is what is decided and has yet to be seen at the hub.
	Unwritten []Step   `json:"unwritten,omitempty"`
	LastError *Failure `json:"lastError,omitzero"`
	// Delivery is nil unless Swell delivers, and the template has a binding or a copy or should have.
	Delivery *Delivery `json:"delivery,omitzero"`
	// Inputs are the other objects that the verdict rests on.
	Inputs []Name `json:"inputs,omitempty"`
	// Unready says why the partition may be behind.
	Unready string `json:"unready,omitzero"`
}

// A Rival is a policy that selects a template and does not hold it.
type Rival struct {
	Policy Name   `json:"policy"`
	Lost   string `json:"lost"`
}

// A Need is a dependency, by name or by labels.
type Need struct {
	Object Name   `json:"object"`
	Labels string `json:"labels,omitzero"`
	// Missing says that the hub holds no such object.
	Missing bool `json:"missing,omitzero"`
}

// A Failure is the binder's last error, unless a decision has been carried out since.
type Failure struct {
	// Reason is Karmada's event reason.
	Reason   string `json:"reason,omitzero"`
	Error    string `json:"error"`
	Decision uint64 `json:"decision"`
}

func explain(c *core.Core, live Live, key object.Key, rendering *Rendering) (*Explanation, error) {
	if !c.Partition.Owns(key) {
		return nil, fmt.Errorf("%v is not in partition %v", key, c.Partition)
	}
	meta := c.Index.Record(key).GetMeta()
	e := &Explanation{
		Object: NameOf(key), Position: c.Position(), Exists: meta != nil, Labels: meta.GetLabels(),
		Unready: live.Unready,
	}
	switch {
	case key.Kind == api.Cluster && c.Delivers():
		e.Summary = clusterSummary(c, key)
		return e, nil
	case api.IsOverride(key.Kind) && c.Delivers():
		e.Summary = overridePolicySummary(c, key)
		return e, nil
	case api.IsBinding(key.Kind):
		b, err := c.Binding(key)
		e.State, e.Reason = Absent, "it does not exist"
		if b != nil {
			e.Summary = Summary{Template: NameOf(b.Template())}
		}
		return e, err
	}

	v := c.Explain(key)
	e.Summary = summaryOf(c, v)
	for _, rival := range first(v.Rivals) {
		e.Rivals = append(e.Rivals, Rival{NameOf(rival.Policy), rival.Lost})
	}
	e.WaitsFor = v.WaitsFor
	if f := c.Index.Failure(key); f != nil {
		e.LastError = &Failure{f.GetReason(), f.GetError(), f.GetDecision()}
	}
	decision, err := core.Diff(v)
	if err != nil {
		e.State, e.Reason = Failing, err.Error()
	}
	e.Unwritten = Steps(decision, false)
	if v.Delivery != nil {
		e.Delivery = deliveryOf(c, v, meta)
		if rendering != nil {
			e.Delivery.addDifferences(c, v, rendering.Cluster)
		}
	}
	if !api.IsPolicy(key.Kind) {
		e.addDependencies(c, v)
		e.addInputs(c, v)
	} else if p := c.Policy(key); p != nil {
		e.Priority, e.Flaws = new(p.Spec.Priority), Flaws(c, key)
	}
	return e, nil
}

func first[T any](all []T) []T { return all[:min(len(all), maxItems)] }

func (e *Explanation) addDependencies(c *core.Core, v *core.Verdict) {
	e.Requirers = len(v.RequiredBy)
	for _, name := range first(v.RequiredBy) {
		key := object.Key{Kind: api.ResourceBinding, Namespace: v.Key.Namespace, Name: name}
		if b, _ := c.Binding(key); b != nil {
			e.RequiredBy, e.Inputs = append(e.RequiredBy, NameOf(b.Template())), append(e.Inputs, NameOf(key))
		}
	}
	b, _ := c.Binding(v.Binding)
	if b == nil {
		return
	}
	e.Replicas, e.Clusters = b.Spec.Replicas, clustersOf(b)
	for _, t := range first(depend.Terms(b)) {
		need := Need{Object: NameOf(object.Key{Kind: t.Kind, Namespace: t.Namespace, Name: t.Name})}
		if t.Labels != nil {
			need.Labels = t.Labels.String()
		}
		e.Needs = append(e.Needs, need)
	}
}

// missing reports whether the hub is known to lack a dependency. With more than maxVisits candidates it is not known.
func missing(c *core.Core, need *Need) (bool, error) {
	key := need.Object.Key()
	if key.Name != "" || !c.Known(key.Kind) {
		return c.Known(key.Kind) && !c.Index.Has(key), nil
	}
	matcher, err := labels.Parse(need.Labels)
	if err != nil {
		return false, err
	}
	t, visits := selector.Term{Kind: key.Kind, Namespace: key.Namespace, Labels: matcher}, 0
	search := index.Search{Kind: t.Kind, Namespace: t.Namespace, Anchors: t.Anchors()}
	for key := range c.Index.Find(search, index.Bookmark{}) {
		visits++
		if visits > maxVisits || t.Match(c.Index.Record(key).GetMeta()) != selector.Mismatch {
			return false, nil
		}
	}
	return true, nil
}

func (e *Explanation) addInputs(c *core.Core, v *core.Verdict) {
	template := c.Index.Record(v.Key).GetMeta()
	if template == nil {
		return
	}
	inputs := c.Rules(v.Key.Kind)
	policies := []object.Key{cmp.Or(v.Policy, api.MarksOf(template).Claim().Policy)}
	if v.State == core.Pending && v.Policy == (object.Key{}) {
		policies = first(c.Index.Selectors(template)) // One of them waits, and has made no claim.
	}
	for _, key := range policies {
		if p := c.Policy(key); p != nil {
			class, _ := p.PriorityClass()
			inputs = append(append(inputs, p.Overrides()...), class)
		}
	}
	for _, key := range first(slices.Concat(policies, inputs)) {
		if key.Name != "" {
			e.Inputs = append(e.Inputs, NameOf(key))
		}
	}
}
