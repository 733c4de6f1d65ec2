package matcher

import (
	"log/slog"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/core"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/index"
	"github.com/swell-io/swell/internal/object"
)

// lasting is how long a failure must last to raise a Warning. Manifests that are applied together arrive within it.
const lasting = 2 * time.Second

// settle ends a task whose verdict needs no write, unless it has still to be watched for a while.
func (a *agenda) settle(t *task, v *core.Verdict, now time.Time) {
	switch v.State {
	case core.Failing:
		if !a.failed(t, v.Failure, v.Reason, now) {
			a.rest(t, earliest(t.failingSince.Add(lasting), pending(t.status.at, now)))
			return
		}
	case core.Pending:
		a.setTrouble(t.key, a.core.Index.Trouble(t.key), &index.Trouble{Message: text(v.Reason)})
	case core.Bound, core.Waiting, core.Skipped, core.Absent, core.Active:
		a.setTrouble(t.key, a.core.Index.Trouble(t.key), nil)
	}
	if t.wrote && a.config.NormalEvents && v.State == core.Bound {
		a.announce(t, &event.Notice{Reason: event.ReasonApplied, Message: text(v.Reason)})
	}
	t.wrote = false
	if until := earliest(pending(t.calmAt, now), pending(t.status.at, now)); !until.IsZero() {
		a.rest(t, until)
		return
	}
	t.phase = finished
	delete(a.tasks, t.key)
	a.setDirty(t.key, false)
}

// pending returns a time if it is yet to come, and otherwise zero.
func pending(at, now time.Time) time.Time {
	if now.Before(at) {
		return at
	}
	return time.Time{}
}

// failed records a failure, and raises one Warning once it has lasted. It reports whether that is done.
func (a *agenda) failed(t *task, reason, message string, now time.Time) bool {
	before := a.core.Index.Trouble(t.key)
	trouble := &index.Trouble{Failing: true, Message: text(message), Warned: before.GetWarned()}
	if t.failingSince.IsZero() {
		t.failingSince = now
	}
	if trouble.GetWarned() != reason && now.Sub(t.failingSince) >= lasting {
		slog.Warn("an object is failing", "object", t.key, "reason", reason, "error", trouble.GetMessage())
		a.announce(t, &event.Notice{Warning: true, Reason: reason, Message: trouble.GetMessage()})
		trouble.Warned = reason
	}
	a.setTrouble(t.key, before, trouble)
	return trouble.GetWarned() == reason
}

// announce asks for an Event about the task's object, if that exists.
func (a *agenda) announce(t *task, notice *event.Notice) {
	record := a.core.Index.Record(t.key)
	if record == nil || a.core.Catalog().GetTakeover().GetShadow() {
		return
	}
	d := &event.Decision{Format: event.Format, Position: a.core.Position(), Subject: event.Assume(record.GetMeta()), Notice: notice}
	if a.send(d, true) != nil {
		errorsTotal.WithLabelValues("send").Inc()
	}
}

func (a *agenda) setTrouble(key object.Key, before, after *index.Trouble) {
	if proto.Equal(before, after) {
		return
	}
	a.count(before, -1)
	a.count(after, +1)
	a.core.Index.SetTrouble(key, after)
}

func (a *agenda) count(t *index.Trouble, n int) {
	switch {
	case t.GetFailing():
		a.failing += n
	case t != nil:
		a.pending += n
	}
}

// text fits a message into an Event.
func text(message string) string {
	const longest = 1 << 10
	return strings.ToValidUTF8(message[:min(len(message), longest)], "?")
}
