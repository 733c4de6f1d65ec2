package delivery

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/integration/rig"
)

func TestARoutineBaselineHoldsUpNoEdit(t *testing.T) {
	t.Parallel()
	f := newFleet(t).up("--retention-age=4s")
	f.hub.Create(rig.Namespace("ba"), policy("ba", "p", onBoth, configMaps),
		rig.ConfigMap("ba", "same"), rig.ConfigMap("ba", "edited"), rig.ConfigMap("ba", "deleted"))
	for _, name := range []string{"same", "edited", "deleted"} {
		f.awaitApplied("ba/" + name + "-configmap")
	}
	var memberLists atomic.Int64
	f.east.Front.Use(func(w http.ResponseWriter, r *http.Request, member http.Handler) {
		if rig.IsWholeList(r, "configmaps") {
			memberLists.Add(1)
		}
		member.ServeHTTP(w, r)
	})
	release := f.front.DelayLists(t, "configmaps", "resourcebindings", "propagationpolicies")

	f.hub.Patch("ConfigMap", "ba/edited", `data: {key: later}`)
	f.hub.Create(rig.ConfigMap("ba", "new"))
	f.hub.Delete("ConfigMap", "ba/deleted")
	for _, m := range []*rig.Member{f.east, f.west} {
		m.Await("ConfigMap", "ba/edited", "data.key", "later")
		m.Await("ConfigMap", "ba/new", "data.key", "value")
		m.AwaitGone("ConfigMap", "ba/deleted")
	}
	// The hub's records follow the copies, by however long a busy machine takes.
	f.hub.AwaitGone(rig.Bindings, "ba/deleted-configmap")
	f.hub.Await(rig.Bindings, "ba/edited-configmap", rig.Condition("FullyApplied", "observedGeneration"), "2")
	f.awaitApplied("ba/edited-configmap")
	f.awaitApplied("ba/new-configmap")
	f.awaitQuiet()
	atHub, inMember := f.front.Writes(), f.east.Front.Writes()
	position := func(which string) uint64 { return gjson.Get(f.ask("status", "-o", "json"), "events."+which).Uint() }
	last := position("last")

	release()
	rig.Eventually(t, func() error { return rig.Want("the log is trimmed", position("first") > last, true) })
	rig.Must(t, rig.Want("writes since at the hub", f.front.WritesAfter(atHub), ""))
	rig.Must(t, rig.Want("writes since in the member", f.east.Front.WritesAfter(inMember), ""))
	rig.Must(t, rig.Want("lists in the member", memberLists.Load(), 0))
	f.east.Delete("ConfigMap", "ba/same")
	f.east.Await("ConfigMap", "ba/same", "data.key", "value")
	f.ask("replay", "--verify")
}
