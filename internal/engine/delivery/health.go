package delivery

import (
	"fmt"
	"slices"
	"time"

	"github.com/swell-io/swell/internal/engine/failover"
	"github.com/swell-io/swell/internal/engine/status"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/health"
)

// lastingWait is how long a copy must have waited for a dependency to count as stuck. One is usually moments behind.
const lastingWait = 10 * time.Second

// Assess says how well a copy is doing. It gives no level for one that neither belongs in its member nor is leaving.
func (r *Result) Assess(c *Copy) health.Finding {
	if c.finding == nil {
		c.finding = new(health.Worst(r.assessRunning(c), r.assessDelivery(c)))
		c.finding.Cluster = c.Cluster
	}
	return *c.finding
}

// AssessUnjoined gives no level unless the binding names a cluster that is no member.
func (r *Result) AssessUnjoined() health.Finding {
	if len(r.unjoined) == 0 || r.in.Template.Presence != Present {
		return health.Finding{}
	}
	return health.Finding{Level: health.Stuck, Cluster: r.unjoined[0], Reason: notJoined, Remedy: health.EditPolicy}
}

func found(level health.Level, reason string, remedy health.Remedy) health.Finding {
	return health.Finding{Level: level, Reason: reason, Remedy: remedy}
}

// assessDelivery says whether the member has what it should.
func (r *Result) assessDelivery(c *Copy) health.Finding {
	switch state, reason := r.Shown(c); {
	case c.unconfirmed && state != Held:
		return health.Finding{}
	case state == Failed && c.Failure == event.ReasonOverrideFailed:
		return found(health.Stuck, reason, health.EditOverride)
	case state == Failed:
		return found(health.Stuck, reason, health.EditObject)
	case state == Conflict && c.Failure != "":
		return found(health.Stuck, reason, health.OverwriteConflict)
	case state == Conflict:
		return found(health.Stuck, reason, health.NoRemedy)
	case state == Held:
		return found(health.Held, reason, health.ApproveRemoval)
	case !c.SilentSince().IsZero() && (state != Kept || c.Destination != nil):
		return found(health.Unknown, c.Member.NoAnswer(), health.ExplainMember)
	case c.Eviction != nil && c.Eviction.Phase == failover.Stuck:
		return found(health.Stuck, c.Eviction.Reason, health.EditPolicy)
	case c.Destination != nil && c.Observed.Live() && c.Observed.GetDrifted() && state != Applied:
		return found(health.Drifting, "someone changed it in the member; "+repair(state, reason), health.ReadHistory)
	case state == Suspended:
		return found(health.Held, reason, health.EditPolicy)
	case state == Waiting && c.waitsForGood():
		return found(health.Stuck, reason, health.NoRemedy)
	case state == Kept && c.Destination == nil:
		return health.Finding{}
	case state == Applied, state == Finished, state == Kept:
		return found(health.Healthy, reason, health.NoRemedy)
	default:
		return found(health.Progressing, reason, health.NoRemedy)
	}
}

func repair(state CopyState, reason string) string {
	if state == Sending {
		return "it is being repaired"
	}
	return reason
}

// waitsForGood reports whether the member has put a copy's work off, and not just for a dependency that is on its way.
func (c *Copy) waitsForGood() bool {
	if c.WorkResult.GetObstacle() != event.WorkResult_OBSTACLE_DEPENDENCY {
		return c.WorkResult.GetResult() == event.WorkResult_RESULT_WAITING
	}
	wait := c.record.GetDependencyWait()
	return time.Duration(wait.GetLast()-wait.GetFirst()) >= lastingWait
}

// assessRunning says whether what the member has works. It gives no level where there is nothing to object to.
func (r *Result) assessRunning(c *Copy) health.Finding {
	if r.in.Template.Presence != Present || c.Destination == nil || !c.SilentSince().IsZero() || r.in.AssumeHealthy {
		return health.Finding{}
	}
	var troubles []*event.PodTrouble
	if c.Observed.Live() {
		troubles = c.Observed.GetPodTroubles()
	}
	if i := slices.IndexFunc(troubles, func(t *event.PodTrouble) bool { return !t.GetEnded() }); i >= 0 {
		return podFinding(troubles[i], c.Observed.GetTroubledPods())
	}
	if c.State != Applied && c.State != Finished {
		return health.Finding{}
	}
	judged := r.judgeAsPinned(c)
	switch verdict := judged.Entry.Health; {
	case verdict == status.Healthy, !judged.Applied:
	case verdict == status.Unknown && (r.in.Bindings.Desired.HasPods() || r.in.Rules.Judges()):
		return found(health.Progressing, "its status does not say yet whether it is healthy", health.NoRemedy)
	case verdict == status.Unknown: // Many custom kinds never get a status.
	case judged.Starting(r.in.Key.Kind):
		return found(health.Progressing, starting(judged), health.NoRemedy)
	case len(troubles) > 0:
		f := podFinding(troubles[0], c.Observed.GetTroubledPods())
		f.Reason = judged.Complaint() + "; " + f.Reason
		return f
	case judged.Pods() != nil && judged.Pods().Wanted > 0, r.in.Key.Kind == api.Job:
		return found(health.Unhealthy, judged.Complaint(), health.ReadLogs)
	default:
		return found(health.Unhealthy, judged.Complaint(), health.EditObject)
	}
	return health.Finding{}
}

func starting(judged status.Member) string {
	if pods := judged.Pods(); pods != nil {
		return fmt.Sprintf("it is rolling out, with %d of %d pods ready", pods.Ready, pods.Wanted)
	}
	return "it is applied, and not yet ready or done"
}

// podFinding names one pod's trouble. Only a container that has run has a log.
func podFinding(t *event.PodTrouble, troubled uint32) health.Finding {
	pod := "pod " + t.GetPod()
	if troubled > 1 {
		pod += fmt.Sprintf(" (and %d more)", troubled-1)
	}
	f := found(health.Unhealthy, t.GetReason()+" in "+pod, health.EditObject)
	if t.GetMessage() != "" {
		f.Reason += ": " + t.GetMessage()
	}
	switch reason := t.GetReason(); {
	case t.GetEnded() && t.GetContainer() != "":
		f.Remedy = health.ReadLogs
	case reason == "CrashLoopBackOff", reason == "OOMKilled":
		f.Remedy = health.ReadPreviousLogs
	}
	return f
}

// Pods counts a copy's pods; nil if it has none, or nothing current is known of them.
func (r *Result) Pods(c *Copy) *status.PodCounts {
	if !c.Observed.Live() || !c.SilentSince().IsZero() {
		return nil
	}
	return status.CountPods(c.Observed.Replicas, c.Observed.GetStatus())
}
