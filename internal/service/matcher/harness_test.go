package matcher

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/infra/store"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/testing/logtest"
)

const window = 4

// A harness is the scheduler of the partition of the namespace "shop", on Pebble. The test is its binder and its clock.
type harness struct {
	*scheduler
	t     *testing.T
	hub   *logtest.Hub
	dir   string
	store *store.Store
	now   time.Time

	refuse      error
	outstanding []event.Order
	notices     []*event.Notice
}

// newHarness returns one that has settled a policy for ConfigMaps and Secrets.
func newHarness(t *testing.T) *harness {
	t.Helper()
	d := &harness{t: t, hub: logtest.New(t), dir: t.TempDir(), now: logtest.Start}
	d.open()
	t.Cleanup(func() { d.must(d.store.Close()) })
	d.policy("east")
	d.finish()
	return d
}

func (d *harness) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *harness) open() {
	var err error
	d.store, err = store.Open(d.dir, nil)
	d.must(err)
	c, err := core.New(d.store, logtest.Layout.Of("shop"))
	d.must(err)
	d.scheduler = newScheduler(c, Config{Window: window}, prometheus.ObserverFunc(func(float64) {}), func(decision *event.Decision, bulk bool) error {
		switch {
		case d.refuse != nil:
		case decision.GetNotice() != nil:
			d.notices = append(d.notices, decision.GetNotice())
		default:
			d.outstanding = append(d.outstanding, event.Order{Decision: decision, Bulk: bulk, Time: d.now})
		}
		return d.refuse
	})
}

// restart keeps only what a commit does.
func (d *harness) restart() {
	d.save()
	d.core.Index.Flush()
	d.must(d.store.Commit())
	d.must(d.store.Close())
	d.outstanding = nil
	d.open()
}

func (d *harness) policy(cluster string) {
	d.hub.Apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: shop, name: all}, spec: {
		resourceSelectors: [{apiVersion: v1, kind: ConfigMap}, {apiVersion: v1, kind: Secret}], placement: {clusterAffinity: {clusterNames: [` + cluster + `]}}}}`)
	d.read(live)
}

// put creates or edits templates. Bulk ones are found while the partition catches up.
func (d *harness) put(c class, kind string, names ...string) {
	for _, name := range names {
		d.hub.Apply(fmt.Sprintf(`{apiVersion: v1, kind: %s, metadata: {namespace: shop, name: %q}, data: {edit: "%d"}}`, kind, name, d.hub.Position()))
	}
	d.read(c)
}

func numbered(n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprintf("%03d", i))
	}
	return names
}

func (d *harness) read(c class) {
	for _, e := range d.hub.Events[d.core.Position():] {
		d.note(eventlog.Item[event.Entry]{Value: e}, d.core.Apply(e), c == live, d.now)
	}
}

// pass lets time go by, and wakes the scheduler only when it asks for that.
func (d *harness) pass(span time.Duration) {
	end := d.now.Add(span)
	for next := d.now; !next.IsZero() && !next.After(end); next = d.advance(d.now) {
		d.now = next
	}
	d.now = end
}

// expect checks whose decisions are outstanding, in the order in which they were sent.
func (d *harness) expect(names ...string) {
	d.t.Helper()
	d.pass(0)
	var got []string
	for _, o := range d.outstanding {
		got = append(got, o.Key().Name)
	}
	if !slices.Equal(got, names) {
		d.t.Fatalf("%v are outstanding, want %v", got, names)
	}
}

// take removes the oldest outstanding decision.
func (d *harness) take() event.Order {
	o := d.outstanding[0]
	d.outstanding = d.outstanding[1:]
	return o
}

// answer logs the outcome of a decision that was not carried out.
func (d *harness) answer(o event.Order, result event.Outcome_Result) {
	d.conclude(&event.Outcome{
		Ref: o.GetSubject().GetRef(), Position: o.GetPosition(), Result: result, Reason: event.ReasonApplyFailed, Error: "refused",
	})
}

// conclude hands the scheduler an outcome, ahead of any event that it has yet to read.
// So the outcome has no place in the log, and shares the last event's position.
func (d *harness) conclude(outcome *event.Outcome) {
	e := event.Entry{Event: outcome.Event(), Position: d.core.Position(), Time: d.now}
	d.note(eventlog.Item[event.Entry]{Value: e}, d.core.Apply(e), true, d.now)
}

// write has a binder carry out a decision. The scheduler has yet to read the writes and the outcome.
func (d *harness) write(o event.Order) *event.Outcome {
	outcome, _ := d.hub.Binder.CarryOut(o) // A failure is in the outcome.
	return outcome
}

func (d *harness) carryOut(o event.Order) {
	outcome := d.write(o)
	d.read(live)
	d.conclude(outcome)
}

// finish carries out decisions until all is settled, and returns them.
func (d *harness) finish() (done []event.Order) {
	d.t.Helper()
	for d.pass(0); len(d.outstanding) > 0; d.pass(0) {
		done = append(done, d.take())
		d.carryOut(done[len(done)-1])
	}
	want(d.t, "keys left", d.backlog()+d.failing+d.pending+len(d.awaited), 0)
	return done
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
