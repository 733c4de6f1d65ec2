package delivery

import (
	"strconv"

	"github.com/swell-io/swell/internal/engine/rollout"
	"github.com/swell-io/swell/internal/engine/status"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/fleet"
)

// Staging says which version of a template each member gets, where rollouts decide that.
type Staging interface {
	// Pin is for a member that should have the template.
	Pin(cluster string, d *api.Destination) Pin
	// Awaited says which dependency a member has to get before the template; "" if none.
	Awaited(cluster string, pin Pin) string
	// Keeps says why the copies of a deleted template have to stay for now; "" if they do not.
	Keeps() string
	// Progress is nil unless a rollout of the template is under way, has failed, or cannot work.
	Progress() *Progress
}

// A Pin is the version of a template that one member gets. The zero Pin is the template as it is.
type Pin struct {
	// Revision is nil unless the member has one of the template's own rollout.
	Revision *api.Revision
	// Updating says that the member has just been given that revision.
	Updating bool
	// Snapshot is nil unless the member gets an earlier version.
	Snapshot *rollout.Snapshot
	// Behind says why the member does not get all that the hub has now; "" if it does.
	Behind string
	// Frozen says that no version is known that it may get, so that it keeps what it has.
	Frozen bool
	// FirstCopy says that a frozen member which has no copy may get one, since something else needs it there.
	FirstCopy bool
	// Restart is the value of the pod template's api.RestartAnnotation, where there is a Revision.
	Restart int64
	// Needs replaces the binding's dependencies, where there is a Revision.
	Needs []*event.Prerequisite
}

// Progress is how a template's own rollout stands.
type Progress struct {
	Message string
	// Failure is the reason of an Event; "" for a rollout that goes on.
	Failure string
}

func (in *Input) progress() *Progress {
	if in.Staging == nil {
		return nil
	}
	return in.Staging.Progress()
}

// rolloutStatus is for status.Template. A policy that cannot work shows there only once it holds an edit back.
func (in *Input) rolloutStatus() *status.Rollout {
	p := in.progress()
	if p == nil || p.Failure == event.ReasonRolloutBlocked {
		return nil
	}
	return &status.Rollout{Message: p.Message, Failed: p.Failure != ""}
}

// pin sets the version that a copy gets, and returns its renderer.
func (p *planner) pin(c *Copy, cluster *api.Member) *renderer {
	if p.Staging != nil {
		c.Pin = p.Staging.Pin(c.Cluster, c.Destination)
	}
	if c.Pin.FirstCopy && !c.Observed.Live() {
		c.Pin = Pin{}
	}
	if c.Pin.Snapshot != nil {
		if _, converted := p.versionFor(cluster); converted {
			c.Pin.Snapshot, c.Pin.Frozen = nil, true // Only the hub can convert a template, and only as it is now.
		}
	}
	if p.renderers == nil {
		p.renderers = map[*rollout.Snapshot]*renderer{}
	}
	if p.renderers[c.Pin.Snapshot] == nil {
		p.renderers[c.Pin.Snapshot] = newRenderer(&p.Input, c.Pin.Snapshot)
	}
	return p.renderers[c.Pin.Snapshot]
}

// restart returns the value of a copy's api.RestartAnnotation; zero for none.
func (r *renderer) restart(c *Copy) int64 {
	if c.Pin.Revision != nil {
		return c.Pin.Restart
	}
	return Restart(r.in.Bindings.Desired)
}

// Restart returns the value of a binding's api.RestartAnnotation; zero for none, and for a nil binding.
func Restart(b *api.Binding) int64 {
	n, _ := strconv.ParseInt(b.Mark(api.RestartAnnotation), 10, 64)
	return n
}

// holdBack completes the render spec of a copy that is made from a snapshot. Scaling does not wait for a stage.
func (r *renderer) holdBack(spec *event.RenderSpec) {
	spec.Snapshot = api.Secrets.At(api.SnapshotNamespace(r.in.Key.Namespace), r.snapshot.Secret)
	b := r.in.Bindings.Desired
	if spec.Replicas == nil && r.snapshot.Scalable && b.Spec.Placement != nil && b.Spec.Components == nil {
		spec.Replicas = new(b.Spec.Replicas)
	}
}

func (p *planner) awaited(c *Copy) string {
	if c.Pin.Revision == nil {
		return ""
	}
	return p.Staging.Awaited(c.Cluster, c.Pin)
}

// RolloutHealth judges a copy for its rollout, and says why it is not healthy. A dependency only has to be applied,
// since it is tried by the workload that needs it.
func (r *Result) RolloutHealth(c *Copy, dependency bool) (rollout.Health, string) {
	switch {
	case !c.SilentSince().IsZero():
		return rollout.Silent, "its member does not answer"
	case c.Member.GetPhase() != fleet.Member_PHASE_KNOWN, c.State == Suspended:
		return rollout.Unknown, c.Reason
	case c.State == Failed, c.State == Conflict:
		return rollout.Failing, c.Reason
	case c.State != Applied && c.State != Finished:
		return rollout.Unready, c.Reason
	case c.Pin.Snapshot != nil:
		return rollout.Unready, c.Pin.Behind
	case dependency:
		return rollout.Healthy, ""
	}
	judged := r.judgeAsPinned(c)
	switch health := judged.Entry.Health; {
	case judged.Stuck():
		return rollout.Failing, "it has missed its own progress deadline"
	case c.State == Finished && health != status.Healthy:
		return rollout.Failing, "it has failed"
	case r.in.Key.Kind == api.Job && c.State != Finished:
		return rollout.Unready, "it has not finished"
	// Many custom kinds never get a status. One that runs pods has to show that they do.
	case health == status.Unhealthy, health == status.Unknown && (r.in.Bindings.Desired.HasPods() || r.in.Rules.Judges()):
		return rollout.Unready, "it is not ready"
	}
	return rollout.Healthy, ""
}
