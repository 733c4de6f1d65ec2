package rollout

import (
	"fmt"
	"slices"
	"time"

	"github.com/swell-io/swell/internal/model/api"
)

// A member that has been given the newest revision goes through these phases.
//
//	Phase                    Input                                                    Next phase
//	Waiting                  its turn                                                 Updating
//	any other                it is healthy                                            Healthy
//	any other                it does not answer                                       Unreachable
//	any other                its replicas change, or it answers again                 Updating
//	any other                it refuses the copy, or its own controller gives up      Unhealthy
//	Healthy                  it is not                                                Unhealthy
//	Unreachable              a minute, if the policy lets one more be passed over     PassedOver
//	Updating, Unreachable    the progress deadline                                    Failed
//	Unhealthy                the tolerance, or the deadline and its stage's soak      Failed

// Health is what is known of all of a rollout's objects in one member. The values go from the best to the worst.
type Health int

// The values.
const (
	// Healthy has every object as the hub has it, and each workload is healthy.
	Healthy Health = iota
	// Unready may only need more time.
	Unready
	// Failing has refused a copy, or its own controller has given up on one.
	Failing
	// Unknown is being listed, or its delivery is suspended. It is not judged.
	Unknown
	// Silent does not answer.
	Silent
)

// A Member is a cluster that should have some of a rollout's workloads.
type Member struct {
	*api.Member

	Health Health
	// Reason says why it is not Healthy.
	Reason string
	// Applied says that it has every object as the hub has it.
	Applied bool
	// Replicas is how many it is to run, of all workloads together.
	Replicas int32
}

// passOverAfter is how long a member must be silent to be passed over.
const passOverAfter = time.Minute

func (a *advance) admit(entry *api.RolloutMember) {
	*entry = api.RolloutMember{
		Name: entry.Name, Revision: a.Status.Revision, Phase: api.MemberUpdating,
		Since: api.NowTime(), Began: api.NowTime(), Replicas: a.members[entry.Name].Replicas,
	}
}

// judgeStage brings the phases of a stage's members up to date. It says why one has failed; "" if none has.
func (a *advance) judgeStage(stage *api.StageStatus, spec api.Stage) (failure string) {
	// spare is how many more may be passed over. A stage needs one member that answers, or nothing would be tried there.
	spare := amount(a.Policy.Spec.MaxUnreachable, len(stage.Members), 0)
	if !slices.ContainsFunc(stage.Members, func(m api.RolloutMember) bool { return a.members[m.Name].Health != Silent }) {
		spare = 0
	}
	for i := range stage.Members {
		if entry := &stage.Members[i]; entry.Phase == api.MemberPassedOver {
			entry.Phase = api.MemberUnreachable
		}
	}
	for i := range stage.Members {
		entry := &stage.Members[i]
		if !isAdmitted(*entry) {
			continue
		}
		if m := a.members[entry.Name]; m.Health == Silent {
			failure = a.judgeSilent(entry, &spare)
		} else if m.Health != Unknown {
			failure = a.judge(entry, m, stage.Phase != api.StagePassed, durationOr(spec.Soak, 0))
		}
		if failure != "" {
			entry.Phase = api.MemberFailed
			return fmt.Sprintf("%s, in the stage %s, %s", entry.Name, stage.Name, failure)
		}
	}
	return ""
}

// judgeEvicted fails the newest revision if an application failover takes it from a member, which may be long before
// that member's deadline.
func (a *advance) judgeEvicted() {
	for _, stage := range a.Status.Stages {
		for _, m := range stage.Members {
			if a.Status.Phase == api.Progressing && isAdmitted(m) && m.Phase != api.MemberHealthy && a.Evicted[m.Name] {
				a.stop(fmt.Sprintf("%s, in the stage %s, was so unhealthy that it failed over", m.Name, stage.Name),
					a.Policy.RollsBack())
			}
		}
	}
}

func enter(entry *api.RolloutMember, phase api.MemberPhase, message string) {
	if entry.Message = message; entry.Phase != phase {
		entry.Phase, entry.Since = phase, api.NowTime()
	}
}

func (a *advance) judgeSilent(entry *api.RolloutMember, spare *int) (failure string) {
	enter(entry, api.MemberUnreachable, "it does not answer")
	if *spare > 0 {
		if *spare--; a.overdue(entry.Since, passOverAfter) {
			entry.Phase = api.MemberPassedOver
		}
	} else if deadline := a.Policy.Deadline(); a.overdue(entry.Since, deadline) {
		return fmt.Sprintf("has not answered for %v", deadline)
	}
	return ""
}

// judge is for a member that answers. Current says that its stage has not been passed.
func (a *advance) judge(entry *api.RolloutMember, m Member, current bool, soak time.Duration) (failure string) {
	if entry.Phase == api.MemberUnreachable || entry.Replicas != m.Replicas && m.Health != Healthy {
		a.admit(entry)
	}
	entry.Replicas = m.Replicas
	switch deadline := a.Policy.Deadline(); {
	case m.Health == Healthy:
		enter(entry, api.MemberHealthy, "")
	case m.Health == Unready && entry.Phase == api.MemberUpdating:
		if entry.Message = m.Reason; a.overdue(entry.Began, deadline) {
			return fmt.Sprintf("is not healthy after %v: %s", deadline, m.Reason)
		}
	default:
		enter(entry, api.MemberUnhealthy, m.Reason)
		if a.overdue(entry.Since, a.Policy.tolerance()) {
			return "is unhealthy: " + m.Reason
		}
		// One that recovers each time would otherwise begin its soak anew for ever.
		if current && !a.Rollout.Spec.Paused && a.overdue(entry.Began, deadline+soak) {
			return "has not stayed healthy: " + m.Reason
		}
	}
	return ""
}
