package plan

import (
	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/rollout"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/query/inspect"
)

// A Rollout is the way that an edit would take through the members.
type Rollout struct {
	Policy inspect.Name `json:"policy"`
	Stages []Stage      `json:"stages"`
	// OnFailure is Halt or Rollback.
	OnFailure string `json:"onFailure"`
}

// A Stage is one step of that.
type Stage struct {
	Name string `json:"name"`
	// Clusters are those of its members that would have the template. Without any, the stage is passed at once.
	Clusters []string `json:"clusters"`
	// AtOnce is how many of them may be updating together.
	AtOnce int    `json:"atOnce"`
	Soak   string `json:"soak,omitzero"`
	Manual bool   `json:"manual,omitzero"`
}

// stagesOf returns nil unless the plan gives a template a new revision.
func (h *Hub) stagesOf(c *core.Core, v *core.Verdict) *Rollout {
	p := v.Staging.Policy
	if p == nil || v.Delivery == nil {
		return nil
	}
	r := &Rollout{Policy: inspect.NameOf(p.Meta.Key()), Stages: make([]Stage, len(p.Spec.Stages)), OnFailure: "Halt"}
	if p.RollsBack() {
		r.OnFailure = "Rollback"
	}
	for _, m := range c.Members() {
		switch one, i := v.Delivery.Copy(m.Name), p.StageOf(m); {
		case one == nil || one.Destination == nil:
		case i < 0:
			h.warn("%s is in no stage of %v, so no member would get the edit of %s", m.Name, p, api.Title(v.Key))
		default:
			r.Stages[i].Clusters = append(r.Stages[i].Clusters, m.Name)
		}
	}
	for i, spec := range p.Spec.Stages {
		s := &r.Stages[i]
		s.Name, s.Manual = spec.Name, spec.Approval == "Manual"
		s.AtOnce = min(rollout.AtOnce(spec, len(s.Clusters)), len(s.Clusters))
		if spec.Soak != nil {
			s.Soak = spec.Soak.Duration.String()
		}
	}
	return r
}
