// Package rollout decides which revision each member runs, so that a bad edit stops at the first stage.
//
// A revision is a set of snapshots: one of each template that the rollout has, and of each of their dependencies, with
// the override policies that select it. A rollout's status says which revision each member is to run, and delivery
// gives a member a template as it is only where that agrees with its revision. So a member gets nothing that the hub
// does not record it to have been given, and losing the log can neither advance nor repeat a stage.
//
//	Phase                  Input                                                  Next phase
//	any                    an edit, once its snapshots have rested                Progressing, from the first stage
//	any                    an edit back to the stable revision                    Complete
//	Progressing            the last stage is passed                               Complete
//	Progressing            a member fails, or a begun stage loses all members     Halted, or RolledBack
//	Progressing, Halted    Abort                                                  RolledBack; Halted without a stable one
//	Halted                 Retry                                                  Progressing, from where it was
//	RolledBack             Retry                                                  Progressing, from the first stage
//	any other              PromoteFull                                            Complete
//	any                    Undo                                                   RolledBack
//
// Every result depends on the arguments alone.
package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
)

// Input is all that Advance reads. Advance changes none of it.
type Input struct {
	Rollout *api.Rollout
	// Policy is nil where Obstacle says why none can be followed.
	Policy   *Policy
	Obstacle string
	// Objects are the rollout's templates as they are, in order of name.
	Objects []Object
	// Restarts has the value of api.RestartAnnotation that each workload's copies have from an earlier rollout.
	Restarts map[api.ObjectName]int64
	// Members are those that should have any of the workloads, in order of name.
	Members []Member
	// Evicted has the members that an application failover is taking a workload from.
	Evicted map[string]bool
	// Now is the time of the last tick, and Started when Swell last started.
	Now, Started time.Time
	Lookup       Lookup
}

// An Object is one template.
type Object struct {
	*Snapshot

	Dependency bool
	Needs      []api.ObjectName
}

// Lookup fetches the inputs that cost something.
type Lookup interface {
	// Stored returns the snapshot that the revision of this number was the first to have, and when the hub stored it.
	// It is nil if the hub has none.
	Stored(template api.ObjectName, number int64) (*Snapshot, time.Time)
	// Exists reports whether the hub has a template.
	Exists(template api.ObjectName) bool
	// Remade reports whether a template that is not among the Objects may be about to be again.
	Remade(template api.ObjectName) bool
}

// A Result is what a rollout's status is to become.
type Result struct {
	Status api.RolloutStatus
	// ToStore are the objects that need a snapshot for the next revision, whether or not the hub has it yet.
	ToStore []Object
	// Events are true once the status is written.
	Events []Event
	// NextLook is when the result will change without any news; zero for never.
	NextLook time.Time
}

// An Event is a Kubernetes Event about the rollout.
type Event struct {
	Reason, Message string
	Warning         bool
}

// An advance works out one Result.
type advance struct {
	Input
	Result

	members map[string]Member
}

// Advance takes a rollout as far as it can go now.
func Advance(in Input) Result {
	a := &advance{Input: in, members: map[string]Member{}}
	// The round trip makes a deep copy, of a status that was read from JSON.
	text, _ := json.Marshal(in.Rollout.Status)
	_ = json.Unmarshal(text, &a.Status)
	for _, m := range in.Members {
		a.members[m.Name] = m
	}
	s := &a.Status
	s.Format, s.Blocked = api.RolloutFormat, in.Obstacle
	a.obey(in.Rollout.Spec.Request)
	if in.Obstacle == "" {
		s.Policy = in.Policy.String()
		a.record()
		a.judgeEvicted()
		a.listMembers()
		if s.Phase == api.Progressing && !s.Recording {
			a.progress()
		}
		a.trim()
	}
	if s.Blocked != "" && s.Blocked != in.Rollout.Status.Blocked {
		a.raise(event.ReasonRolloutBlocked, s.Blocked, true)
	}
	return a.Result
}

func (a *advance) raise(reason, message string, warning bool) {
	a.Events = append(a.Events, Event{reason, message, warning})
}

// enter sets the phase of the newest revision.
func (a *advance) enter(phase api.RolloutPhase, message string) {
	s := &a.Status
	s.Phase, s.Message = phase, message
	if newest := s.Find(s.Revision); newest != nil {
		newest.Outcome = phase
	}
	reason := map[api.RolloutPhase]string{
		api.Progressing: event.ReasonRolloutBegun, api.Complete: event.ReasonRolloutComplete,
		api.Halted: event.ReasonRolloutHalted, api.RolledBack: event.ReasonRolledBack,
	}[phase]
	a.raise(reason, message, phase == api.Halted || phase == api.RolledBack)
}

// complete makes the newest revision the stable one.
func (a *advance) complete(how string) {
	a.Status.Stable = a.Status.Revision
	a.enter(api.Complete, fmt.Sprintf("revision %d %s", a.Status.Revision, how))
	a.moveAll(a.Status.Revision)
}

// stop ends a revision that has failed or was aborted. Without a stable one there is nothing to go back to.
func (a *advance) stop(why string, rollBack bool) {
	s := &a.Status
	if !rollBack || s.Stable == 0 {
		a.enter(api.Halted, fmt.Sprintf("revision %d is halted: %s", s.Revision, why))
		return
	}
	a.enter(api.RolledBack, fmt.Sprintf("revision %d is rolled back, so the members run revision %d and differ from "+
		"the hub: %s", s.Revision, s.Stable, why))
	a.moveAll(s.Stable)
}

func (a *advance) moveAll(revision int64) {
	for _, stage := range a.Status.Stages {
		for i := range stage.Members {
			stage.Members[i].Revision = revision
		}
	}
}

// restart has every member wait for the first stage, with the revision that it has.
func (a *advance) restart() {
	for i := range a.Status.Stages {
		stage := &a.Status.Stages[i]
		stage.Phase, stage.Approved = api.StagePending, false
		for j, m := range stage.Members {
			stage.Members[j] = api.RolloutMember{Name: m.Name, Revision: m.Revision, Phase: api.MemberWaiting}
		}
	}
	a.enter(api.Progressing, fmt.Sprintf("revision %d begins", a.Status.Revision))
}

// listMembers sorts the members into the policy's stages as they are now. A rollout that has ended keeps its list, so
// that it costs no further write.
func (a *advance) listMembers() {
	s := &a.Status
	if !s.Underway() {
		return
	}
	entries, stages := map[string]api.RolloutMember{}, make([]api.StageStatus, len(a.Policy.Spec.Stages))
	for i, spec := range a.Policy.Spec.Stages {
		stages[i] = api.StageStatus{Name: spec.Name, Phase: api.StagePending}
	}
	for _, old := range s.Stages {
		for _, m := range old.Members {
			entries[m.Name] = m
		}
		if i := slices.IndexFunc(stages, func(s api.StageStatus) bool { return s.Name == old.Name }); i >= 0 {
			stages[i].Phase, stages[i].Approved = old.Phase, old.Approved
		}
	}
	for _, m := range a.Members {
		i := a.Policy.StageOf(m.Member)
		if i < 0 {
			s.Blocked = cmp.Or(s.Blocked, fmt.Sprintf("the member %s is in no stage of %v", m.Name, a.Policy))
			continue
		}
		entry, listed := entries[m.Name]
		if !listed {
			entry = api.RolloutMember{Name: m.Name, Revision: s.Stable, Phase: api.MemberWaiting}
		}
		stages[i].Members = append(stages[i].Members, entry)
	}
	s.Stages = stages
}

// over reports whether so long has gone by since a stored time. If it has not, the rollout is looked at again then.
func (a *advance) over(since *metav1.Time, d time.Duration) bool {
	// A time that has yet to be written comes back through the log.
	return !api.Written(since).IsZero() && a.passed(end(since, d))
}

// overdue is over for a wait that Swell itself may have caused, by being down.
func (a *advance) overdue(since *metav1.Time, d time.Duration) bool {
	return a.over(since, d) && a.passed(a.Started.Add(d))
}

// end allows for a stored time being rounded down to a second.
func end(since *metav1.Time, d time.Duration) time.Time {
	return api.Written(since).Add(time.Second + d)
}

func (a *advance) passed(at time.Time) bool {
	if a.Now.Before(at) {
		a.NextLook = api.Earliest(a.NextLook, at)
	}
	return !a.Now.Before(at)
}
