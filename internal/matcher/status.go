package matcher

import (
	"time"

	"github.com/swell-io/swell/internal/core"
	"github.com/swell-io/swell/internal/event"
)

// A status is written once members' words on it have gathered for a while, and then ever less often
// for as long as it keeps changing. So the hub's writes follow the time that a rollout takes, and
// not the number of members.
const firstStatus, slowestStatus = 250 * time.Millisecond, 5 * time.Second

// statusPace is a task's memory of that.
type statusPace struct {
	at      time.Time // When the status is next looked at; zero for now.
	pause   time.Duration
	problem error // Of a rule, at the last look.
}

// status returns the decision about a settled template's status, if one is due. A rule's failure goes into the verdict.
func (a *agenda) status(t *task, v *core.Verdict, now time.Time) (d *event.Decision) {
	pace := &t.status
	// A write that was not made is paced as a retry is.
	if again := t.sum.status && t.result != event.Outcome_RESULT_DONE; again || !now.Before(pace.at) {
		switch d, pace.problem = a.core.Status(v); {
		case d == nil:
			t.sum.status = false
		case pace.at.IsZero():
			d, pace.at, pace.pause = nil, now.Add(firstStatus), firstStatus
		case !again:
			pace.pause = min(2*pace.pause, slowestStatus)
			pace.at = now.Add(pace.pause)
		}
	}
	if pace.problem != nil && v.State != core.Failing {
		v.State, v.Failure, v.Reason = core.Failing, event.ReasonStatusFailed, pace.problem.Error()
	}
	return d
}
