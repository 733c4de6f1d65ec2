package matcher

import (
	"log/slog"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/health"
	"github.com/swell-io/swell/internal/model/object"
)

// lasting is how long a failure must last to raise a Warning. Manifests that are applied together arrive within it.
const lasting = 2 * time.Second

// settle ends a task whose verdict needs no write, unless it has still to be watched for a while.
func (s *scheduler) settle(t *task, v *core.Verdict, now time.Time) {
	switch {
	case v.State.Failing():
		if warned := s.failed(t, v.Failure, v.Reason, now); !warned && !t.status.awaitsLane {
			s.rest(t, api.Earliest(t.failingSince.Add(lasting), pending(t.status.at, now)))
			return
		}
	case v.State.Pending():
		before := s.core.Index.Trouble(t.key)
		if v.Failure != "" && before.GetWarned() != v.Failure {
			s.announce(t.key, &event.Notice{Warning: true, Reason: v.Failure, Message: text(v.Reason)})
		}
		s.setTrouble(t.key, before, &index.Trouble{Message: text(v.Reason), Warned: v.Failure})
	default:
		s.setTrouble(t.key, s.core.Index.Trouble(t.key), nil)
	}
	for _, n := range s.core.Notices(v, s.config.NormalEvents) {
		if !n.OnWrite && (t.acted || n.Warning) {
			s.announceOnce(t, n)
		}
	}
	if t.status.awaitsLane {
		t.status.awaitsLane = false
		s.enqueueIn(s.statusLane(t), t)
		return
	}
	if until := api.Earliest(pending(t.sharedAt, now), pending(t.status.at, now)); !until.IsZero() {
		s.rest(t, until)
		return
	}
	t.phase = finished
	delete(s.tasks, t.key)
	s.setDirty(t.key, false)
}

// pending returns a time if it is yet to come, and otherwise zero.
func pending(at, now time.Time) time.Time {
	if now.Before(at) {
		return at
	}
	return time.Time{}
}

// transientFor is how long a decision may keep meeting errors such as a 429 before its object counts as failing.
const transientFor = 10 * time.Second

// judge records an outcome that is a failure, or is one more of those errors.
func (s *scheduler) judge(t *task, o *event.Outcome, now time.Time) {
	if o.GetTransient() {
		t.retry.transientSince = api.Earliest(t.retry.transientSince, now)
	} else {
		t.retry.transientSince = time.Time{}
	}
	switch {
	case o.GetResult() == event.Outcome_RESULT_FAILED:
		s.failed(t, o.GetReason(), o.GetError(), now)
	case o.GetTransient() && now.Sub(t.retry.transientSince) >= transientFor:
		s.failed(t, event.ReasonApplyFailed, "it is retried, and keeps failing: "+o.GetError(), now)
	}
}

// failed records a failure, and raises one Warning once it has lasted. It reports whether that is done.
func (s *scheduler) failed(t *task, reason, message string, now time.Time) bool {
	before := s.core.Index.Trouble(t.key)
	trouble := &index.Trouble{Failing: true, Message: text(message), Warned: before.GetWarned()}
	if t.failingSince.IsZero() {
		t.failingSince = now
	}
	if trouble.GetWarned() != reason && now.Sub(t.failingSince) >= lasting {
		slog.Warn("an object is failing", "object", t.key, "reason", reason, "error", trouble.GetMessage())
		s.announce(t.key, &event.Notice{Warning: true, Reason: reason, Message: trouble.GetMessage()})
		trouble.Warned = reason
	}
	s.setTrouble(t.key, before, trouble)
	s.recordHealth(t, health.Level(s.core.Index.Health(t.key).GetLevel()), true, now)
	return trouble.GetWarned() == reason
}

// announceOnce asks for an Event about the task's object or its binding, unless the task has done so before.
func (s *scheduler) announceOnce(t *task, n core.Notice) {
	const most = 64 // A task lasts for as long as its template keeps changing.
	if t.announced[n] {
		return
	}
	if t.announced == nil || len(t.announced) == most {
		t.announced = map[core.Notice]bool{}
	}
	t.announced[n] = true
	about := []object.Key{t.key}
	if n.OfBinding {
		about = s.core.Index.Bindings(t.key)
	}
	for _, key := range about {
		s.announce(key, &event.Notice{Warning: n.Warning, Reason: n.Reason, Message: text(n.Message)})
	}
}

// announce asks for an Event about an object, if that exists.
func (s *scheduler) announce(key object.Key, notice *event.Notice) {
	record := s.core.Index.Record(key)
	if record == nil || s.core.Catalog().GetTakeover().GetShadow() {
		return
	}
	d := &event.Decision{
		Format: event.Format, Position: s.core.Position(), Subject: event.Assume(record.GetMeta()), Notice: notice,
	}
	if err := s.send(d, true); err != nil {
		errorsTotal.WithLabelValues("send").Inc()
	}
}

func (s *scheduler) setTrouble(key object.Key, before, after *index.Trouble) {
	if proto.Equal(before, after) {
		return
	}
	s.count(before, -1)
	s.count(after, +1)
	s.core.Index.SetTrouble(key, after)
}

func (s *scheduler) count(t *index.Trouble, n int) {
	switch {
	case t.GetFailing():
		s.failing += n
	case t != nil:
		s.pending += n
	}
}

// text fits a message into an Event.
func text(message string) string {
	const longest = 1 << 10
	return strings.ToValidUTF8(message[:min(len(message), longest)], "?")
}
