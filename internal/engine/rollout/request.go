package rollout

import (
	"fmt"
	"slices"

	"github.com/swell-io/swell/internal/model/api"
)

// obey carries out a request, which may be nil, unless that has been done.
func (a *advance) obey(r *api.RolloutRequest) {
	s := &a.Status
	if r == nil || r.ID == s.ObservedRequest {
		return
	}
	s.ObservedRequest, s.Refusal = r.ID, ""
	switch {
	case s.Revision == 0:
		s.Refusal = "it has no revision yet"
	case r.Revision != s.Revision:
		s.Refusal = fmt.Sprintf("it was meant for revision %d, and the newest is now %d", r.Revision, s.Revision)
	case r.Verb == api.Undo:
		s.Refusal = a.undo(r.To)
	case s.Phase == api.Complete:
		s.Refusal = fmt.Sprintf("revision %d is complete", s.Revision)
	case r.Verb == api.Promote:
		s.Refusal = a.approve(r.Stage)
	case r.Verb == api.PromoteFull:
		a.complete("was promoted to all members at once")
	case r.Verb == api.Retry:
		a.retry()
	case s.Phase == api.RolledBack:
		s.Refusal = fmt.Sprintf("revision %d is rolled back already", s.Revision)
	default:
		a.stop("it was aborted", true)
	}
}

func (a *advance) approve(name string) (refusal string) {
	i := slices.IndexFunc(a.Status.Stages, func(s api.StageStatus) bool { return s.Name == name })
	if i < 0 || a.Status.Phase != api.Progressing || a.Status.Stages[i].Phase != api.StageAwaitingApproval {
		return "no stage waits for approval: " + a.Status.Message
	}
	a.Status.Stages[i].Approved = true
	return ""
}

func (a *advance) retry() {
	s := &a.Status
	if s.Phase == api.RolledBack {
		a.restart()
	}
	if s.Phase != api.Halted {
		return
	}
	// Nobody was judged while it was halted.
	for i, stage := range s.Stages {
		if isDeserted(stage) {
			s.Stages[i].Phase = api.StagePassed
		}
		for j, m := range stage.Members {
			if isAdmitted(m) {
				a.admit(&stage.Members[j])
			}
		}
	}
	a.enter(api.Progressing, fmt.Sprintf("revision %d goes on", s.Revision))
}

// undo gives all members, at once, a revision that they have all had before.
func (a *advance) undo(to int64) (refusal string) {
	s := &a.Status
	if to == 0 && s.Underway() {
		to = s.Stable
	}
	for _, r := range slices.Backward(s.History) {
		if to == 0 && r.Outcome == api.Complete && r.Number < s.Stable {
			to = r.Number
		}
	}
	target := s.Find(to)
	switch {
	case to == 0:
		return "no earlier revision was complete"
	case target == nil:
		return fmt.Sprintf("revision %d is not in its history", to)
	case target.Outcome != api.Complete:
		return fmt.Sprintf("revision %d is %s, and has not been through every stage", to, target.Outcome)
	case to == s.Revision:
		return fmt.Sprintf("the members have revision %d already", to)
	}
	for _, o := range target.Objects {
		if a.snapshotOf(&o) == nil || o.Dependency && !a.Lookup.Exists(o.Name) && to != s.Stable {
			return fmt.Sprintf("revision %d needs %s, which has been deleted", to, o.Name)
		}
	}
	s.Stable = to
	a.stop("it was undone", true)
	return ""
}
