package core_test

import (
	"flag"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/sim"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/testing/oracle"
)

// TestMain fixes the seed. To search further: go test -run Property -rapid.seed 0 -rapid.checks 5000.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true", "rapid.shrinktime": "3s"} {
		must(name, flag.Set(name, value))
	}
	os.Exit(m.Run())
}

// A world is a hub under random edits. Its first engine writes, and any others only watch.
type world struct {
	editor
	engines []*engine
	past    []*event.Decision
	// switches says that edits may turn delivery on and off. No member joins, and the test places the bindings.
	switches bool
}

func newWorld(t *rapid.T, engines ...*engine) *world {
	settings := event.DefaultSettings()
	settings.Preemption = pick(t, true, true, true, false)
	w := &world{editor: editor{newHub(newCatalog(settings)), t}, engines: engines}
	w.patch(object.Key{Kind: api.Customization, Name: "widgets"}, []byte(widgetRule))
	for range 6 {
		w.template(w.key(templateKinds...))
	}
	w.relist()
	for range 3 {
		w.policy()
	}
	return w
}

// anyWorld mostly delivers, so that its wildcards select.
func anyWorld(t *rapid.T, engines ...*engine) *world {
	w := newWorld(t, engines...)
	addKind(w.catalog, api.Cluster, false)
	w.switches, w.catalog.Settings.Deliver = true, !w.oneIn(3)
	w.relist()
	return w
}

func anyEngine(t *rapid.T) *engine {
	return newEngine(pick[event.Layout](t, 1, 3), pick(t, nil, []object.Kind{configMap}), "")
}

// relist gives up the watches for a baseline.
func (w *world) relist() {
	w.unseen = nil
	for _, e := range w.engines {
		e.baseline(w.hub)
	}
}

// watch logs what is unseen, but for the kinds whose watches lag.
func (w *world) watch(lagging ...object.Kind) {
	w.unseen = slices.DeleteFunc(w.unseen, func(s *sim.Object) bool {
		if slices.Contains(lagging, s.Meta.Key().Kind) {
			return false
		}
		for _, e := range w.engines {
			e.log(e.number(s).Event())
		}
		return true
	})
}

func (w *world) carry(d *event.Decision, limit int) {
	written, err := w.carryOut(d, limit)
	w.t.Logf("decided at %d on %v: %s: %d of %d written, %v", d.GetPosition(), d.Key(), d.GetReason(), written, len(d.GetWrites()), err)
}

func (w *world) edits() {
	for range pick(w.t, 1, 1, 2, 4) {
		w.edit()
	}
	if !w.switches {
		return
	}
	// A decision assumes neither the settings nor the Clusters, so one from before these edits is not repeated.
	switch pick(w.t, 0, 1, 2, 2, 2, 2, 2, 2) {
	case 0:
		w.past = nil
		w.catalog.Settings.Deliver = !w.catalog.GetSettings().GetDeliver()
		w.t.Logf("deliver: %t", w.catalog.GetSettings().GetDeliver())
		for _, e := range w.engines {
			e.log(w.catalog.Event())
		}
	case 1:
		w.past = nil
		secret := w.key(object.Secret)
		w.patchf(clusterKey("far"), `{"spec":{"secretRef":{"namespace":%q,"name":%q}}}`, secret.Namespace, secret.Name)
	}
}

// settle decides dirty keys, and no others, until nothing is left to write.
func (w *world) settle() {
	for range 20 {
		w.watch()
		due := w.engines[0].due()
		for _, d := range due {
			w.carry(d, math.MaxInt)
		}
		if w.past = append(w.past, due...); !w.schedule() && len(due) == 0 {
			return
		}
	}
	w.t.Fatalf("the hub does not settle: %v", w.engines[0].due())
}

// race edits while watches lag, and decisions come late, twice, or are cut short.
func (w *world) race() {
	for range 4 {
		w.edits()
		w.watch(pick(w.t, api.PropagationPolicy, api.ClusterPropagationPolicy, api.ResourceBinding, deployment, configMap))
		due := w.engines[0].due()
		w.past = append(w.past, due...)
		for range min(len(w.past), 2+len(due)) {
			w.carry(pick(w.t, w.past[max(0, len(w.past)-len(due)-4):]...), pick(w.t, 1, 2, 3))
		}
	}
}

// subjects returns every key that can be decided.
func (w *world) subjects() (keys []object.Key) {
	for _, key := range w.Keys() {
		if api.IsBinding(key.Kind) {
			keys = append(keys, must(api.ParseBinding(w.Meta(key), w.Get(key).Body)).Template())
		} else if api.IsPolicy(key.Kind) || api.IsTemplate(key.Kind) {
			keys = append(keys, key)
		}
	}
	return keys
}

func (w *world) wantNoFaults(faults []string) {
	if len(faults) > 0 {
		w.t.Fatalf("the twin disagrees:\n%s", strings.Join(faults, "\n"))
	}
}

func (w *world) wantQuiet(e *engine, who string) {
	for _, key := range w.subjects() {
		if _, d := e.decide(key); d != nil {
			w.t.Fatalf("%s would write to a settled hub: %v", who, d)
		}
	}
}

func (w *world) wantSameVerdicts(a, b *engine) {
	for _, key := range w.subjects() {
		// A partition sees only its own claims on a deleted policy, and leaves the rest to the binder's check.
		if api.IsPolicy(key.Kind) && w.Meta(key).GetDeleting() && len(a.parts) != len(b.parts) {
			continue
		}
		v, u := a.owner(key).Explain(key), b.owner(key).Explain(key)
		if v.State != u.State || v.Reason != u.Reason || v.Policy != u.Policy || v.Binding != u.Binding ||
			!slices.Equal(v.Rivals, u.Rivals) || !slices.Equal(v.RequiredBy, u.RequiredBy) {
			w.t.Fatalf("verdicts differ:\n%+v\n%+v", v, u)
		}
		if d, e := must(core.Diff(v)), must(core.Diff(u)); !proto.Equal(d, e) {
			w.t.Fatalf("decisions differ:\n%v\n%v", d, e)
		}
	}
}

func TestPropertySettlesAsTheTwinSays(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := anyWorld(t, anyEngine(t))
		for range 10 {
			if w.edits(); w.oneIn(8) {
				w.relist()
			}
			before := w.picture()
			w.settle()
			w.wantNoFaults(oracle.CheckSettling(before, w.picture(), w.catalog.GetSettings()))
			w.wantQuiet(w.engines[0], "a key that was left undirtied")
		}
		rebuilt := anyEngine(t)
		rebuilt.baseline(w.hub)
		w.wantQuiet(rebuilt, "a rebuild")
	})
}

func TestPropertyLateDecisionsDoNoHarm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := anyWorld(t, anyEngine(t))
		for range 3 {
			w.race()
			w.settle()
			w.wantNoFaults(oracle.Check(w.picture(), w.catalog.GetSettings()))
			w.wantQuiet(w.engines[0], "a key that was left undirtied")
		}
		settled := w.Version
		for _, d := range rapid.Permutation(w.past).Draw(t, "order") {
			// A first claim cannot assume that no better policy comes. If one came and waits, the late claim is as good as a
			// prompt one. The same holds if an override that the policy depends on has been deleted since.
			v, _ := w.engines[0].decide(d.Key())
			lacksOverride := strings.Contains(v.Reason, "holds it and waits for ") && strings.Contains(v.Reason, "OverridePolicy ")
			if v.State == core.Pending && (v.Policy == (object.Key{}) || lacksOverride) && d.GetPolicy() != nil {
				continue
			}
			if w.carry(d, math.MaxInt); w.Version != settled {
				t.Fatalf("an old decision changed the hub: %v\nThe verdict before it was %v: %s", d, v.State, v.Reason)
			}
		}
	})
}

func TestPropertyLayoutAndStoreChangeNoVerdict(t *testing.T) {
	tempDir := t.TempDir
	rapid.Check(t, func(t *rapid.T) {
		plain, other := newEngine(1, nil, ""), newEngine(pick[event.Layout](t, 2, 5), pick(t, nil, []object.Kind{deployment, configMap}), "")
		if pick(t, append(make([]bool, 9), true)...) {
			other = newEngine(1, nil, tempDir())
		}
		defer other.close()
		w := anyWorld(t, plain, other)
		for range 4 {
			w.edits()
			if w.watch(); w.oneIn(2) {
				other.reopen()
			}
			w.wantSameVerdicts(plain, other)
			w.settle()
		}
	})
}

// So the log can be trimmed up to a baseline.
func TestPropertyBaselineTellsAllThatAnOldIndexKnows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		old, young := newEngine(1, nil, ""), newEngine(1, nil, "")
		w := anyWorld(t, old)
		w.race()
		w.edits()
		young.position, w.engines = old.position, append(w.engines, young)
		w.relist()
		for range 2 {
			w.wantSameVerdicts(old, young)
			w.edits()
			w.watch()
		}
	})
}
