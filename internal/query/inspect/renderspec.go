package inspect

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/swell-io/swell/internal/model/event"
)

// A RenderSpec says how a copy differs from its template.
type RenderSpec struct {
	// Replicas and Completions are the member's share, where the template's own numbers do not stand.
	Replicas    *int32 `json:"replicas,omitzero"`
	Completions *int32 `json:"completions,omitzero"`
	// Overrides are in the order in which they are applied.
	Overrides []Override `json:"overrides,omitempty"`
}

// An Override is the rules of one override policy that aim at a copy, counted from 1 as in errors.
type Override struct {
	Policy Name     `json:"policy"`
	Rules  []uint32 `json:"rules"`
}

// RenderSpecOf takes nil for a copy that is like its template.
func RenderSpecOf(r *event.RenderSpec) RenderSpec {
	if r == nil {
		return RenderSpec{}
	}
	spec := RenderSpec{Replicas: r.Replicas, Completions: r.Completions}
	for _, o := range r.GetOverrides() {
		override := Override{Policy: NameOf(o.GetPolicy().GetRef().Key())}
		for _, n := range o.GetRules() {
			override.Rules = append(override.Rules, n+1)
		}
		spec.Overrides = append(spec.Overrides, override)
	}
	return spec
}

func (r RenderSpec) String() string {
	var parts []string
	if r.Replicas != nil {
		parts = append(parts, fmt.Sprintf("replicas %d", *r.Replicas))
	}
	if r.Completions != nil {
		parts = append(parts, fmt.Sprintf("completions %d", *r.Completions))
	}
	for _, o := range r.Overrides {
		parts = append(parts, o.String())
	}
	return strings.Join(parts, "; ")
}

func (o Override) String() string {
	rules := make([]string, len(o.Rules))
	for i, n := range o.Rules {
		rules[i] = strconv.Itoa(int(n))
	}
	return fmt.Sprintf("%v, rule %s", o.Policy, strings.Join(rules, " and "))
}
