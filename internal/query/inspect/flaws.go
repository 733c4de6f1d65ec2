package inspect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/selector"
)

// Flaws says what in a propagation policy or an override policy can have no effect: selectors and exclusions that can
// never match, and names of clusters that have not joined.
func Flaws(c *core.Core, policy object.Key) []string {
	spec := gjson.GetBytes(c.Index.Body(policy), "spec")
	return slices.Concat(selectorFlaws(c, policy, spec), exclusionFlaws(c, policy, spec), clusterFlaws(c, spec))
}

func selectorFlaws(c *core.Core, policy object.Key, spec gjson.Result) (flaws []string) {
	if policy.Namespace != "" && c.SkipsNamespace(policy.Namespace) {
		return []string{"it selects nothing, as " + skipped(policy.Namespace)}
	}
	// Selectors that cannot be read or compiled are the policy's Fault.
	var selectors []api.ResourceSelector
	if json.Unmarshal([]byte(spec.Get("resourceSelectors").Raw), &selectors) != nil {
		return nil
	}
	for i, s := range selectors {
		if t, err := selector.Compile(s); err == nil {
			if why := flaw(c, policy, t); why != "" {
				flaws = append(flaws, fmt.Sprintf("resourceSelectors[%d] can never match: %s", i, why))
			}
		}
	}
	return flaws
}

func exclusionFlaws(c *core.Core, policy object.Key, spec gjson.Result) (flaws []string) {
	// Exclusions that cannot be read or compiled are the policy's Fault.
	var excluded []api.ExcludedResource
	_ = json.Unmarshal([]byte(spec.Get("excludedResources").Raw), &excluded)
	set, _ := selector.CompileSet(c.Index.Record(policy).GetMeta(), nil, excluded)
	for _, e := range set.Exclusions {
		if _, why := servedKinds(c, e.Term); why != "" {
			flaws = append(flaws, e.Source+" can never match: "+why)
		}
	}
	return flaws
}

// needsDelivery is why a wildcard selects nothing.
const needsDelivery = "wildcards and namespace patterns work only with --deliver"

func flaw(c *core.Core, policy object.Key, t selector.Term) string {
	switch {
	case t.HasWildcard() && !c.Delivers():
		return needsDelivery
	case t.HasPartialWildcard():
		return "a wildcard must be a whole group, version or kind"
	case strings.Contains(t.Name, selector.Any) && t.Kind.Group != rbacv1.GroupName, t.Name == selector.Any:
		return "a selector's name is no pattern: leave it out, or select by labels"
	}
	if why := kindFlaw(c, policy, t); why != "" {
		return why
	}
	if why := namespaceFlaw(c, policy, t); why != "" {
		return why
	}
	if label := contradiction(t); label != "" {
		return "its requirements of label " + label + " contradict each other"
	}
	return ""
}

// servedKinds returns the hub's kinds that a term covers. If it is known that there is none, why says so.
func servedKinds(c *core.Core, t selector.Term) (kinds []*event.Resource, why string) {
	for _, r := range c.Catalog().GetResources() {
		if r.Served() && t.Covers(r.Kind()) {
			kinds = append(kinds, r)
		}
	}
	undiscovered := !c.Known(t.Kind) || t.Kind.Group == selector.Any && len(c.Catalog().GetFailedGroups()) > 0
	switch {
	case kinds != nil || undiscovered:
		return kinds, ""
	case t.AnyKind():
		return nil, "the hub does not serve the API group " + t.Kind.Group
	}
	return nil, "the hub does not serve " + kindName(t) + didYouMean(c, t)
}

// kindName names what a term covers, for a message.
func kindName(t selector.Term) string {
	switch {
	case t.AnyKind():
		return "each kind of " + schema.GroupVersion{Group: t.Kind.Group, Version: t.Version}.String()
	case t.SpansKinds():
		return t.Kind.Kind
	}
	return t.Kind.String()
}

// kindFlaw says why no kind that a term covers can have a template for it.
func kindFlaw(c *core.Core, policy object.Key, t selector.Term) string {
	kinds, why := servedKinds(c, t)
	if kinds == nil {
		return why
	}
	served := kinds[0].GetVersions()
	remains := func(keep func(*event.Resource) bool) bool {
		kinds = slices.DeleteFunc(kinds, func(r *event.Resource) bool { return !keep(r) })
		return len(kinds) > 0
	}
	inVersion := remains(func(r *event.Resource) bool { return t.Accepts(r.GetVersions()) })
	propagated := remains(func(r *event.Resource) bool { return !r.GetSkipped() && api.IsTemplate(r.Kind()) })
	namespaced := remains((*event.Resource).GetNamespaced)
	short := t.Kind.Kind
	if t.AnyKind() {
		short = kindName(t)
	}
	switch {
	case !inVersion && t.AnyKind():
		return "the hub serves none of its kinds in " + t.Version
	case !inVersion:
		return fmt.Sprintf("the hub serves %s in %s, not in %s", kindName(t), strings.Join(served, " and "), t.Version)
	case !propagated:
		return kindName(t) + " is never propagated"
	case !namespaced && policy.Namespace != "":
		return short + " is cluster-scoped, which takes a Cluster" + policy.Kind.Kind
	case !namespaced && t.Namespace+t.Pattern != "":
		return short + " is cluster-scoped, and the selector names a namespace"
	}
	return ""
}

func namespaceFlaw(c *core.Core, policy object.Key, t selector.Term) string {
	switch home := policy.Namespace; {
	case !selector.ValidPattern(t.Pattern):
		return "its namespace pattern " + t.Pattern + " is malformed"
	case home != "" && !t.Reaches(home):
		return fmt.Sprintf("it names namespace %s, and %s reaches only its own", t.Namespace+t.Pattern, aPolicy(policy))
	case home != "":
		return ""
	case t.Namespace != "" && c.SkipsNamespace(t.Namespace):
		return skipped(t.Namespace)
	case t.Pattern != "" && allSkipped(c, t.Pattern):
		return "the namespaces " + t.Pattern + " are skipped (--skipped-propagating-namespaces)"
	}
	return ""
}

func aPolicy(policy object.Key) string {
	if policy.Kind == api.OverridePolicy {
		return "an " + policy.Kind.Kind
	}
	return "a " + policy.Kind.Kind
}

func skipped(namespace string) string {
	if strings.HasPrefix(namespace, "karmada-") {
		return "namespace " + namespace + " is skipped"
	}
	return "namespace " + namespace + " is skipped (--skipped-propagating-namespaces)"
}

// allSkipped tries two unlike names that a pattern matches. The skipped namespaces are regular expressions, so there
// is no simple way to try all.
func allSkipped(c *core.Core, pattern string) bool {
	return c.SkipsNamespace(strings.NewReplacer("*", "a", "?", "a").Replace(pattern)) &&
		c.SkipsNamespace(strings.NewReplacer("*", "z-9", "?", "9").Replace(pattern))
}

func didYouMean(c *core.Core, t selector.Term) string {
	for _, r := range c.Catalog().GetResources() {
		ref := r.GetRef()
		if r.Served() &&
			(strings.EqualFold(ref.GetKind(), t.Kind.Kind) || strings.EqualFold(ref.GetResource(), t.Kind.Kind)) {
			return fmt.Sprintf(" (it serves kind %s with apiVersion %s)", ref.GetKind(), ref.APIVersion())
		}
	}
	return ""
}

// affinityPaths are where the specs of both kinds of policy choose clusters.
var affinityPaths = []string{
	"placement.clusterAffinity", "placement.clusterAffinities", "placement.clusterAffinities.#.overflowAffinities|@flatten",
	"placement.replicaScheduling.weightPreference.staticWeightList.#.targetCluster", "suspension.dispatchingOnClusters",
	"targetCluster", "overrideRules.#.targetCluster",
}

func clusterFlaws(c *core.Core, spec gjson.Result) []string {
	// Without delivery the hub need not have Cluster objects at all.
	if !c.Known(api.Cluster) || !c.Delivers() && c.Index.Count(index.Objects(api.Cluster, ""), 1) == 0 {
		return nil
	}
	var names []string
	for _, path := range affinityPaths {
		for _, affinity := range spec.Get(path).Array() {
			for _, name := range slices.Concat(affinity.Get("clusterNames").Array(), affinity.Get("exclude").Array()) {
				names = append(names, name.String())
			}
		}
	}
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return c.Index.Has(object.Key{Kind: api.Cluster, Name: name})
	})
	switch len(names) {
	case 0:
		return nil
	case 1:
		return []string{"it names the unknown cluster " + names[0] + ", which has not joined"}
	}
	return []string{"it names the unknown clusters " + strings.Join(first(names), ", ") + ", which have not joined"}
}

// contradiction returns a label that no object can bear, or lack, as the term asks; "" if there is none.
func contradiction(t selector.Term) string {
	for _, a := range t.Anchors() {
		if a.Key == selector.NameKey {
			continue
		}
		requirements, _ := t.Labels.Requirements()
		values := a.Values
		for _, r := range requirements {
			if r.Key() != a.Key {
				continue
			}
			values = slices.DeleteFunc(values, func(v string) bool { return !r.Matches(labels.Set{a.Key: v}) })
			if r.Operator() == selection.DoesNotExist || a.Values != nil && len(values) == 0 {
				return a.Key
			}
		}
	}
	return ""
}
