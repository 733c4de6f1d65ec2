package matcher

import (
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/testing/logtest"
)

// fanOut has members do one work after another, each member in turn and one every 100 microseconds.
// It returns how many copies were planned for each that was delivered.
func fanOut(t *testing.T, members, templates int) float64 {
	t.Helper()
	names := numbered(members)
	d := newFleetHarness(t, names...)
	d.put(bulk, "ConfigMap", numbered(templates)...)
	d.run(0)
	for done := 0; done < members*templates; {
		for _, name := range names {
			if works := d.works[name]; len(works) > 0 {
				d.apply(works[0])
				d.works[name], done = works[1:], done+1
			}
			d.run(100 * time.Microsecond)
		}
	}
	for range 60 {
		d.run(time.Second)
	}
	want(t, "what is left", d.backlog()+d.dispatcher.pending+len(d.dispatcher.inflight)+d.verdicts.copies, 0)
	return float64(d.verdicts.planned) / float64(members*templates)
}

func TestFanOutGrowsWithTheMembersAndNotWithTheirSquare(t *testing.T) {
	for name, c := range map[string]struct{ few, many, templates int }{
		"one template":                {25, 200, 1},
		"more than fit into a window": {largeFleet, 3 * largeFleet, routeWindow + 16},
	} {
		few, many := fanOut(t, c.few, c.templates), fanOut(t, c.many, c.templates)
		t.Logf("%s: a copy is planned %.1f times with %d members, and %.1f with %d", name, few, c.few, many, c.many)
		if many > 1.5*few {
			t.Errorf("%s: a copy costs %.1f times as much with %d members as with %d", name, many/few, c.many, c.few)
		}
	}
}

func TestResyncsOfManyMembersAreDecidedTogether(t *testing.T) {
	const templates = 2 * smallSweep
	names := numbered(4 * largeFleet)
	d := newFleetHarness(t, names...)
	d.put(bulk, "ConfigMap", numbered(templates)...)
	for range 3 {
		for _, name := range names {
			d.drain(name)
		}
		d.run(2 * longestReportDelay)
	}
	before := d.verdicts.planned
	for _, name := range names {
		d.hub.Members[name].Resync()
		d.read(live)
		d.run(5 * time.Millisecond)
	}
	d.run(2 * longestReportDelay)
	want(t, "what is left", d.backlog()+d.dispatcher.pending, 0)
	if times := (d.verdicts.planned - before) / (len(names) * templates); times < 1 || times > 4 {
		t.Errorf("a copy is planned %d times for the resyncs of %d members", times, len(names))
	}
}

func TestAMemberThatIsBehindGetsNoOutdatedWork(t *testing.T) {
	const templates = routeWindow + 1
	names := numbered(largeFleet)
	d := newFleetHarness(t, names...)
	d.put(bulk, "ConfigMap", numbered(templates)...)
	first := d.collect(names[0])
	want(t, "the first window", len(first), routeWindow)

	// The last template's verdict is cached. It is edited, and a slot is freed before the scheduler gets to it.
	last := numbered(templates)[routeWindow]
	d.put(bulk, "ConfigMap", last)
	d.apply(first[0])
	d.dispatcher.advance(d.now)
	for _, o := range d.outstanding {
		if o.GetWork().GetVerb() == event.Work_VERB_APPLY && o.Key().Name == last {
			sent, now := gjson.GetBytes(o.GetWork().GetBody(), "data"), gjson.GetBytes(d.core.Index.Body(o.Key()), "data")
			want(t, "the content", sent.Raw, now.Raw)
		}
	}
	want(t, "the rest", len(d.drain(names[0])), 1)
}

func TestAnOldOutcomeMeetsAKeyThatWaitsForReports(t *testing.T) {
	d := newFleetHarness(t, numbered(largeFleet)...)
	d.run(time.Minute)
	key := logtest.ConfigMap("shop", "a")
	d.markLater(key, false, d.now)
	outcome := &event.Outcome{Ref: d.core.Resource(key.Kind).GetRef().At(key.Namespace, key.Name)}
	want(t, "it can wait", d.canWait(event.Entry{Event: outcome.Event()}), false)
}
