package inspect

import (
	"fmt"
	"math"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/selector"
)

// A Summary is an object's state and the reason for it, as a list shows them.
type Summary struct {
	State    State  `json:"state"`
	Reason   string `json:"reason"`
	Policy   Name   `json:"policy,omitzero"`
	Binding  Name   `json:"binding,omitzero"`
	Template Name   `json:"template,omitzero"`
	// Health is nil for an object that Swell sends nowhere. In a list of work it is the copy's.
	Health *Health `json:"health,omitzero"`
	// Replicas and Clusters are a binding's.
	Replicas int32    `json:"replicas,omitzero"`
	Clusters []string `json:"clusters,omitempty"`
	// Priority, Holds (the number of templates that it has claimed) and Flaws are a policy's. An override policy
	// has only Flaws.
	Priority *int32   `json:"priority,omitzero"`
	Holds    *int     `json:"holds,omitzero"`
	Flaws    []string `json:"flaws,omitempty"`
	// Copy is set in a list of work, where the rest is the template's. Member is a Cluster's.
	Copy   *Copy   `json:"copy,omitzero"`
	Member *Member `json:"member,omitzero"`
}

// summary reports false for an object that is not in the set.
func (l *lister) summary(meta *object.Meta) (Summary, bool) {
	key, holder, wanted := meta.Key(), api.MarksOf(meta).Claim().Policy, l.Selection.Policy.Key()
	switch l.Set {
	case Policies:
		if !l.Selection.Policy.IsZero() && key != wanted {
			return Summary{}, false
		}
		if api.IsOverride(key.Kind) {
			return overridePolicySummary(l.Core, key), true
		}
		return l.policy(key), true
	case PassedOver:
		if holder == wanted || !l.isOffered(meta) {
			return Summary{}, false
		}
		return l.passedOver(key)
	case WaitingTemplates:
		if !l.Index.Waiting(key) {
			return Summary{}, false
		}
		l.verdicts++
		v := l.Decide(key)
		s := summaryOf(l.Core, v)
		return s, s.State != Skipped && s.State != Bound && !Everywhere(v)
	case Clusters:
		if l.Cluster != "" && l.Cluster != key.Name {
			return Summary{}, false
		}
		s := clusterSummary(l.Core, key)
		l.visits += (s.Member.Bindings + s.Member.Copies) / keysPerVisit
		return s, true
	case Templates, Bindings, Work:
	}
	switch {
	case !l.Selection.Policy.IsZero() && holder != wanted:
		return Summary{}, false
	case l.Set == Bindings:
		return l.binding(key)
	}
	return l.verdict(key), true
}

func (l *lister) verdict(key object.Key) Summary {
	l.verdicts++
	return summaryOf(l.Core, l.Decide(key))
}

// summaryOf summarizes a verdict.
func summaryOf(c *core.Core, v *core.Verdict) Summary {
	s := stateOf(c, v)
	s.Health = healthOf(c, v, s)
	return s
}

// stateOf also reports Failing if the hub rejected the last write, or if a Lua rule fails on the object's status.
func stateOf(c *core.Core, v *core.Verdict) Summary {
	s := Summary{State: StateOf(v.State), Reason: v.Reason, Policy: NameOf(v.Policy), Binding: NameOf(v.Binding)}
	failure := c.Index.Failure(v.Key)
	if trouble := c.Index.Trouble(v.Key); failure == nil && trouble.GetFailing() && !v.State.Failing() {
		// Only the matcher knows for how long a write has met errors such as a 429.
		if d, _ := core.Diff(v); d != nil {
			s.State, s.Reason = Failing, v.Reason+"; "+trouble.GetMessage()
			return s
		}
	}
	if v.State.Failing() || failure == nil && (v.Delivery == nil || !c.Scripted(v.Key.Kind)) {
		return s
	}
	d, _ := core.Diff(v)
	var err error
	if d == nil {
		d, err = c.Status(v)
	}
	switch {
	case err != nil:
		s.State, s.Reason = Failing, err.Error()
	case d != nil && failure != nil:
		s.State, s.Reason = Failing, v.Reason+"; the last attempt failed: "+failure.GetError()
	}
	return s
}

// isOffered reports whether a selector of the wanted policy matches a template, even one that the policy leaves out.
// That does not go for the hub's own objects, of which a wildcard would list hundreds.
func (l *lister) isOffered(template *object.Meta) bool {
	p := l.Core.Policy(l.Selection.Policy.Key())
	if l.LeftOut(p, template) != "" {
		return !l.BelongsToHub(template)
	}
	return p.Match(template, l.Resource(template.Key().Kind).GetVersions()) != selector.Mismatch
}

func (l *lister) passedOver(key object.Key) (Summary, bool) {
	l.verdicts++
	v, wanted := l.Explain(key), l.Selection.Policy.Key()
	s := summaryOf(l.Core, v)
	for _, rival := range v.Rivals {
		if rival.Policy == wanted && !s.Policy.IsZero() {
			s.Reason = fmt.Sprintf("lost to %v: %s", s.Policy, rival.Lost)
		}
	}
	if why := l.LeftOut(l.Core.Policy(wanted), l.Index.Record(key).GetMeta()); why != "" {
		s.Reason = why
	}
	if v.Policy == wanted {
		s.Reason = "its claim is decided and not yet written; " + s.Reason
	}
	return s, true
}

func (l *lister) binding(key object.Key) (Summary, bool) {
	b, err := l.Binding(key)
	if err != nil {
		return Summary{State: Failing, Reason: err.Error()}, l.Kind.IsZero() && l.Partition.Owns(key)
	}
	if !l.wantsKind(b.Template().Kind) || !l.Partition.Owns(b.Template()) {
		return Summary{}, false
	}
	s := l.verdict(b.Template())
	s.Policy, s.Binding, s.Template = NameOf(b.Metadata.Claim().Policy), Name{}, NameOf(b.Template())
	s.Replicas, s.Clusters = b.Spec.Replicas, clustersOf(b)
	return s, true
}

// Counting reads keys alone, so it is cheaper than a visit.
const keysPerVisit = 16

func (l *lister) policy(key object.Key) Summary {
	s := policySummary(l.Core, key)
	l.verdicts++
	l.visits += *s.Holds / keysPerVisit
	return s
}

// policySummary is for a propagation policy that exists.
func policySummary(c *core.Core, key object.Key) Summary {
	s := summaryOf(c, c.Decide(key))
	s.Priority, s.Flaws = new(c.Policy(key).Spec.Priority), Flaws(c, key)
	s.Holds = new(c.Index.Count(index.Claims(key), math.MaxInt))
	return s
}

func overridePolicySummary(c *core.Core, key object.Key) Summary {
	s := Summary{State: Skipped, Reason: "Swell applies overrides only with --deliver"}
	if c.Delivers() {
		s = overrideSummary(c, key)
	}
	if c.Index.Has(key) {
		s.Flaws = Flaws(c, key)
	}
	s.Health = ownHealth(key, s)
	return s
}

// clustersOf returns where a binding is scheduled, or where the workloads that need it are.
func clustersOf(b *api.Binding) []string {
	var names []string
	add := func(clusters []byte) {
		for _, name := range gjson.GetBytes(clusters, "#.name").Array() {
			names = append(names, name.String())
		}
	}
	add(b.Spec.Clusters)
	for _, r := range b.Spec.RequiredBy {
		add(r.Clusters)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
