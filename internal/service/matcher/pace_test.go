package matcher

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

func TestUnverifiedBindingsAreRefreshedGently(t *testing.T) {
	d := newHarness(t)
	d.config.refreshes = rate.NewLimiter(2, 1)
	d.put(bulk, "ConfigMap", numbered(10)...)
	d.finish()
	for _, name := range numbered(10) {
		d.hub.Patch(object.Key{Kind: api.ResourceBinding, Namespace: "shop", Name: name + "-configmap"}, fmt.Sprintf(
			`{"metadata": {"annotations": {%q: null}}, "spec": {"resource": {"resourceVersion": "1"}}}`, api.DigestAnnotation))
	}
	d.read(bulk)
	d.expect("000")
	d.pass(time.Second)
	d.expect("000", "001", "002")

	// A user's edit takes no turn.
	d.put(live, "ConfigMap", "009")
	d.expect("000", "001", "002", "009")
	for len(d.outstanding) > 0 {
		d.carryOut(d.take())
	}

	// The turns that pass during a pause are not taken at once.
	d.now = d.now.Add(time.Minute)
	d.expect("003")
}

func TestLooksAtAWorkAreSpaced(t *testing.T) {
	d, key := newHarness(t), &task{}
	look := func(content string) time.Duration {
		decision, began := &event.Decision{Questions: []*event.Question{{Operation: event.CheckWorks, Id: content}}}, d.now
		for turn := d.turn(key, &core.Verdict{}, decision, d.now); turn.After(d.now); turn = d.turn(key, &core.Verdict{}, decision, d.now) {
			d.now = turn
		}
		return d.now.Sub(began) / time.Second
	}
	var waits []time.Duration
	for _, content := range append(slices.Repeat([]string{"old"}, 8), "new") {
		waits = append(waits, look(content))
	}
	want(t, "seconds before each", fmt.Sprintf("%d", waits), "[2 4 8 16 32 64 120 120 2]")
}
