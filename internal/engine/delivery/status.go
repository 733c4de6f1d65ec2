package delivery

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/swell-io/swell/internal/engine/status"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/fleet"
)

// Statuses returns the writes that give the binding and the template the status that they should have.
// With an error, which is that of a Lua rule, it still returns what can be written.
func (r *Result) Statuses() (writes []*event.Write, problem error) {
	if r == nil {
		return nil, nil
	}
	template, binding := r.in.Template, r.in.Bindings.Current
	if binding == nil && !r.unbound || template.Presence != Present || template.Meta.GetDeleting() || r.resyncing() {
		return nil, nil
	}
	var entries []api.ClusterStatus
	current := true
	for _, c := range r.Copies {
		if c.Destination == nil {
			continue
		}
		observed := r.observe(c)
		entry, err := status.Entry(r.in.Key.Kind, observed, template.Meta.GetGeneration(), r.rules())
		if err != nil && problem == nil {
			problem = fmt.Errorf("in %s: %w", c.Cluster, err)
		}
		entries, current = append(entries, entry), current && observed.Current
	}

	write := func(target *event.Assumption, body []byte, err error) {
		problem = cmp.Or(problem, err)
		if err == nil && body != nil {
			writes = append(writes, &event.Write{Verb: event.Write_VERB_STATUS, Target: target, Body: body})
		}
	}
	if binding != nil {
		body, err := status.Binding(binding, r.placed(), entries, current)
		write(event.Assume(binding.Meta), body, err)
	}
	if len(template.Body) > 0 {
		body, err := status.Sum(template.Meta, template.Body, entries, r.rules())
		write(template.Subject, body, err)
	}
	return writes, problem
}

// resyncing reports whether a destination's copies are about to be known.
// To say "unknown" meanwhile would rewrite every status twice.
func (r *Result) resyncing() bool {
	for _, c := range r.Copies {
		phase := c.Member.GetPhase()
		if c.Destination != nil && (phase == fleet.Member_PHASE_UNSPECIFIED || phase == fleet.Member_PHASE_RESYNCING) {
			return true
		}
	}
	return false
}

func (r *Result) placed() *status.Placed {
	p := r.Placement
	if p == nil {
		return nil
	}
	return &status.Placed{Scheduled: p.Scheduled, Reason: p.Reason, Message: p.Message, Affinity: p.Affinity}
}

func (r *Result) rules() status.Rules {
	return status.Rules{Reflect: r.in.Rules.Reflect, Aggregate: r.in.Rules.Aggregate, Health: r.in.Rules.Health}
}

// Health returns a copy's health as its binding's status gives it; "" if the copy does not belong in the member.
func (r *Result) Health(c *Copy) string {
	if r.in.Template.Presence != Present || c.Destination == nil {
		return ""
	}
	// A rule's failure gives Unknown.
	entry, _ := status.Entry(r.in.Key.Kind, r.observe(c), r.in.Template.Meta.GetGeneration(), r.rules())
	return entry.Health
}

func (r *Result) observe(c *Copy) status.Copy {
	o := status.Copy{Cluster: c.Cluster, Object: r.in.Template.Body}
	// A rule compares the status with the member's share, and not with the total.
	if r.in.Rules.Reflect != nil || r.in.Rules.Health != nil {
		if body := c.Body(); body != nil {
			o.Object = body
		}
	}
	replaced := (c.replaced || r.in.Key.Kind == api.Job) && c.Observed.GetTemplateUid() != r.in.Template.Meta.GetUid()
	if c.Observed.Live() && !replaced {
		o.Applied, o.Current = c.State != Failed, c.State == Applied
		o.Generation, o.Replicas, o.Status = c.Observed.GetGeneration(), c.Observed.Replicas, c.Observed.GetStatus()
	}
	if c.jobStatus != nil {
		o.Applied, o.Current, o.Status = true, true, c.jobStatus
	}
	if !o.Applied {
		const longest = 512 // A binding has a line for each of many members.
		o.Message = strings.ToValidUTF8(c.Reason[:min(len(c.Reason), longest)], "")
	}
	return o
}
