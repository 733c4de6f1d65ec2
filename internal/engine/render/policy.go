package render

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/selector"
)

// The annotations of an override policy. Each is "true" or "false".
const (
	// AllContainersAnnotation has its overriders reach init containers, and those of every kind with a pod template.
	AllContainersAnnotation = "swell.io/all-containers"
	// VariablesAnnotation has variables such as ${cluster.name} replaced in its values.
	VariablesAnnotation = "swell.io/variables"
)

// A Policy is an OverridePolicy or a ClusterOverridePolicy. It is shared between decisions and must not be changed.
type Policy struct {
	Meta *object.Meta
	selector.Set
	// All is set if it has no selectors, and so selects everything in its scope.
	All bool
	// MayTargetSecret is set if it may reach a Secret. The log then lacks its overriders, and only a courier can
	// apply it.
	MayTargetSecret bool
	// AllContainers and HasVariables are set by the two annotations, which are not part of the policy's digest.
	AllContainers, HasVariables bool
	// Fault is why it is invalid. Rendering then fails for every copy that it selects.
	Fault error

	rules []api.OverrideRule
	// placeholders has, for each rule, the variables that its values name. It is nil without HasVariables.
	placeholders []map[string]bool
	// redacted is set if the policy was read from the log without its overriders.
	redacted bool
}

// ParsePolicy reads a logged policy, or a whole one from the hub. It always returns one; see Fault.
func ParsePolicy(meta *object.Meta, body []byte) *Policy {
	p := &Policy{Meta: meta}
	// An override's value may be written into a string, where the order of its keys shows.
	raw, err := canonical([]byte(cmp.Or(gjson.GetBytes(body, "spec").Raw, "{}")))
	var spec api.OverrideSpec
	if err != nil || json.Unmarshal(raw, &spec, lenient) != nil {
		p.Fault, spec = errors.New("its spec cannot be read"), api.OverrideSpec{}
		selectors := gjson.GetBytes(raw, "resourceSelectors").Raw
		if json.Unmarshal([]byte(selectors), &spec.ResourceSelectors, lenient) != nil {
			return p
		}
	}
	p.rules = spec.OverrideRules
	if len(p.rules) == 0 {
		p.rules = []api.OverrideRule{{TargetCluster: spec.TargetCluster, Overriders: spec.Overriders}}
	}
	p.All, p.MayTargetSecret = len(spec.ResourceSelectors) == 0, object.MayTargetSecret(raw)
	// The log's body has no resourceVersion and no overriders.
	unlogged := gjson.GetManyBytes(body,
		"metadata.resourceVersion", "spec.overriders", "spec.overrideRules.0.overriders")
	p.redacted = p.MayTargetSecret && !slices.ContainsFunc(unlogged, gjson.Result.Exists)
	p.readAnnotations(body)

	p.Set, err = selector.CompileSet(meta, spec.ResourceSelectors, spec.ExcludedResources)
	p.Fault = cmp.Or(p.Fault, err)
	return p
}

func (p *Policy) readAnnotations(body []byte) {
	annotations := gjson.GetBytes(body, "metadata.annotations")
	isSet := func(name string) bool {
		value := annotations.Get(gjson.Escape(name))
		if value.Exists() && value.Str != "true" && value.Str != "false" && p.Fault == nil {
			p.Fault = fmt.Errorf(`its annotation %s is neither "true" nor "false"`, name)
		}
		return value.Str == "true"
	}
	p.AllContainers, p.HasVariables = isSet(AllContainersAnnotation), isSet(VariablesAnnotation)
	if p.HasVariables {
		for _, rule := range p.rules {
			p.placeholders = append(p.placeholders, placeholdersOf(rule.Overriders))
		}
	}
}

// String gives the policy as "OverridePolicy shop/images".
func (p *Policy) String() string { return p.Meta.Key().Kind.Kind + " " + p.Meta.Key().Path() }

func (p *Policy) usable() error {
	if p.Fault == nil && p.redacted {
		return errors.New("it may reach a Secret, so its overriders are not in the log")
	}
	return p.Fault
}

// Rules returns the indexes of the rules that select a member.
func (p *Policy) Rules(m *api.Member) []uint32 {
	var selected []uint32
	for i := range p.rules {
		if p.rules[i].TargetCluster.Miss(m) == "" {
			selected = append(selected, uint32(i))
		}
	}
	return selected
}

// Order returns the candidates that select a template, in the order in which they apply: cluster policies before
// namespaced ones, then by how exactly they select it, then by name. So the most specific one wins.
// A selector counts if it names the template's version or another in which its kind is served.
func Order(template *object.Meta, candidates []*Policy, served ...string) []*Policy {
	var ordered []*Policy
	closeness := map[*Policy]selector.Closeness{}
	for _, p := range candidates {
		if c := p.match(template, served); c != selector.Mismatch && closeness[p] == selector.Mismatch {
			ordered, closeness[p] = append(ordered, p), c
		}
	}
	slices.SortFunc(ordered, func(a, b *Policy) int {
		x, y := a.Meta.Key(), b.Meta.Key()
		return cmp.Or(cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(closeness[a], closeness[b]),
			cmp.Compare(x.Name, y.Name))
	})
	return ordered
}

func (p *Policy) match(template *object.Meta, served []string) selector.Closeness {
	if home := p.Meta.Key().Namespace; home != "" && home != template.Key().Namespace {
		return selector.Mismatch
	}
	if p.All && p.ExcludedBy(template) == "" {
		return selector.ByKind
	}
	return p.Match(template, append(slices.Clip(served), template.GetRef().GetVersion()))
}
