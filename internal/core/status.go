package core

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/index"
	"github.com/swell-io/swell/internal/status"
)

// Status returns the writes that bring the status of a template and of its binding up to date; nil if
// there are none. It is for a verdict that has just been made and whose Diff is nil.
//
// With an error, which is that of a rule, it still returns what can be written.
func (c *Core) Status(v *Verdict) (*event.Decision, error) {
	d := v.Delivery
	if d == nil || d.binding == nil && !d.unbound || d.template == nil || d.template.GetDeleting() {
		return nil, nil // Nothing to do is no error.
	}
	var entries []api.ClusterStatus
	var problem error
	current := true
	for _, one := range d.Copies {
		if one.Destination == nil {
			continue
		}
		// A survey ends soon, and to say "unknown" meanwhile would rewrite every status twice.
		if phase := one.Member.GetPhase(); phase == index.Member_PHASE_UNSPECIFIED || phase == index.Member_PHASE_SURVEYING {
			return nil, nil
		}
		observed := d.observe(one)
		entry, err := status.Entry(v.Key.Kind, observed, d.template.GetGeneration(), d.rules)
		if err != nil && problem == nil {
			problem = fmt.Errorf("in %s: %w", one.Cluster, err)
		}
		entries, current = append(entries, entry), current && observed.Current
	}

	var placed *status.Placed
	if p := d.Placement; p != nil {
		placed = &status.Placed{Scheduled: p.Scheduled, Reason: p.Reason, Message: p.Message, Affinity: p.Affinity}
	}
	decision := &event.Decision{Format: event.Format, Position: v.Position, Subject: v.subject, Reason: "its status has changed"}
	write := func(target *event.Assumption, body []byte, err error) {
		w := &event.Write{Verb: event.Write_VERB_STATUS, Target: target, Body: body}
		if problem = cmp.Or(problem, err); err != nil || body == nil {
			return
		}
		if answer := w.Answer(); c.Index.Answer(v.Key, api.Operation(answer.GetOperation())).GetId() != answer.GetId() {
			decision.Writes = append(decision.Writes, w)
		}
	}
	if d.binding != nil {
		body, err := status.Binding(d.binding, placed, entries, current)
		write(event.Assume(d.binding.Meta), body, err)
	}
	if len(d.body) > 0 {
		body, err := status.Sum(d.template, d.body, entries, d.rules)
		write(v.subject, body, err)
	}
	if decision.Writes == nil {
		return nil, problem
	}
	return decision, problem
}

// Health returns a copy's health as its binding's status gives it; "" if the copy does not belong in the member.
func (d *Delivery) Health(c *Copy) string {
	if d.template == nil || c.Destination == nil {
		return ""
	}
	entry, _ := status.Entry(d.template.Key().Kind, d.observe(c), d.template.GetGeneration(), d.rules) // A rule's failure gives Unknown.
	return entry.Health
}

func (d *Delivery) observe(c *Copy) status.Copy {
	o := status.Copy{Cluster: c.Cluster, Object: d.body}
	// A rule compares the status with the member's share, and not with the total.
	if d.rules.Reflect != nil || d.rules.Health != nil {
		if body := c.Body(); body != nil {
			o.Object = body
		}
	}
	if h := c.Holding; h.Live() && (h.GetTemplateUid() == d.template.GetUid() || c.State != CopyLeaving) {
		o.Applied, o.Current = c.State != CopyFailed, c.State == CopyApplied
		o.Generation, o.Replicas, o.Status = h.GetGeneration(), h.Replicas, h.GetStatus()
	}
	if c.finished != nil {
		o.Applied, o.Current, o.Status = true, true, c.finished
	}
	if !o.Applied {
		const longest = 512 // A binding has a line for each of many members.
		o.Message = strings.ToValidUTF8(c.Reason[:min(len(c.Reason), longest)], "")
	}
	return o
}
