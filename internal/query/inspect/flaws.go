package inspect

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/selector"
)

// Flaws names each of a policy's selectors that can never match, and says why.
func Flaws(c *core.Core, p *selector.Policy) []string {
	var flaws []string
	for i, s := range p.Spec.ResourceSelectors {
		// One that does not compile is the policy's Fault.
		if t, err := selector.Compile(s); err == nil {
			if why := flaw(c, p.Key().Namespace, t); why != "" {
				flaws = append(flaws, fmt.Sprintf("resourceSelectors[%d] can never match: %s", i, why))
			}
		}
	}
	return flaws
}

func flaw(c *core.Core, home string, t selector.Term) string {
	switch r := c.Resource(t.Kind); {
	case !r.Served() && !c.Known(t.Kind):
		return "" // Its group's discovery failed, so it may well be served.
	case !r.Served():
		return "the hub does not serve " + t.Kind.String() + didYouMean(c, t)
	case !slices.Contains(r.GetVersions(), t.Version):
		return fmt.Sprintf("the hub serves %v in %s, not in %s",
			t.Kind, strings.Join(r.GetVersions(), " and "), t.Version)
	case r.GetSkipped() || !api.IsTemplate(t.Kind):
		return t.Kind.String() + " is never propagated"
	case !r.GetNamespaced() && home != "":
		return t.Kind.Kind + " is cluster-scoped, which takes a ClusterPropagationPolicy"
	case !r.GetNamespaced() && t.Namespace != "":
		return t.Kind.Kind + " is cluster-scoped, and the selector names a namespace"
	case home != "" && t.Namespace != home:
		return fmt.Sprintf("it names namespace %s, and a PropagationPolicy reaches only its own", t.Namespace)
	}
	if label := contradiction(t); label != "" {
		return "its requirements of label " + label + " contradict each other"
	}
	return ""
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
