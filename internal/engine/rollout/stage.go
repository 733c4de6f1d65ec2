package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
)

// progress judges the members that have the newest revision, and gives it to those whose turn has come.
func (a *advance) progress() {
	s := &a.Status
	for i := range s.Stages {
		if failure := a.judgeStage(&s.Stages[i], a.Policy.Spec.Stages[i]); failure != "" {
			a.stop(failure, a.Policy.RollsBack())
			return
		}
		if stage := s.Stages[i]; isDeserted(stage) && slices.ContainsFunc(s.Stages[i+1:], hasWaiting) {
			a.stop("the stage "+stage.Name+" has lost all of its members before it was passed", a.Policy.RollsBack())
			return
		}
	}
	// hold says why no further member gets the revision.
	hold := s.Blocked
	switch {
	case a.Rollout.Spec.Paused:
		hold = "it is paused"
	case len(a.Members) == 0:
		hold = "it is placed in no member"
	}
	for i := range s.Stages {
		stage, spec := &s.Stages[i], a.Policy.Spec.Stages[i]
		if stage.Phase == api.StagePassed && !slices.ContainsFunc(stage.Members, isAdmitted) && hasWaiting(*stage) &&
			spec.Approval == "Manual" && !stage.Approved {
			stage.Phase = api.StagePending // It was passed only because it had no member.
		}
		if stage.Phase == api.StagePassed {
			if hold == "" {
				a.admitSome(stage, AtOnce(spec, len(stage.Members))) // Some may have joined since.
			}
			hold = cmp.Or(hold, a.trouble(stage))
		} else if wait := a.run(stage, spec, hold); wait != "" {
			s.Message = wait
			return
		}
	}
	if s.Message = hold; hold == "" {
		a.complete("has passed every stage")
	}
}

// isDeserted reports whether a stage has begun, and has no member left that could pass it.
func isDeserted(stage api.StageStatus) bool {
	return len(stage.Members) == 0 && (stage.Phase == api.StageUpdating || stage.Phase == api.StageSoaking)
}

func isAdmitted(m api.RolloutMember) bool { return m.Phase != api.MemberWaiting }

func hasWaiting(stage api.StageStatus) bool {
	return slices.ContainsFunc(stage.Members, func(m api.RolloutMember) bool { return !isAdmitted(m) })
}

// run takes a stage whose turn has come as far as it can go. It says what the stage waits for; "" once it is passed.
func (a *advance) run(stage *api.StageStatus, spec api.Stage, hold string) (wait string) {
	if stage.Phase == api.StagePending || stage.Phase == api.StageAwaitingApproval {
		switch {
		case hold != "":
			return hold
		case len(stage.Members) == 0:
			stage.Phase = api.StagePassed
			return ""
		case spec.Approval == "Manual" && !stage.Approved:
			wait = "the stage " + stage.Name + " waits for `swell rollout promote`"
			if stage.Phase != api.StageAwaitingApproval {
				a.raise(event.ReasonAwaitingApproval, wait, false)
			}
			stage.Phase = api.StageAwaitingApproval
			return wait
		}
		a.raise(event.ReasonStageBegun, fmt.Sprintf("the stage %s gets revision %d", stage.Name, a.Status.Revision), false)
	}
	if hold == "" {
		a.admitSome(stage, AtOnce(spec, len(stage.Members)))
	}
	if wait = a.trouble(stage); wait != "" {
		stage.Phase = api.StageUpdating
		return cmp.Or(hold, wait)
	}
	stage.Phase = api.StageSoaking
	if wait = cmp.Or(hold, a.soak(stage, durationOr(spec.Soak, 0))); wait == "" {
		stage.Phase = api.StagePassed
	}
	return wait
}

// admitSome gives the revision to waiting members, until so many are not healthy. Those that answer go first.
func (a *advance) admitSome(stage *api.StageStatus, most int) {
	for _, m := range stage.Members {
		if isAdmitted(m) && !settled(m) {
			most--
		}
	}
	for _, silent := range []bool{false, true} {
		for i, m := range stage.Members {
			if most > 0 && m.Phase == api.MemberWaiting && (a.members[m.Name].Health == Silent) == silent {
				a.admit(&stage.Members[i])
				most--
			}
		}
	}
}

func settled(m api.RolloutMember) bool {
	return m.Phase == api.MemberHealthy || m.Phase == api.MemberPassedOver
}

// trouble says which member keeps a stage from counting as healthy; "" if none does.
func (a *advance) trouble(stage *api.StageStatus) string {
	var late []api.RolloutMember
	for _, m := range stage.Members {
		if !settled(m) || a.members[m.Name].Health == Unknown {
			late = append(late, m)
		}
	}
	if late == nil {
		return ""
	}
	first := late[max(slices.IndexFunc(late, isAdmitted), 0)]
	who := first.Name
	if len(late) > 1 {
		who += fmt.Sprintf(" and %d more", len(late)-1)
	}
	return fmt.Sprintf("the stage %s waits for %s to be healthy", stage.Name, who)
}

// soak says until when a stage whose members are all settled has to stay so; "" if it has for long enough.
func (a *advance) soak(stage *api.StageStatus, d time.Duration) string {
	var last *metav1.Time
	for _, m := range stage.Members {
		switch {
		case d == 0 || m.Phase != api.MemberHealthy:
		case api.Written(m.Since).IsZero():
			return fmt.Sprintf("the stage %s soaks for %v", stage.Name, d)
		case last == nil || last.Before(m.Since):
			last = m.Since
		}
	}
	if last == nil || a.over(last, d) {
		return ""
	}
	return fmt.Sprintf("the stage %s soaks until %s", stage.Name, end(last, d).Format(time.RFC3339))
}

// Wait says why a member does not run the newest revision.
func Wait(s *api.RolloutStatus, cluster string) string {
	if s.Blocked != "" || s.Phase != api.Progressing {
		return cmp.Or(s.Blocked, s.Message)
	}
	for _, stage := range s.Stages {
		if slices.ContainsFunc(stage.Members, func(m api.RolloutMember) bool { return m.Name == cluster }) {
			return "it is in the stage " + stage.Name + ", and " + s.Message
		}
	}
	return s.Message
}

// Assigned returns each listed member's entry, by name. While a rollout is not under way, none counts.
func Assigned(s *api.RolloutStatus) map[string]api.RolloutMember {
	if !s.Underway() {
		return nil
	}
	entries := map[string]api.RolloutMember{}
	for _, stage := range s.Stages {
		for _, m := range stage.Members {
			entries[m.Name] = m
		}
	}
	return entries
}
