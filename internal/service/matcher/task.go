package matcher

import (
	"encoding/binary"
	"errors"
	"hash/maphash"
	"log/slog"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A task sees one key through: decide, wait for the outcome and for the log to show the writes,
// and decide again, until there is nothing to write. So one decision per key is outstanding.
//
//	Phase    Input                                              Next phase
//	queued   a verdict with writes that are due                 sent
//	queued   a verdict whose writes have to wait                resting
//	queued   a status that is due, and no room in its lane      queued, in that lane
//	queued   a verdict without writes                           finished; resting if a status or Warning is to come
//	sent     the binder's outcome                               echoing
//	sent     no outcome in time                                 queued
//	echoing  the log shows every write, or not in time          queued
//	resting  wakeAt, or an event about the key unless paced     queued
type task struct {
	key   object.Key
	class class
	phase phase
	lane  *lane // Where it is, or was last, queued or outstanding. Never nil.

	last  attempt
	retry retryState
	// wakeAt ends a rest. An event ends it sooner, unless it is paced.
	wakeAt time.Time
	paced  bool
	// sharedAt is when the binding of a dependency with many workloads may be written again.
	sharedAt time.Time
	// acted says that something was written or sent for the key, so that its successes are announced. announced has
	// those that were, and failingSince when a failure began.
	acted        bool
	announced    map[core.Notice]bool
	failingSince time.Time

	pace
	status statusPace
	lag    lag
}

// An attempt is a decision that was sent.
type attempt struct {
	position uint64
	sum      checksum
	sentAt   time.Time
	unseen   []object.Key // The targets of its writes, in order. Each is zeroed when the log shows it changed.
	result   event.Outcome_Result
	notices  []core.Notice // They are announced if it succeeds.
}

// A retryState counts a task's attempts in a row that did not settle it.
type retryState struct {
	count  int
	losses int // Those that got no outcome.
	// at is when the same decision may be sent again.
	at time.Time
	// transientSince is when the attempts began to meet errors such as a 429; zero if the last one did not.
	transientSince time.Time
}

// A phase is a task's or an inflightWork's. Their tables say what each means.
type phase int

const (
	queued phase = iota
	sent
	echoing
	resting
	finished
)

const (
	firstRetry = 50 * time.Millisecond
	// A race is retried at least this often, and a failure at least that often.
	slowestStale, slowestFailed = 5 * time.Second, 2 * time.Minute

	// overdue is how long a decision may go without news before it counts as lost.
	overdue = 5 * time.Second
	// slowestNews bounds the wait where the hub is known to be slow: for an outcome, or for its watches to show a write.
	slowestNews = 20 * time.Second

	// A binding that lists n workloads is written at most once in n times perRequirer.
	perRequirer, slowestPace = time.Millisecond, 5 * time.Second
)

func (s *scheduler) decide(t *task, now time.Time) {
	delete(s.deferred, t)
	began := time.Now()
	v := s.verdicts.decide(t.key)
	d, err := core.Diff(v)
	s.timing.Observe(time.Since(began).Seconds())
	if err != nil {
		v.Fail(event.ReasonApplyFailed, err)
	}
	s.dispatcher.offer(v, t.class, now)
	working := false
	for range v.PendingWorks() {
		t.acted, working = true, true
		break
	}
	s.noteDelivery(t, v)
	s.dispatcher.wakeUsers(v, d != nil && t.class != retry)
	if d == nil && !working {
		defer func() { s.traces.served(t.key, t.phase == finished) }()
	}
	d = s.keepUp(t, v, d, now)
	if d == nil && v.Delivery != nil {
		d = s.status(t, v, now)
	}
	// A key whose writes have failed stays stuck until it needs none.
	s.recordHealth(t, v.Health().Level, d != nil && s.failing > 0 && s.core.Index.Trouble(t.key).GetFailing(), now)
	if d == nil {
		s.settle(t, v, now)
		return
	}
	// If the same writes are needed again right after they succeeded, another controller is reverting them: back off.
	// After a failure, a decision that differs in anything is sent at once, since the difference may be the cure.
	sum := checksumOf(d)
	repeat := sum == t.last.sum || sum.writes == t.last.sum.writes && t.last.result == event.Outcome_RESULT_DONE
	switch {
	case now.Before(t.sharedAt):
		s.rest(t, t.sharedAt)
	case repeat && now.Before(t.retry.at):
		s.rest(t, t.retry.at)
	default:
		if turn := s.turn(t, v, d, now); turn.After(now) {
			s.rest(t, turn)
			return
		}
		if !repeat && t.last.result == event.Outcome_RESULT_DONE {
			t.retry.count = 0
		}
		t.last.sum, t.last.notices = sum, nil
		if len(d.GetWrites()) > 0 && !sum.status {
			t.last.notices = s.core.Notices(v, s.config.NormalEvents)
		}
		if t.lag.active && !sum.status && d.GetReservation() == nil {
			s.dispatcher.remember(v)
		}
		s.dispatch(t, d, len(v.RequiredBy), now)
	}
}

func (s *scheduler) dispatch(t *task, d *event.Decision, requirers int, now time.Time) {
	t.last.position, t.last.sentAt = d.GetPosition(), now
	if err := s.send(d, t.class != live); err != nil {
		errorsTotal.WithLabelValues("send").Inc()
		slog.Debug("a decision could not be sent", "object", t.key, "error", err)
		t.last.result = event.Outcome_RESULT_STALE
		if errors.Is(err, eventlog.ErrTooLarge) {
			t.last.result = event.Outcome_RESULT_FAILED
			s.failed(t, event.ReasonApplyFailed, "its decision cannot be sent: "+err.Error(), now)
		}
		t.backOff(now)
		s.rest(t, t.retry.at)
		return
	}
	decisionsTotal.WithLabelValues([...]string{live: "live", bulk: "bulk", retry: "bulk"}[t.class]).Inc()
	t.phase, t.lane.outstanding[t] = sent, true
	s.checkAt = api.Earliest(s.checkAt, now.Add(time.Second))
	if d.AboutStatus() {
		t.status.unwritten = t.status.unwritten && !d.WritesStatus()
		return // The log will not show it.
	}
	for _, w := range d.GetWrites() {
		target := w.GetTarget().GetRef().Key()
		t.last.unseen, s.awaited[target] = append(t.last.unseen, target), t
		t.status.unwritten = t.status.unwritten || w.GetVerb() == event.Write_VERB_CREATE && api.IsBinding(target.Kind)
	}
	if requirers > 1 {
		t.sharedAt = now.Add(min(time.Duration(requirers)*perRequirer, slowestPace))
	}
}

// backOff puts off a repeat of the last decision, for longer each time.
func (t *task) backOff(now time.Time) {
	slowest := slowestFailed
	if t.last.result == event.Outcome_RESULT_STALE {
		slowest = slowestStale
	}
	t.retry.at = now.Add(backoff.Delay(firstRetry, slowest, t.retry.count))
	t.retry.count++
	if t.retry.count > 3 {
		t.class = retry
	}
}

// concluded takes in an outcome. One for an earlier decision than the outstanding one says nothing about it.
func (s *scheduler) concluded(o *event.Outcome, now time.Time) {
	t := s.tasks[o.GetRef().Key()]
	if t == nil || t.phase != sent || t.last.position != o.GetPosition() {
		return
	}
	t.lane.heardAt = now
	// A repeat takes the first one's place in the binder's queue, so it passes others that are not lost.
	if t.retry.losses == 0 && t.last.sentAt.After(t.lane.answered) {
		t.lane.answered, t.lane.turnaround = t.last.sentAt, now.Sub(t.last.sentAt)
	}
	t.phase, t.last.result, t.retry.losses, t.last.sentAt = echoing, o.GetResult(), 0, now
	t.acted = t.acted || o.GetWritten() > 0
	for _, n := range t.last.notices {
		if n.OnWrite && o.GetResult() == event.Outcome_RESULT_DONE {
			s.announceOnce(t, n)
		}
	}
	t.backOff(now)
	s.judge(t, o, now)
	written := min(int(o.GetWritten()), len(t.last.unseen))
	s.ignore(t, t.last.unseen[written:])
	t.last.unseen = t.last.unseen[:written]
	s.releaseIfSeen(t)
}

// echo takes in that an object changed, and returns the task that was waiting for it, if any.
func (s *scheduler) echo(target object.Key) *task {
	t := s.awaited[target]
	if t == nil {
		return nil
	}
	delete(s.awaited, target)
	if i := slices.Index(t.last.unseen, target); i >= 0 {
		t.last.unseen[i] = object.Key{}
	}
	s.releaseIfSeen(t)
	return t
}

func (s *scheduler) ignore(t *task, targets []object.Key) {
	for _, target := range targets {
		if s.awaited[target] == t {
			delete(s.awaited, target)
		}
	}
}

func (s *scheduler) releaseIfSeen(t *task) {
	awaited := func(k object.Key) bool { return s.awaited[k] == t }
	if t.phase == echoing && !slices.ContainsFunc(t.last.unseen, awaited) {
		s.release(t)
	}
}

func (s *scheduler) release(t *task) {
	s.ignore(t, t.last.unseen)
	delete(t.lane.outstanding, t)
	t.last.unseen = nil
	s.enqueue(t)
}

// expire gives up on decisions that were lost. Under load an outcome may take long, so one counts
// as lost only if a later one of its lane was answered, or none at all is.
func (s *scheduler) expire(now time.Time) {
	s.checkAt = time.Time{}
	for _, l := range s.order {
		for t := range l.outstanding {
			patience := backoff.Delay(max(overdue, min(2*l.turnaround, slowestNews)), slowestFailed, t.retry.losses)
			if t.phase == echoing {
				patience = slowestNews
			}
			overtaken := t.phase == echoing || l.answered.Sub(t.last.sentAt) > time.Second || now.Sub(l.heardAt) > patience
			if now.Sub(t.last.sentAt) <= patience || !overtaken {
				s.checkAt = now.Add(time.Second)
				continue
			}
			errorsTotal.WithLabelValues("overdue").Inc()
			t.retry.losses++
			t.last.result, t.retry.at = event.Outcome_RESULT_STALE, now
			s.release(t)
		}
	}
}

func (s *scheduler) rest(t *task, until time.Time) {
	t.phase, t.wakeAt, t.paced = resting, until, until.Equal(t.sharedAt)
	s.resting.ReplaceOrInsert(t)
}

// A checksum tells whether two decisions make the same writes, and whether on the same grounds.
type checksum struct {
	writes, grounds uint64
	status          bool
}

var seed = maphash.MakeSeed()

func checksumOf(d *event.Decision) checksum {
	var writes, grounds []byte
	assume := func(a *event.Assumption) { grounds = binary.BigEndian.AppendUint64(grounds, a.GetFingerprint()) }
	assume(d.GetSubject())
	assume(d.GetPolicy())
	for _, cause := range d.GetCauses() {
		assume(cause)
	}
	for _, w := range d.GetWrites() {
		assume(w.GetTarget())
		writes = binary.BigEndian.AppendUint64(append(writes, byte(w.GetVerb())), maphash.Bytes(seed, w.GetBody()))
	}
	for _, q := range d.GetQuestions() {
		writes = append(writes, q.GetOperation()+q.GetId()...)
	}
	if r := d.GetReservation(); r != nil {
		writes, _ = proto.MarshalOptions{Deterministic: true}.MarshalAppend(writes, r) // Sending it reports that error.
	}
	return checksum{maphash.Bytes(seed, writes), maphash.Bytes(seed, grounds), d.AboutStatus()}
}
