package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/selector"
)

// A missesQuery carries the template, since a policy in the wrong namespace may be in any partition.
type missesQuery struct {
	Object Name              `json:"object"`
	Exists bool              `json:"exists"`
	Labels map[string]string `json:"labels,omitempty"`
	// Local leaves out the other namespaces.
	Local bool `json:"local,omitzero"`
}

// Misses are the policies that almost select an object, and the objects that the user may have meant.
type Misses struct {
	// Policies come closest first.
	Policies []Miss `json:"policies,omitempty"`
	// Namesakes have the kind and name of an object that does not exist, in other namespaces.
	Namesakes []Name `json:"namesakes,omitempty"`
	// Partial says that there were more policies than one answer may look at.
	Partial bool `json:"partial,omitzero"`
}

// A Miss is a policy that would select a template but for one thing.
type Miss struct {
	Policy Name   `json:"policy"`
	Why    string `json:"why"`
	// Distance is lower the likelier it is that the policy was meant for the template.
	Distance int `json:"distance"`
}

func (m Miss) compare(other Miss) int {
	return cmp.Or(cmp.Compare(m.Distance, other.Distance), m.Policy.Key().Compare(other.Policy.Key()))
}

// remote is the distance from which a policy may well be meant for other objects. At most fewRemote of those are
// worth naming: a namespace with a policy for each application has many.
const remote, fewRemote = 4, 3

// related drops the remote misses from a sorted list, unless they are the only clue to why a template has no policy.
// It keeps the policies that the template has had to do with.
func related(misses []Miss, claimed bool, involved []Name) []Miss {
	near := slices.IndexFunc(misses, func(m Miss) bool { return m.Distance >= remote })
	if near < 0 || near == 0 && !claimed && len(misses) <= fewRemote {
		return misses
	}
	return slices.DeleteFunc(misses, func(m Miss) bool {
		return m.Distance >= remote && !slices.Contains(involved, m.Policy)
	})
}

// selectsAnother reports whether a term has nothing in common with an object's labels: no requirement holds, and none
// is a likely typo of a label that the object has.
func selectsAnother(t selector.Term, have labels.Set) bool {
	requirements, _ := t.Labels.Requirements()
	similar := func(a, b string) bool { return strings.EqualFold(a, b) || alike(a, b) }
	for _, r := range requirements {
		positive := !r.Matches(labels.Set{})
		for key, value := range have {
			sameValue := slices.ContainsFunc(r.ValuesUnsorted(), func(v string) bool { return similar(v, value) })
			if similar(key, r.Key()) && (sameValue || !positive || r.Operator() == selection.Exists) {
				return false
			}
		}
	}
	return true
}

// No index finds what does not match, so near misses need a scan. It stops after this many policies in each range.
const maxPolicies = 512

const maxMisses = 16

func misses(c *core.Core, q *missesQuery) *Misses {
	m, key := &Misses{}, q.Object.Key()
	if !q.Exists {
		if !q.Local {
			m.Namesakes = namesakes(c, key)
		}
		return m
	}
	if !c.Partition.Kinds.Has(key.Kind) {
		return m // The shard's partition for that kind has the same policies.
	}
	var ranges []index.Range
	if !q.Local {
		ranges = append(ranges, index.Objects(api.PropagationPolicy, ""))
	}
	if c.Partition.Owns(key) {
		ranges = append(ranges, index.Objects(api.ClusterPropagationPolicy, ""))
	}
	if c.Partition.Owns(key) && key.Namespace != "" {
		ranges = append(ranges, index.Objects(api.PropagationPolicy, key.Namespace))
	}
	seen := map[object.Key]bool{}
	for _, r := range ranges {
		visits := 0
		for policy := range c.Index.Walk(r, "") {
			visits++
			if visits > maxPolicies {
				m.Partial = true
				break
			}
			if !seen[policy] {
				seen[policy] = true
				m.Policies = append(m.Policies, q.missedBy(c, policy)...)
			}
		}
	}
	slices.SortFunc(m.Policies, Miss.compare)
	m.Policies = m.Policies[:min(len(m.Policies), maxMisses)]
	return m
}

func namesakes(c *core.Core, key object.Key) []Name {
	var names []Name
	search := index.Search{Kind: key.Kind, Anchors: selector.Term{Name: key.Name}.Anchors()}
	for other := range c.Index.Find(search, index.Bookmark{}) {
		if other.Name == key.Name && c.Partition.Owns(other) {
			names = append(names, NameOf(other))
			if len(names) == maxMisses {
				break
			}
		}
	}
	return names
}

// missedBy returns the policy's nearest miss, if it has one and does not contend for the template.
func (q *missesQuery) missedBy(c *core.Core, policy object.Key) []Miss {
	// Most policies are no near miss. Parsing only their selectors keeps them out of the core's policy cache.
	var selectors []api.ResourceSelector
	if json.Unmarshal([]byte(gjson.GetBytes(c.Index.Body(policy), "spec.resourceSelectors").Raw), &selectors) != nil {
		return nil
	}
	var near []Miss
	for _, s := range selectors {
		faults, distance := q.faults(c, policy.Namespace, s)
		switch len(faults) {
		case 0:
			return q.declinedBy(c, c.Policy(policy))
		case 1:
			near = append(near, Miss{NameOf(policy), faults[0], distance})
		}
	}
	slices.SortStableFunc(near, Miss.compare)
	// A policy for a whole kind that is in use in another namespace was not put there by mistake.
	elsewhere := policy.Namespace != "" && policy.Namespace != q.Object.Key().Namespace
	if len(near) > 0 && near[0].Distance >= remote && elsewhere && c.Index.Count(index.Claims(policy), 1) > 0 {
		return nil
	}
	return near[:min(len(near), 1)]
}

// declinedBy says why a policy does not contend for the template, though one of its selectors matches.
// Such a policy is in the template's own partition.
func (q *missesQuery) declinedBy(c *core.Core, p *selector.Policy) []Miss {
	switch template := c.Index.Record(q.Object.Key()).GetMeta(); {
	case p.Fault != nil:
		return []Miss{{Policy: NameOf(p.Key()), Why: "it claims nothing, as " + p.Fault.Error()}}
	case p.Meta.GetDeleting():
		return []Miss{{Policy: NameOf(p.Key()), Why: "it is being deleted"}}
	case template != nil:
		if why := c.LeftOut(p, template); why != "" {
			return []Miss{{Policy: NameOf(p.Key()), Why: why}}
		}
	}
	return nil
}

// farOff is the result for a selector that cannot have been meant for the template. Only one fault is a near miss.
var farOff = []string{"", ""}

// faults says in which ways a selector of a policy in namespace home fails to select the template.
func (q *missesQuery) faults(c *core.Core, home string, s api.ResourceSelector) (faults []string, distance int) {
	key, r := q.Object.Key(), c.Resource(q.Object.Key().Kind)
	spellings := []string{key.Kind.Kind, r.GetRef().GetResource(), selector.Any}
	if !slices.ContainsFunc(spellings, func(kind string) bool { return strings.EqualFold(s.Kind, kind) }) {
		return farOff, 0
	}
	t, err := selector.Compile(s)
	if err != nil {
		return []string{"its selector is invalid: " + err.Error()}, 1
	}
	if t.AnyKind() && !t.Covers(key.Kind) {
		return farOff, 0
	}
	if t.HasWildcard() && !c.Delivers() {
		faults = append(faults, needsDelivery)
	}
	if !t.Covers(key.Kind) || !t.Accepts(r.GetVersions()) {
		faults = append(faults, fmt.Sprintf("it selects %s %s, and this is %s %s",
			s.APIVersion, s.Kind, r.GetRef().APIVersion(), key.Kind.Kind))
	}
	if why := wrongNamespace(key.Namespace, home, t); why != "" {
		faults = append(faults, why)
		// Many namespaces have a policy for a whole kind, and few of them are meant for this one.
		distance = 1
		if t.Name == "" && t.Labels == nil && t.Namespace != key.Namespace {
			distance = remote
		}
	}
	if t.Name != "" && t.Name != key.Name {
		if !alike(t.Name, key.Name) {
			return farOff, 0
		}
		faults, distance = append(faults, "it selects the name "+t.Name), 3
	}
	if failed, of := failedRequirements(t, q.Labels); len(failed) > 0 {
		faults, distance = append(faults, strings.Join(failed, "; ")), len(failed)
		if len(failed) == of {
			distance++
		}
		if selectsAnother(t, q.Labels) {
			distance += remote
		}
	}
	return faults, distance
}

func wrongNamespace(namespace, home string, t selector.Term) string {
	switch {
	case home != "" && namespace == "":
		return "a PropagationPolicy cannot select a cluster-scoped object"
	case home != "" && home != namespace:
		return fmt.Sprintf("it is in namespace %s, and a PropagationPolicy reaches only its own", home)
	case !t.Reaches(namespace):
		return "it selects namespace " + t.Namespace + t.Pattern
	}
	return ""
}

func failedRequirements(t selector.Term, have labels.Set) (failed []string, of int) {
	if t.Labels == nil {
		return nil, 0
	}
	requirements, _ := t.Labels.Requirements()
	for _, r := range requirements {
		switch value, ok := have[r.Key()]; {
		case r.Matches(have):
		case ok:
			failed = append(failed, fmt.Sprintf("it requires %s, and the label is %s=%s", r.String(), r.Key(), value))
		default:
			failed = append(failed, fmt.Sprintf("it requires %s, and there is no label %s", r.String(), r.Key()))
		}
	}
	return failed, len(requirements)
}

// alike reports whether two names differ only by a likely typo: a run of up to two
// characters, which are not just digits, since web-1 and web-2 are meant to differ.
func alike(a, b string) bool {
	shorter := min(len(a), len(b))
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	differing := max(len(a), len(b))
	return differing <= 2 && differing < shorter && strings.Trim(a+b, "-0123456789") != ""
}
