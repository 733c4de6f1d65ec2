package matcher

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/tidwall/sjson"

	"github.com/swell-io/swell/internal/core"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/logtest"
	"github.com/swell-io/swell/internal/store"
)

const window = 4

// A desk is the agenda of the partition of the namespace "shop", on Pebble. The test is its binder and its clock.
type desk struct {
	*agenda
	t     *testing.T
	hub   *logtest.Hub
	dir   string
	store *store.Store
	now   time.Time

	refuse      error
	outstanding []event.Order
	notices     []*event.Notice
}

// newDesk returns one that has settled a policy for ConfigMaps and Secrets.
func newDesk(t *testing.T) *desk {
	t.Helper()
	d := &desk{t: t, hub: logtest.New(t), dir: t.TempDir(), now: logtest.Start}
	d.open()
	t.Cleanup(func() { d.must(d.store.Close()) })
	d.policy("east")
	d.finish()
	return d
}

func (d *desk) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *desk) open() {
	var err error
	d.store, err = store.Open(d.dir, nil)
	d.must(err)
	c, err := core.New(d.store, logtest.Layout.Of("shop"))
	d.must(err)
	d.agenda = newAgenda(c, Config{Window: window}, prometheus.ObserverFunc(func(float64) {}), func(decision *event.Decision, bulk bool) error {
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
func (d *desk) restart() {
	d.save()
	d.core.Index.Flush()
	d.must(d.store.Commit())
	d.must(d.store.Close())
	d.outstanding = nil
	d.open()
}

func (d *desk) policy(cluster string) {
	d.hub.Apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: shop, name: all}, spec: {
		resourceSelectors: [{apiVersion: v1, kind: ConfigMap}, {apiVersion: v1, kind: Secret}], placement: {clusterAffinity: {clusterNames: [` + cluster + `]}}}}`)
	d.read(live)
}

// put creates or edits templates. Bulk ones are found while the partition catches up.
func (d *desk) put(c class, kind string, names ...string) {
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

func (d *desk) read(c class) {
	for _, e := range d.hub.Events[d.core.Position():] {
		d.note(e, d.core.Apply(e), c == live, d.now)
	}
}

// pass lets time go by, and wakes the agenda only when it asks for that.
func (d *desk) pass(span time.Duration) {
	end := d.now.Add(span)
	for next := d.now; !next.IsZero() && !next.After(end); next = d.advance(d.now) {
		d.now = next
	}
	d.now = end
}

// expect checks whose decisions are outstanding, in the order in which they were sent.
func (d *desk) expect(names ...string) {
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
func (d *desk) take() event.Order {
	o := d.outstanding[0]
	d.outstanding = d.outstanding[1:]
	return o
}

// answer logs an outcome. The hub has no place for one, so it shares the last event's position.
func (d *desk) answer(o event.Order, result event.Outcome_Result) {
	outcome := &event.Outcome{Ref: o.GetSubject().GetRef(), Position: o.GetPosition(), Result: result}
	if result == event.Outcome_RESULT_DONE {
		outcome.Written = uint32(len(o.GetWrites()))
	} else {
		outcome.Reason, outcome.Error = event.ReasonApplyFailed, "refused"
	}
	e := event.Entry{Event: outcome.Event(), Position: d.core.Position(), Time: d.now}
	d.note(e, d.core.Apply(e), true, d.now)
}

// write makes a decision's writes, which the agenda has yet to read.
func (d *desk) write(o event.Order) {
	for _, w := range o.GetWrites() {
		body := w.GetBody()
		if w.GetStamp() {
			var err error
			body, err = sjson.SetBytes(body, "spec.resource.resourceVersion", "1")
			d.must(err)
		}
		if w.GetVerb() == event.Write_VERB_CREATE {
			d.hub.ApplyJSON(body)
		} else {
			d.hub.Patch(w.GetTarget().GetRef().Key(), string(body))
		}
	}
}

func (d *desk) carryOut(o event.Order) {
	d.write(o)
	d.read(live)
	d.answer(o, event.Outcome_RESULT_DONE)
}

// finish carries out decisions until all is settled, and returns them.
func (d *desk) finish() (done []event.Order) {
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
