package api

import (
	"cmp"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/swell-io/swell/internal/model/object"
)

// A Policy is a PropagationPolicy or a ClusterPropagationPolicy, with admission's defaults applied.
// It is shared between decisions and must not be changed.
type Policy struct {
	Meta *object.Meta
	Spec PolicySpec
	// Passed goes to bindings as it is, so that a newer Karmada's fields survive.
	Passed Passed
}

// Passed is the part of a policy's spec that Swell hands on without understanding all of it.
type Passed struct {
	Placement  jsontext.Value            `json:"placement"`
	Failover   jsontext.Value            `json:"failover"`
	Suspension map[string]jsontext.Value `json:"suspension"`
}

// ParsePolicy reads a logged policy. With an error it returns one that selects nothing.
func ParsePolicy(meta *object.Meta, body []byte) (*Policy, error) {
	var typed struct {
		Spec PolicySpec `json:"spec"`
	}
	var raw struct {
		Spec Passed `json:"spec"`
	}
	err := cmp.Or(json.Unmarshal(body, &typed), json.Unmarshal(body, &raw))
	p := &Policy{Meta: meta, Spec: typed.Spec, Passed: raw.Spec}
	err = cmp.Or(err, p.applyDefaults())
	if err != nil {
		return &Policy{Meta: meta}, fmt.Errorf("its spec cannot be read: %w", err)
	}
	return p, nil
}

// Key returns the policy's key.
func (p *Policy) Key() object.Key { return p.Meta.Key() }

// Scope returns the policy's scope.
func (p *Policy) Scope() *Scope { return ScopeOf(p.Key().Namespace) }

// String names the policy as "PropagationPolicy shop/web".
func (p *Policy) String() string { return Title(p.Key()) }

// Title names an object whose kind needs no group to be understood.
func Title(key object.Key) string { return key.Kind.Kind + " " + key.Path() }

// Claim returns what the policy writes on its templates. Without Karmada's webhook its ID is its UID.
func (p *Policy) Claim() Claim {
	return Claim{p.Key(), cmp.Or(p.Meta.GetLabels()[p.Scope().PolicyIDLabel], p.Meta.GetUid())}
}

// Lazy reports whether the policy's changes wait for each template's next change.
func (p *Policy) Lazy() bool { return p.Spec.ActivationPreference == "Lazy" }

// Preempts reports whether the policy asks to take templates from weaker ones.
func (p *Policy) Preempts() bool { return p.Spec.Preemption == "Always" }

// Overrides returns the override policies that must exist before the policy acts.
func (p *Policy) Overrides() []object.Key {
	keys := make([]object.Key, len(p.Spec.DependentOverrides))
	for i, name := range p.Spec.DependentOverrides {
		keys[i] = object.Key{Kind: p.Scope().Override, Namespace: p.Key().Namespace, Name: name}
	}
	return keys
}

// PriorityClass returns the class that gives the policy's bindings their schedule priority, if any.
func (p *Policy) PriorityClass() (object.Key, bool) {
	if p.Spec.SchedulePriority == nil {
		return object.Key{}, false
	}
	return object.Key{Kind: PriorityClass, Name: p.Spec.SchedulePriority.PriorityClassName}, true
}
