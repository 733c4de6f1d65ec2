package matcher

import (
	"time"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/model/event"
)

// A status is written a moment after it first changes, so that other members' reports can join it, and then ever
// less often for as long as it keeps changing. So the hub's writes grow with the time that a rollout
// takes, and not with the number of members.
const firstStatus, slowestStatus = 250 * time.Millisecond, 5 * time.Second

// statusPace is a task's memory of that.
type statusPace struct {
	at      time.Time // When the status is next looked at; zero for now.
	pause   time.Duration
	problem error // Of a rule, at the last look.
}

// status returns the decision about a settled template's status, if one is due. A rule's failure goes into the verdict.
func (s *scheduler) status(t *task, v *core.Verdict, now time.Time) (d *event.Decision) {
	pace := &t.status
	// A write that was not made is paced as a retry is.
	if again := t.last.sum.status && t.last.result != event.Outcome_RESULT_DONE; again || !now.Before(pace.at) {
		d, pace.problem = s.core.Status(v)
		switch {
		case d == nil:
			t.last.sum.status = false
		case len(d.GetQuestions()) > 0: // A question writes nothing, so it is not paced.
		case pace.at.IsZero():
			d, pace.at, pace.pause = nil, now.Add(firstStatus), firstStatus
		case !again:
			pace.pause = min(2*pace.pause, slowestStatus)
			pace.at = now.Add(pace.pause)
		}
	}
	if pace.problem != nil && !v.State.Failing() {
		v.Fail(event.ReasonStatusFailed, pace.problem)
	}
	return d
}
