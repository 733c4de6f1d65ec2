package inspect

import (
	"fmt"
	"maps"
	"slices"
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
	// Variables are the member's values for those that the overrides name, or may name.
	Variables map[string]string `json:"variables,omitempty"`
}

// An Override is the rules of one override policy that aim at a copy, counted from 1 as in errors.
type Override struct {
	Policy Name     `json:"policy"`
	Rules  []uint32 `json:"rules"`
	// Left is nil unless an image rule of the policy leaves some containers. Only an Explanation has it.
	Left *LeftContainers `json:"leftContainers,omitzero"`
}

// RenderSpecOf takes nil for a copy that is like its template.
func RenderSpecOf(r *event.RenderSpec) RenderSpec {
	if r == nil {
		return RenderSpec{}
	}
	spec := RenderSpec{Replicas: r.Replicas, Completions: r.Completions, Variables: r.GetVariables()}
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

// VariableList gives the variables as "cluster.name=east, cluster.region=eu".
func (r RenderSpec) VariableList() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(r.Variables)) {
		pairs = append(pairs, name+"="+r.Variables[name])
	}
	return strings.Join(pairs, ", ")
}
