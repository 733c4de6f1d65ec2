package delivery

import (
	"fmt"
	"time"

	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/fleet"
)

// DataGrace is how long a copy with data outlives its deleted template, so that `kubectl replace --force` keeps it.
const DataGrace = 5 * time.Second

// guard lets a deletion go out only once the member's brake has allowed it.
//
//	The brake's answer      Work
//	none                    a request
//	held                    none; a withdrawal and a new request if its own template has been deleted since
//	allowed                 the deletion, after DataGrace if the copy has data
//	approved                the deletion or, with --keep, a release
//	about another copy      a withdrawal; also if it was allowed and now needs approval
func (p *planner) guard(c *Copy) {
	brake, answer := c.Member.GetBrake(), removalOf(c.Member, c.record)
	if c.work == nil || brake == nil {
		return
	}
	request := p.request(c)
	needsApproval := request.GetHold() != event.Hold_HOLD_UNSPECIFIED
	hasData := (request.GetProtected() || p.kindOf(c.Observed) == statefulSet) && p.Template.Presence == Deleted
	unlimited := brake.GetShare() >= 1 && !brake.On()
	switch {
	case answer != nil && answer.GetUid() != c.Observed.GetUid():
		withdrawRemoval(c)
	case answer.GetKeep():
		c.set(Leaving, c.Reason+"; it is left running, as `swell approve --keep` asks")
		c.work.Verb, c.work.Needs = event.Work_VERB_RELEASE, nil
	case c.work.GetPurge() && !c.newerThanPurge || answer.GetApproved():
		c.work.Allowed = true
	case answer.Held() && request.GetDeleted() && !answer.GetDeleted():
		withdrawRemoval(c)
	case answer.Held():
		c.work = nil
		p.showResult(c, &event.WorkResult{
			Result: event.WorkResult_RESULT_HELD, Decision: answer.GetDecision(),
			Message: answer.GetHold().Meaning() + ": it waits for `swell approve`",
		})
	case answer == nil && unlimited && !needsApproval && !hasData && request.GetCrd() == nil:
		c.work.Allowed = true
	case answer == nil:
		c.work = &event.Work{
			Verb: event.Work_VERB_REQUEST_REMOVAL, Cluster: c.Cluster, Epoch: c.work.GetEpoch(),
			SeenUid: c.Observed.GetUid(), BrakeOn: brake.On() && !request.GetUncounted(), Request: request,
		}
	case needsApproval:
		withdrawRemoval(c)
	case hasData && p.Now.Before(time.Unix(0, answer.GetTime()).Add(DataGrace)):
		c.work = nil
		c.set(Leaving, fmt.Sprintf("%s; it waits %v, in case the template is made again", c.Reason, DataGrace))
		p.lookAgain(time.Unix(0, answer.GetTime()).Add(DataGrace))
	default:
		c.work.Allowed, c.Delay = true, 0 // The request has waited.
	}
}

// withdrawRemoval takes back the request to delete a copy, before any other work for it.
// So a held removal does not keep the brake on, and an allowed one cannot serve a later mistake.
func withdrawRemoval(c *Copy) {
	answer := removalOf(c.Member, c.record)
	underWay := !answer.Held() && c.Observed.GetDeleting()
	if answer != nil && !underWay && !c.undecided {
		c.work, c.Causes, c.Delay = &event.Work{Verb: event.Work_VERB_WITHDRAW_REMOVAL, Cluster: c.Cluster}, nil, 0
	}
}

// removalOf returns what the member's present brake has answered about a copy; nil if it has not been asked.
func removalOf(m *fleet.Member, record *fleet.Copy) *fleet.Removal {
	if answer := record.GetRemoval(); m.GetBrake() != nil && answer.GetBrake() == m.GetBrake().GetId() {
		return answer
	}
	return nil
}
