package matcher

import (
	"encoding/binary"
	"errors"
	"hash/maphash"
	"log/slog"
	"slices"
	"time"

	"github.com/swell-io/swell/internal/core"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/eventlog"
	"github.com/swell-io/swell/internal/object"
)

// A task sees one key through: decide, wait for the outcome and for the log to show the writes,
// and decide again, until there is nothing to write. So one decision per key is outstanding.
type task struct {
	key   object.Key
	class class
	phase phase
	lane  *lane // Where it is queued or outstanding.

	// Of the last decision.
	position uint64
	sum      checksum
	sentAt   time.Time
	unseen   []object.Key // The targets of its writes, in order. Each is zeroed when the log shows it changed.
	result   event.Outcome_Result

	strikes      int       // Decisions in a row that did not settle it.
	losses       int       // Those of them that got no outcome.
	repeatAt     time.Time // When the same decision may be sent again.
	calmAt       time.Time // When a shared dependency's binding may be written again.
	wakeAt       time.Time
	paced        bool // It rests until calmAt, whatever changes.
	wrote        bool
	failingSince time.Time

	pace
	status statusPace
}

type phase int

const (
	queued  phase = iota
	sent          // It waits for an outcome.
	echoing       // It waits for the log to show what was written.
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

func (a *agenda) decide(t *task, now time.Time) {
	began := time.Now()
	v := a.core.Decide(t.key)
	d, err := core.Diff(v)
	a.timing.Observe(time.Since(began).Seconds())
	if err != nil {
		v.State, v.Failure, v.Reason = core.Failing, event.ReasonApplyFailed, err.Error()
	}
	if a.post.offer(v, t.class, now); d == nil && v.Delivery != nil {
		d = a.status(t, v, now)
	}
	if d == nil {
		a.settle(t, v, now)
		return
	}
	// After a success only the same writes are a repeat: someone undoes them. After anything else a change is worth a try.
	sum := checksumOf(d)
	repeat := sum == t.sum || sum.writes == t.sum.writes && t.result == event.Outcome_RESULT_DONE
	switch {
	case now.Before(t.calmAt):
		a.rest(t, t.calmAt)
	case repeat && now.Before(t.repeatAt):
		a.rest(t, t.repeatAt)
	default:
		if turn := a.turn(t, v, d, now); turn.After(now) {
			a.rest(t, turn)
			return
		}
		if !repeat && t.result == event.Outcome_RESULT_DONE {
			t.strikes = 0
		}
		t.sum = sum
		a.dispatch(t, d, len(v.RequiredBy), now)
	}
}

func (a *agenda) dispatch(t *task, d *event.Decision, requirers int, now time.Time) {
	t.position, t.sentAt = d.GetPosition(), now
	if err := a.send(d, t.class != live); err != nil {
		errorsTotal.WithLabelValues("send").Inc()
		slog.Debug("a decision could not be sent", "object", t.key, "error", err)
		if t.result = event.Outcome_RESULT_STALE; errors.Is(err, eventlog.ErrTooLarge) {
			t.result = event.Outcome_RESULT_FAILED
			a.failed(t, event.ReasonApplyFailed, "its decision cannot be sent: "+err.Error(), now)
		}
		t.strike(now)
		a.rest(t, t.repeatAt)
		return
	}
	decisionsTotal.WithLabelValues([...]string{live: "live", bulk: "bulk", retry: "bulk"}[t.class]).Inc()
	t.phase, t.lane.outstanding[t] = sent, true
	if a.checkAt = earliest(a.checkAt, now.Add(time.Second)); d.WritesStatus() {
		return // The log will not show it.
	}
	for _, w := range d.GetWrites() {
		target := w.GetTarget().GetRef().Key()
		t.unseen, a.awaited[target] = append(t.unseen, target), t
	}
	if requirers > 1 {
		t.calmAt = now.Add(min(time.Duration(requirers)*perRequirer, slowestPace))
	}
}

// strike puts off a repeat of the last decision, for longer each time.
func (t *task) strike(now time.Time) {
	slowest := slowestFailed
	if t.result == event.Outcome_RESULT_STALE {
		slowest = slowestStale
	}
	t.repeatAt = now.Add(min(firstRetry<<min(t.strikes, 16), slowest))
	if t.strikes++; t.strikes > 3 {
		t.class = retry
	}
}

// concluded takes in an outcome. One for an earlier decision than the outstanding one says nothing about it.
func (a *agenda) concluded(o *event.Outcome, now time.Time) {
	t := a.tasks[o.GetRef().Key()]
	if t == nil || t.phase != sent || t.position != o.GetPosition() {
		return
	}
	t.lane.heardAt = now
	// A repeat takes the first one's place in the binder's queue, so it passes others that are not lost.
	if t.losses == 0 && t.sentAt.After(t.lane.answered) {
		t.lane.answered, t.lane.turnaround = t.sentAt, now.Sub(t.sentAt)
	}
	t.phase, t.result, t.losses, t.sentAt = echoing, o.GetResult(), 0, now
	t.wrote = t.wrote || o.GetWritten() > 0 && !t.sum.status
	t.strike(now)
	if t.result == event.Outcome_RESULT_FAILED {
		a.failed(t, o.GetReason(), o.GetError(), now)
	}
	written := min(int(o.GetWritten()), len(t.unseen))
	a.ignore(t, t.unseen[written:])
	t.unseen = t.unseen[:written]
	a.releaseIfSeen(t)
}

// echo takes in that an object changed, and returns the task that was waiting for it, if any.
func (a *agenda) echo(target object.Key) *task {
	t := a.awaited[target]
	if t == nil {
		return nil
	}
	delete(a.awaited, target)
	if i := slices.Index(t.unseen, target); i >= 0 {
		t.unseen[i] = object.Key{}
	}
	a.releaseIfSeen(t)
	return t
}

func (a *agenda) ignore(t *task, targets []object.Key) {
	for _, target := range targets {
		if a.awaited[target] == t {
			delete(a.awaited, target)
		}
	}
}

func (a *agenda) releaseIfSeen(t *task) {
	if t.phase == echoing && !slices.ContainsFunc(t.unseen, func(k object.Key) bool { return a.awaited[k] == t }) {
		a.release(t)
	}
}

func (a *agenda) release(t *task) {
	a.ignore(t, t.unseen)
	delete(t.lane.outstanding, t)
	t.unseen = nil
	a.enqueue(t)
}

// expire gives up on decisions that were lost. Under load an outcome may take long, so one counts
// as lost only if a later one of its lane was answered, or none at all is.
func (a *agenda) expire(now time.Time) {
	a.checkAt = time.Time{}
	for _, l := range a.order {
		for t := range l.outstanding {
			patience := min(max(overdue, min(2*l.turnaround, slowestNews))<<min(t.losses, 8), slowestFailed)
			if t.phase == echoing {
				patience = slowestNews
			}
			passed := t.phase == echoing || l.answered.Sub(t.sentAt) > time.Second || now.Sub(l.heardAt) > patience
			if now.Sub(t.sentAt) <= patience || !passed {
				a.checkAt = now.Add(time.Second)
				continue
			}
			errorsTotal.WithLabelValues("overdue").Inc()
			t.losses++
			t.result, t.repeatAt = event.Outcome_RESULT_STALE, now
			a.release(t)
		}
	}
}

func (a *agenda) rest(t *task, until time.Time) {
	t.phase, t.wakeAt, t.paced = resting, until, until.Equal(t.calmAt)
	a.resting.ReplaceOrInsert(t)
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
	return checksum{maphash.Bytes(seed, writes), maphash.Bytes(seed, grounds), d.WritesStatus()}
}
