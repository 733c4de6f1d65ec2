package matcher

import (
	"time"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/model/event"
)

// A pace spaces the decisions that nobody is waiting for, and whose load falls on Karmada.
type pace struct {
	// refreshAt is the task's turn at the refresh of an unverified binding.
	refreshAt time.Time

	// checked is the content whose Works were looked at, that many times. The next look is due at checkAt.
	checked string
	checks  int
	checkAt time.Time
}

const (
	// firstCheck gives Karmada the time to render a Work before it is looked at.
	firstCheck = 2 * time.Second
	// turnLasts keeps the turns that passed during a pause from being taken all at once.
	turnLasts = 5 * time.Second
)

// turn returns when a decision may be sent. If that is not after now, it counts as sent.
func (s *scheduler) turn(t *task, v *core.Verdict, d *event.Decision, now time.Time) time.Time {
	if q := d.WorksCheck(); q != nil {
		if q.GetId() != t.checked {
			t.checked, t.checks, t.checkAt = q.GetId(), 0, now.Add(firstCheck)
		}
		if now.Before(t.checkAt) {
			t.class = retry // Its window is neither the edits' nor the bulk work's.
			return t.checkAt
		}
		t.checks++
		t.checkAt = now.Add(backoff.Delay(firstCheck, slowestFailed, t.checks))
	} else if v.Refresh && s.config.refreshes != nil {
		if now.Sub(t.refreshAt) > turnLasts {
			t.refreshAt = now.Add(s.config.refreshes.ReserveN(now, 1).DelayFrom(now))
		}
		return t.refreshAt
	}
	return now
}
