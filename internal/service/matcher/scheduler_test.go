package matcher

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/event"
)

func TestEachKindHasAWindow(t *testing.T) {
	d := newHarness(t)
	d.put(bulk, "ConfigMap", numbered(100)...)
	d.expect("000", "001", "002", "003")
	want(t, "keys in memory are fewer than the dirty ones", len(d.tasks) < 100, true)

	d.put(bulk, "Secret", "other")
	d.expect("000", "001", "002", "003", "other")
	d.carryOut(d.take())
	d.expect("001", "002", "003", "other", "004")
	want(t, "further decisions", len(d.finish()), 100)
}

func TestLiveWorkPassesBulkWork(t *testing.T) {
	d := newHarness(t)
	d.put(bulk, "ConfigMap", "a")
	d.put(live, "ConfigMap", "b")
	d.expect("b", "a")
	want(t, "which are bulk", [2]bool{d.outstanding[0].Bulk, d.outstanding[1].Bulk}, [2]bool{false, true})
	d.finish()

	// One is a task already, the other only dirty.
	d.put(bulk, "ConfigMap", numbered(100)...)
	d.pass(0)
	d.put(live, "ConfigMap", "010", "099")
	d.expect("000", "001", "002", "003", "010", "099")
	want(t, "decisions", len(d.finish()), 100)
}

func TestAKeyBehindTheWalkIsNotMissed(t *testing.T) {
	d := newHarness(t)
	d.put(bulk, "ConfigMap", numbered(100)[2:]...)
	d.pass(0)
	d.put(bulk, "ConfigMap", "001", "000")
	want(t, "decisions", len(d.finish()), 100)
}

func TestOnlyAWidePolicyIsBulkWork(t *testing.T) {
	for templates, bulky := range map[int]bool{smallSweep: false, smallSweep + 1: true} {
		d := newHarness(t)
		d.put(bulk, "ConfigMap", numbered(templates)...)
		d.finish()
		d.policy("west")
		done := d.finish()
		want(t, "decisions", len(done), templates)
		want(t, "some are of the other class", slices.ContainsFunc(done, func(o event.Order) bool { return o.Bulk != bulky }), false)
	}
}

func TestOneDecisionPerKeyIsOutstanding(t *testing.T) {
	d := newHarness(t)
	d.put(live, "ConfigMap", "a")
	for range 5 {
		d.expect("a")
		d.put(live, "ConfigMap", "a")
	}
	d.answer(d.take(), event.Outcome_RESULT_STALE)
	want(t, "decisions for five edits", len(d.finish()), 1)
}

func TestAKeyWaitsUntilTheLogShowsItsWrites(t *testing.T) {
	d := newHarness(t)
	d.put(live, "ConfigMap", "a")
	d.expect("a")
	d.conclude(d.write(d.take()))
	d.pass(overdue)
	d.expect()
	d.read(live)
	want(t, "further decisions", len(d.finish()), 0)
}

// pauses fails the next decisions about one key, and returns how long each took to come.
func (d *harness) pauses(n int, result event.Outcome_Result) string {
	var all []time.Duration
	for range n {
		answered := d.now
		for next := d.advance(d.now); len(d.outstanding) == 0; next = d.advance(d.now) {
			want(d.t, "the key is forgotten", next.IsZero(), false)
			d.now = next
		}
		all = append(all, d.now.Sub(answered))
		d.answer(d.take(), result)
	}
	return fmt.Sprint(all)
}

func TestAFailureBacksOffAndWarnsOnce(t *testing.T) {
	d := newHarness(t)
	d.put(live, "ConfigMap", "a")
	want(t, "pauses", d.pauses(6, event.Outcome_RESULT_FAILED), "[0s 50ms 100ms 200ms 400ms 800ms]")
	want(t, "failing keys and Warnings within two seconds", [2]int{d.failing, len(d.notices)}, [2]int{1, 0})
	want(t, "pauses", d.pauses(9, event.Outcome_RESULT_FAILED), "[1.6s 3.2s 6.4s 12.8s 25.6s 51.2s 1m42.4s 2m0s 2m0s]")

	d.restart()
	d.pauses(10, event.Outcome_RESULT_FAILED)
	want(t, "failing keys and Warnings", [2]int{d.failing, len(d.notices)}, [2]int{1, 1})
	want(t, "the Warning", d.notices[0].GetWarning() && d.notices[0].GetReason() == event.ReasonApplyFailed, true)

	// An edit may be the cure, so it does not wait.
	d.put(live, "ConfigMap", "a")
	want(t, "decisions", len(d.finish()), 1)
}

func TestARaceIsRetriedSoonerAndRaisesNoWarning(t *testing.T) {
	d := newHarness(t)
	d.put(live, "ConfigMap", "a")
	want(t, "pauses", d.pauses(10, event.Outcome_RESULT_STALE), "[0s 50ms 100ms 200ms 400ms 800ms 1.6s 3.2s 5s 5s]")
	want(t, "failing keys and Warnings", d.failing+len(d.notices), 0)
}

func TestA429ThatLastsRaisesAWarning(t *testing.T) {
	d := newHarness(t)
	d.put(live, "ConfigMap", "a")
	refuseFor := func(span time.Duration) [2]int {
		for end := d.now.Add(span); d.now.Before(end); {
			for d.pass(firstRetry); len(d.outstanding) > 0; {
				o := d.take()
				d.conclude(&event.Outcome{
					Ref: o.GetSubject().GetRef(), Position: o.GetPosition(),
					Result: event.Outcome_RESULT_STALE, Transient: true, Error: "too many requests",
				})
			}
		}
		return [2]int{d.failing, len(d.notices)}
	}
	want(t, "failing keys and Warnings at first", refuseFor(transientFor), [2]int{0, 0})
	want(t, "failing keys and Warnings later", refuseFor(time.Minute), [2]int{1, 1})
	want(t, "the Warning", d.notices[0].GetMessage(), "it is retried, and keeps failing: too many requests")
	d.pass(slowestStale)
	want(t, "decisions once the hub takes them", len(d.finish()), 1)
}

func TestKeysThatKeepFailingLeaveTheWindow(t *testing.T) {
	d := newHarness(t)
	d.put(live, "ConfigMap", numbered(window)...)
	for range 4 {
		for d.pass(time.Second); len(d.outstanding) > 0; {
			d.answer(d.take(), event.Outcome_RESULT_FAILED)
		}
	}
	d.pass(time.Second)
	d.put(live, "ConfigMap", "a", "b", "c", "d")
	d.expect("000", "a", "b", "c", "d")
}

func TestALostDecisionIsMadeAgain(t *testing.T) {
	d := newHarness(t)
	d.put(live, "ConfigMap", "a")
	d.expect("a")
	first := d.take()
	d.pass(overdue)
	d.expect()
	d.put(live, "ConfigMap", "a")
	d.pass(time.Second)
	d.expect("a")

	// The first one's outcome says nothing of the second, which gets twice the time.
	d.answer(first, event.Outcome_RESULT_STALE)
	d.take()
	d.pass(2 * overdue)
	d.expect()
	d.pass(time.Second)
	want(t, "decisions", len(d.finish()), 1)
}

func TestASlowBinderLosesNothing(t *testing.T) {
	d := newHarness(t)
	d.put(live, "ConfigMap", numbered(window)...)
	for i := range window {
		d.pass(overdue - time.Second)
		d.expect(numbered(window)[i:]...)
		d.carryOut(d.take())
	}
	want(t, "further decisions", len(d.finish()), 0)
}

func TestARepeatThatIsAnsweredFirstMakesNoOtherLookLost(t *testing.T) {
	d := newHarness(t)
	d.put(live, "ConfigMap", "a")
	d.pass(overdue - 2*time.Second)
	d.put(live, "ConfigMap", "b")
	d.pass(3*time.Second + time.Millisecond)
	d.expect("a", "b", "a")
	d.pass(time.Second)
	d.carryOut(d.outstanding[2])
	d.pass(overdue - time.Second)
	d.expect("a", "b", "a")
}

func TestADecisionThatCannotBeSentIsKept(t *testing.T) {
	for err, failing := range map[error]int{errors.New("NATS is away"): 0, eventlog.ErrTooLarge: 1} {
		d := newHarness(t)
		d.refuse = err
		d.put(live, "ConfigMap", "a")
		d.pass(time.Second)
		want(t, "failing keys", d.failing, failing)
		d.refuse = nil
		d.pass(time.Second)
		want(t, "decisions", len(d.finish()), 1)
	}
}

func TestARestartKeepsAllThatIsUnsettled(t *testing.T) {
	d := newHarness(t)
	d.put(bulk, "ConfigMap", numbered(smallSweep+1)...)
	d.finish()
	d.put(live, "Secret", "sent")
	d.expect("sent")
	d.put(live, "Secret", "queued")
	d.policy("west") // A sweep that has not begun.
	d.restart()
	want(t, "decisions", len(d.finish()), smallSweep+3)
	d.restart()
	want(t, "decisions after a quiet restart", len(d.finish()), 0)
}
