package replay_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/query/inspect"
	"github.com/swell-io/swell/internal/query/replay"
	"github.com/swell-io/swell/internal/testing/logtest"
)

func TestAReplayRepeatsEachWorkOnce(t *testing.T) {
	h := logtest.Fleet(t)
	var want, got []string
	note := func(into *[]string, d *event.Decision) {
		if w := d.GetWork(); w != nil {
			*into = append(*into, fmt.Sprint(d.Key(), w.GetCluster(), w.GetVerb(), w.GetDigest(), string(w.GetBody())))
		}
	}
	for _, o := range h.Decisions {
		note(&want, o.Decision)
	}
	l := open(t, h.Export(1))
	_, err := l.Decide(t.Context(), whole(l), replay.Focus{}, func(r replay.Result) error {
		note(&got, r.Decision)
		if r.Decision.WritesStatus() {
			t.Errorf("a status was reported unasked: %v", r.Decision)
		}
		return nil
	})
	slices.Sort(want)
	slices.Sort(got)
	if err != nil || len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q: %v", got, want, err)
	}
}

func TestVerifyNoticesEachPartOfWorkAndStatus(t *testing.T) {
	works := func(d *event.Decision) bool {
		return len(d.GetWork().GetRenderSpec().GetOverrides()) == 0 && d.GetWork().GetBody() != nil
	}
	sums := func(d *event.Decision) bool {
		return d.WritesStatus() && d.Key().Name == "web" && len(d.GetWrites()) == 2
	}
	for part, c := range map[string]struct {
		picks func(*event.Decision) bool
		edit  func(*event.Decision)
		// unseen is for what a redacted log does not hold.
		unseen bool
	}{
		"cluster":  {works, func(d *event.Decision) { d.Work.Cluster = "south" }, false},
		"verb":     {works, func(d *event.Decision) { d.Work.Verb = event.Work_VERB_REMOVE }, false},
		"digest":   {works, func(d *event.Decision) { d.Work.Digest = "other" }, false},
		"body":     {works, func(d *event.Decision) { d.Work.Body = []byte("{}") }, true},
		"status":   {sums, func(d *event.Decision) { d.Writes[1].Body = []byte(`{"replicas":99}`) }, true},
		"statuses": {sums, func(d *event.Decision) { d.Writes = d.GetWrites()[:1] }, true},
	} {
		h := logtest.Fleet(t)
		at := slices.IndexFunc(h.Decisions, func(o event.Order) bool { return c.picks(o.Decision) })
		c.edit(h.Decisions[at].Decision)
		l := open(t, h.Export(1))
		v := verify(t, l)
		if v.Differing != 1 || v.Agreed != len(h.Decisions)-1 || v.First.Recorded.Sequence != uint64(at+1) {
			t.Errorf("%s: %+v", part, v)
		}
		if v := verify(t, slice(t, l, replay.Slice{Redact: true})); !c.unseen && v.Differing != 1 {
			t.Errorf("%s, redacted: %+v", part, v)
		}
	}
}

func TestVerifySkipsADifferenceOnlyUntilARoutineBaselineHasTheCopies(t *testing.T) {
	for renewed, want := range map[bool][2]int{false: {1, 0}, true: {0, 1}} {
		h := logtest.New(t)
		h.Deliver()
		east := h.Join("east", "{}")
		h.Apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: shop, name: all},
			spec: {resourceSelectors: [{apiVersion: v1, kind: ConfigMap}]}}`)
		h.Settle()
		h.Events[h.Relist()-1].GetCatalog().Routine = true
		if renewed {
			east.BeginRenewal()
			east.EndResync()
		}
		before := len(h.Decisions)
		h.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: new}}`)
		h.Settle()
		h.Decisions[before].Writes = nil
		v := verify(t, open(t, h.Export(1)))
		if got := [2]int{v.Skipped[replay.DuringRenewal], v.Differing}; got != want {
			t.Errorf("renewed %v: skipped and differing are %v, want %v", renewed, got, want)
		}
	}
}

// contents returns every message of a log, end to end.
func contents(t *testing.T, l *replay.Log) (all []byte) {
	t.Helper()
	add := func(m proto.Message, err error) {
		must(t, err)
		all, err = proto.MarshalOptions{}.MarshalAppend(all, m)
		must(t, err)
	}
	for e, err := range l.Events(t.Context(), eventlog.Filter{}, 0) {
		add(e.Event, err)
	}
	for o, err := range l.Decisions(t.Context(), eventlog.Filter{}, 0) {
		add(o.Decision, err)
	}
	return all
}

func TestARedactedLogOfDeliveryHidesValuesAndStillAgrees(t *testing.T) {
	h := logtest.Fleet(t)
	// A status may say anything, and the sums repeat it.
	h.Members["east"].Edit(logtest.Deployment("shop", "web"), func(held *event.ObservedCopy) {
		held.Status = []byte(`{"conditions":[{"message":"hunter2","reason":"Broken","status":"False","type":"Available"}],"replicas":3}`)
	})
	h.Members["east"].Edit(logtest.ConfigMap("shop", "banner"),
		func(held *event.ObservedCopy) { held.Status = []byte(`{"output":"hunter3","reason":"hunter4"}`) })
	h.Settle()
	// After this baseline only surveys tell of the copies, and no work.
	start := h.Relist()
	for _, name := range []string{"east", "west", "lab", "north"} {
		h.Members[name].Resync()
	}
	h.Settle()

	plain := open(t, h.Export(1))
	redacted := slice(t, plain, replay.Slice{Redact: true})
	values := []string{
		"postgres://private", "euros", "welcome", "mirror.west", "cache.west", "192.0.2.7", "hunter2", "hunter3",
		"hunter4",
	}
	for _, o := range h.Decisions {
		digest := o.GetWork().GetDigest()
		if digest != "" && o.Key().Name != "shop" && o.Key().Name != "old" { // Those have no values.
			values = append(values, digest) // It would let a short value be guessed.
		}
	}
	before, after := contents(t, plain), contents(t, redacted)
	for _, value := range values {
		if !bytes.Contains(before, []byte(value)) || bytes.Contains(after, []byte(value)) {
			t.Errorf("%q must be in the log, and not in the redacted one", value)
		}
	}
	if v := verify(t, redacted); v.Agreed != len(h.Decisions) {
		t.Errorf("%+v of %d", v, len(h.Decisions))
	}

	states := func(l *replay.Log) (all []string) {
		cores, err := l.Rebuild(t.Context(), l.Layout.Partitions(), l.Held.Last)
		must(t, err)
		list, err := inspect.Local(cores).List(t.Context(), inspect.Selection{Set: inspect.Work}, 0)
		must(t, err)
		for _, item := range list.Items {
			all = append(all, fmt.Sprint(item.Object, item.Copy.Cluster, item.Copy.State))
		}
		return all
	}
	got, want := states(slice(t, open(t, h.Export(start)), replay.Slice{Redact: true})), states(plain)
	if len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}
