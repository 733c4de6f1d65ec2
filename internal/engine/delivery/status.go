package delivery

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/engine/status"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/fleet"
	"github.com/swell-io/swell/internal/model/object"
)

// Statuses returns the writes that give the binding and the template the status that they should have.
// With an error, which is that of a Lua rule, it still returns what can be written. So it does with questions, which
// are those that webhooks have yet to answer.
func (r *Result) Statuses() (writes []*event.Write, questions []*event.Question, problem error) {
	if r == nil {
		return nil, nil, nil
	}
	template, binding := r.in.Template, r.in.Bindings.Current
	if binding == nil && !r.unbound || template.Presence != Present || template.Meta.GetDeleting() || r.resyncing() {
		return nil, nil, nil
	}
	judged := r.judge()
	var members []status.Member
	for _, c := range r.Copies {
		if c.Destination == nil {
			continue
		}
		member, err := r.judgeCopy(judged, c)
		if err != nil && problem == nil && !errors.Is(err, errUnanswered) {
			problem = fmt.Errorf("in %s: %w", c.Cluster, err)
		}
		members = append(members, member)
	}
	for _, name := range r.unjoined {
		member, _ := judged.Judge(status.Copy{Cluster: name, Object: judged.Body, Message: notJoined})
		members = append(members, member) // No rule is asked about a copy that is not there.
	}

	write := func(target *event.Assumption, body []byte, err error) {
		if !errors.Is(err, errUnanswered) {
			problem = cmp.Or(problem, err)
		}
		if err == nil && body != nil {
			writes = append(writes, &event.Write{Verb: event.Write_VERB_STATUS, Target: target, Body: body})
		}
	}
	if binding != nil {
		body, err := status.Binding(binding, r.placed(), members)
		write(event.Assume(binding.Meta), body, err)
	}
	if len(template.Body) > 0 && judged.questions == nil {
		body, err := judged.whole().Status(members)
		write(template.Subject, body, err)
	}
	return writes, judged.questions, problem
}

func (r *Result) judgeCopy(j *judge, c *Copy) (status.Member, error) {
	t := j.of(c.Cluster)
	return t.Judge(r.observe(c, t))
}

const notJoined = "the cluster has not joined"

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

func (r *Result) judge() *judge {
	in := r.in
	t := &status.Template{
		Kind: in.Key.Kind, Generation: in.Template.Meta.GetGeneration(), Body: in.Template.Body,
		CustomStatus: in.Resource.GetCustom() && in.Resource.GetHasStatus(), Scaled: in.Settings.GetScaledStatus(),
		Rules:   status.Rules{Reflect: in.Rules.Reflect, Aggregate: in.Rules.Aggregate, Health: in.Rules.Health},
		Rollout: in.rolloutStatus(),
	}
	if wrapped := r.wrapped(t.Body); wrapped.IsObject() {
		t.Kind = schema.FromAPIVersionAndKind(wrapped.Get("apiVersion").Str, wrapped.Get("kind").Str).GroupKind()
		t.Body, t.Wrapped, t.CustomStatus = []byte(wrapped.Raw), true, false
	}
	return &judge{Template: t, in: in}
}

// wrapped returns the object that an envelope delivers in its place. For any other kind it does not exist.
func (r *Result) wrapped(body []byte) gjson.Result {
	if !api.IsEnvelope(r.in.Key.Kind) {
		return gjson.Result{}
	}
	return gjson.GetBytes(body, "spec.object")
}

// Health returns a copy's health, whichever version it is to have; "" if the copy does not belong in the member.
func (r *Result) Health(c *Copy) string {
	if r.in.Template.Presence != Present || c.Destination == nil {
		return ""
	}
	if r.in.AssumeHealthy && c.State == Applied {
		return status.Healthy
	}
	return r.judgeAsPinned(c).Entry.Health
}

// judgeAsPinned judges a copy by the version that it is to have, even if that is an earlier one.
func (r *Result) judgeAsPinned(c *Copy) status.Member {
	own := *c
	own.Pin.Behind = ""
	member, _ := r.judgeCopy(r.judge(), &own) // A rule's failure gives Unknown.
	return member
}

// Unknown is the state that people are shown for a copy that may be applied, in a member that does not answer.
// No plan has it.
const Unknown CopyState = "unknown"

// Shown returns a copy's state and its reason as people are shown them.
func (r *Result) Shown(c *Copy) (CopyState, string) {
	switch {
	case r.in.Template.Presence != Present || c.Destination == nil:
	case c.Observed.Live() && adoptedAfterItsEnd(r.in.Template.Meta, c.Observed):
		return Conflict, "the member's Job of that name had ended before this one was created: delete it there"
	case c.SilentSince().IsZero():
	case c.State == Applied, c.State == Waiting && !c.Member.Listed():
		return Unknown, c.Member.NoAnswer()
	}
	if c.State == Applied && c.Pin.Behind != "" {
		return Behind, c.Pin.Behind
	}
	return c.State, c.Reason
}

// SilentSince returns when the copy's member stopped answering; zero if it answers.
// It is zero for a Job that has finished too, since nothing can change that any more.
func (c *Copy) SilentSince() time.Time {
	if c.jobStatus != nil {
		return time.Time{}
	}
	return c.Member.Silence()
}

// observe says what is known of a copy.
func (r *Result) observe(c *Copy, judged *status.Template) status.Copy {
	o := status.Copy{Cluster: c.Cluster, Object: judged.Body, Share: r.share(c), SilentSince: c.SilentSince()}
	state, reason := r.Shown(c)
	earlierRun := (c.replaced || r.in.runsOnce()) && c.Observed.GetTemplateUid() != r.in.Template.Meta.GetUid() ||
		adoptedAfterItsEnd(r.in.Template.Meta, c.Observed)
	switch {
	case !o.SilentSince.IsZero():
		// What it last reported is left out, as is the courier's error. So a restart that loses the one, or changes the
		// other, rewrites no status.
		o.Unknown = state == Unknown
		if state != Failed {
			reason = "the member does not answer, and its copy's state is unknown since " +
				o.SilentSince.Format(time.RFC3339)
		}
	case c.jobStatus != nil && !adoptedAfterItsEnd(r.in.Template.Meta, c.Observed):
		o.Applied, o.Status = true, c.jobStatus
	case c.Observed.Live() && !earlierRun:
		o.Applied, o.Behind = state == Applied, state != Applied && state != Failed
		o.Generation, o.Replicas, o.Status = c.Observed.GetGeneration(), c.Observed.Replicas, c.Observed.GetStatus()
		o.Object = r.sent(c, judged)
	}
	if !o.Applied {
		const longest = 512 // A binding has a line for each of many members.
		o.Message = strings.ToValidUTF8(reason[:min(len(reason), longest)], "")
	}
	return o
}

// sent returns the copy as it was rendered where a rule reads that, and the template otherwise. A Lua rule compares the
// status with the member's share. A built-in one is told the replicas, so only an override matters to it.
func (r *Result) sent(c *Copy, judged *status.Template) []byte {
	scripted := judged.Rules.Reflect != nil || judged.Rules.Health != nil
	if judged.ReadsSpec() && (scripted || len(c.RenderSpec.GetOverrides()) > 0) {
		body := c.Body()
		if wrapped := r.wrapped(body); wrapped.IsObject() {
			return []byte(wrapped.Raw)
		}
		if body != nil {
			return body
		}
	}
	return judged.Body
}

// share returns the member's part of a divided template; nil if it has the whole.
func (r *Result) share(c *Copy) *int32 {
	switch {
	case c.RenderSpec == nil:
		return nil
	case r.in.Key.Kind == api.Job:
		return c.RenderSpec.Completions
	}
	return c.RenderSpec.Replicas
}

// runsOnce reports whether the template is a Job, or a Pod that ends, such as a hook or a test of Helm's.
// A new UID is then a new run, which takes over neither the earlier one's copy nor its status.
func (in *Input) runsOnce() bool {
	if in.Key.Kind != (object.Kind{Kind: "Pod"}) {
		return in.Key.Kind == api.Job
	}
	policy := gjson.GetBytes(in.Template.Body, "spec.restartPolicy").Str
	return policy == "Never" || policy == "OnFailure"
}

// adoptedAfterItsEnd reports whether a copy is a Job that Swell took over, and that had ended before its template was
// created. That run was not the template's. Swell deletes nothing that it adopted, so the user has to.
func adoptedAfterItsEnd(template *object.Meta, o *event.ObservedCopy) bool {
	return template.Key().Kind == api.Job && o.GetAdopted() &&
		status.FinishedBefore(o.GetStatus(), time.Unix(template.GetCreated(), 0))
}
