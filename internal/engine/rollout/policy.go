package rollout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/selector"
)

// A Policy is a RolloutPolicy or a ClusterRolloutPolicy. It is shared between decisions, and must not be changed.
type Policy struct {
	Meta *object.Meta
	Spec api.RolloutPolicySpec
	selector.Set
	// Fault is why it cannot work. What it selects is then held as it is.
	Fault error
}

// ParsePolicy reads a logged policy. It always returns one; see Fault.
func ParsePolicy(meta *object.Meta, body []byte) *Policy {
	p, spec := &Policy{Meta: meta}, []byte(gjson.GetBytes(body, "spec").Raw)
	var unknown *json.SemanticError
	switch err := json.Unmarshal(spec, &p.Spec, json.RejectUnknownMembers(true)); {
	case errors.Is(err, json.ErrUnknownName) && errors.As(err, &unknown):
		p.Fault = fmt.Errorf("it has the unknown field /spec%s", unknown.JSONPointer)
	case err != nil:
		p.Fault = fmt.Errorf("its spec cannot be read: %w", err)
	}
	if p.Fault != nil {
		// A selector that lacks a misspelt field selects more, and never less.
		p.Spec = api.RolloutPolicySpec{Together: gjson.GetBytes(spec, "together").Bool()}
		_ = json.Unmarshal([]byte(gjson.GetBytes(spec, "resourceSelectors").Raw), &p.Spec.ResourceSelectors)
	}
	var err error
	p.Set, err = selector.CompileSet(meta, p.Spec.ResourceSelectors, nil)
	p.Fault = cmp.Or(p.Fault, err, p.check())
	return p
}

// check finds what the schema cannot.
func (p *Policy) check() error {
	if len(p.Terms) < len(p.Spec.ResourceSelectors) {
		return errors.New("one of its resourceSelectors names another namespace")
	}
	for i, s := range p.Spec.Stages {
		if s.Clusters == nil && i < len(p.Spec.Stages)-1 {
			return fmt.Errorf("its stage %s has no clusters, so it takes all members from the stages after it", s.Name)
		}
		if s.MaxUpdating != nil && s.MaxUpdating.String() == "0" {
			return fmt.Errorf("its stage %s has maxUpdating 0, so it would never end", s.Name)
		}
	}
	return nil
}

func (p *Policy) String() string { return api.Title(p.Meta.Key()) }

// Selects reports whether the policy selects a template whose kind is served in these versions.
func (p *Policy) Selects(template *object.Meta, served []string) bool {
	return p.Match(template, append(slices.Clip(served), template.GetRef().GetVersion())) != selector.Mismatch
}

// RolloutName returns that of the rollout of a template that has this binding.
func (p *Policy) RolloutName(binding string) string {
	switch key := p.Meta.Key(); {
	case !p.Spec.Together:
		return binding
	case key.Namespace == "":
		return withSuffix(key.Name, "cluster-together")
	default:
		return withSuffix(key.Name, "together")
	}
}

// StageOf returns the index of a member's stage; -1 if it is in none.
func (p *Policy) StageOf(m *api.Member) int {
	return slices.IndexFunc(p.Spec.Stages, func(s api.Stage) bool { return s.Clusters.Selects(m) })
}

// Deadline returns how long a member may take to become healthy.
func (p *Policy) Deadline() time.Duration { return durationOr(p.Spec.ProgressDeadline, 10*time.Minute) }

func (p *Policy) tolerance() time.Duration {
	return durationOr(p.Spec.UnhealthyTolerance, 30*time.Second)
}

// RollsBack reports whether a failure takes the members back to the stable revision.
func (p *Policy) RollsBack() bool { return p.Spec.OnFailure == "Rollback" }

func durationOr(d *metav1.Duration, fallback time.Duration) time.Duration {
	if d == nil {
		return fallback
	}
	return d.Duration
}

// amount returns a number, or a percentage of some members that is rounded down.
func amount(v *intstr.IntOrString, members, fallback int) int {
	if v == nil {
		return fallback
	}
	n, _ := intstr.GetScaledValueFromIntOrPercent(v, members, false) // The schema rules out one that cannot be read.
	return n
}

// AtOnce returns how many of a stage's members may be updating together.
func AtOnce(s api.Stage, members int) int { return max(amount(s.MaxUpdating, members, members), 1) }
