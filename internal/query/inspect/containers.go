package inspect

import (
	"strings"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/render"
)

// LeftContainers are those that a policy's image rule does not reach, since it lacks swell.io/all-containers.
type LeftContainers struct {
	Containers     []string `json:"containers,omitempty"`
	InitContainers []string `json:"initContainers,omitempty"`
	// Uncertain says that the log lacks the policy's overriders, so that it may have no image rule.
	Uncertain bool `json:"uncertain,omitzero"`
}

// String is empty for nil.
func (l *LeftContainers) String() string {
	if l == nil {
		return ""
	}
	var names []string
	for _, name := range l.InitContainers {
		names = append(names, "init container "+name)
	}
	for _, name := range l.Containers {
		names = append(names, "container "+name)
	}
	rule := "its image rule needs"
	if l.Uncertain {
		rule = "if it has an image rule, which the log does not show, that needs"
	}
	return strings.Join(names, ", ") + ": " + rule + " the annotation " + render.AllContainersAnnotation + "=true"
}

// addLeftContainers completes the copies, which are the first ones of the verdict.
func (d *Delivery) addLeftContainers(c *core.Core, v *core.Verdict) {
	containers := render.ContainersOf(v.Key.Kind, c.Index.Body(v.Key))
	for i := range d.Copies {
		spec := v.Delivery.Copies[i].RenderSpec
		var policies []*render.Policy
		for _, o := range spec.GetOverrides() {
			policies = append(policies, c.Override(o.GetPolicy().GetRef().Key()))
		}
		for j, left := range containers.Left(spec, policies) {
			d.Copies[i].Overrides[j].Left = (*LeftContainers)(left)
		}
	}
}
