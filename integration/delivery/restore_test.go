package delivery

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/testing/testhub"
)

const restoreLine = "the hub went back in time"

// revision returns the hub's newest.
func (f *fleet) revision() int {
	f.tb.Helper()
	list, err := f.hub.Resource("Namespace", "").List(f.tb.Context(), metav1.ListOptions{Limit: 1})
	rig.Must(f.tb, err)
	revision, err := strconv.Atoi(list.GetResourceVersion())
	rig.Must(f.tb, err)
	return revision
}

// loseWrites takes a backup and delivers changes after it. It returns the hub's revision after those.
func (f *fleet) loseWrites(namespace string) (backup *testhub.Backup, revision int) {
	f.tb.Helper()
	f.hub.Create(policy(namespace, "all", onBoth, "v1 ConfigMap"), rig.ConfigMap(namespace, "edited"))
	f.east.Await("ConfigMap", namespace+"/edited", "data.key", "value")
	backup, err := f.hub.Backup()
	rig.Must(f.tb, err)
	for i := range 30 {
		f.hub.Patch("ConfigMap", namespace+"/edited", fmt.Sprintf("data: {key: lost-%d}", i))
	}
	f.east.Await("ConfigMap", namespace+"/edited", "data.key", "lost-29")
	// This takes the courier's watch of Clusters into the lost revisions too.
	f.hub.Patch(rig.Clusters, "west", "status: {kubernetesVersion: "+namespace+"}", "status")
	f.awaitVersionRepaired(namespace)
	return backup, f.revision()
}

// overtake creates a template at a revision that Swell has seen, and then writes until the hub is past them all.
func (f *fleet) overtake(namespace string, revision int) {
	f.tb.Helper()
	f.hub.Create(rig.ConfigMap(namespace, "new"))
	f.hub.Patch(rig.Clusters, "west", "status: {kubernetesVersion: "+namespace+"}", "status")
	f.hub.Create(rig.ConfigMap("kube-system", namespace))
	for i := 0; f.revision() < revision+20; i++ {
		f.hub.Patch("ConfigMap", "kube-system/"+namespace, fmt.Sprintf("data: {key: '%d'}", i))
	}
}

// awaitRestored waits until the members and the courier follow the restored hub.
func (f *fleet) awaitRestored(namespace string) {
	f.tb.Helper()
	f.east.Await("ConfigMap", namespace+"/edited", "data.key", "value")
	f.east.Await("ConfigMap", namespace+"/new", "data.key", "value")
	f.awaitVersionRepaired(namespace)
}

// awaitVersionRepaired waits for the courier to undo an edit of west's status, which only its own watch shows it.
func (f *fleet) awaitVersionRepaired(wrong string) {
	f.tb.Helper()
	rig.Eventually(f.tb, func() error {
		version, err := f.hub.Field(rig.Clusters, "west", "status.kubernetesVersion")
		rig.Must(f.tb, err)
		return rig.Want("west's version is repaired", version != wrong, true)
	})
}

func TestRestoredHub(t *testing.T) {
	t.Parallel()
	f := newFleet(t).up()
	const alarm = "swell_hub_restored_timestamp_seconds"
	// A process logs each restore once.
	wantAlarms := func(f *fleet, want int) {
		f.tb.Helper()
		rig.Must(f.tb, rig.Want("alarms in the log", strings.Count(f.engine.Output(), restoreLine), want))
	}
	// The engine outlives each subtest.
	restart := func() { f.engine = f.engine.Again().AwaitReady() }

	f.run("a restart of Swell or of the API server is no restore", "rs-none", func(v *fleet) {
		v.hub.Create(policy("rs-none", "all", onBoth, "v1 ConfigMap"), rig.ConfigMap("rs-none", "a"))
		v.east.Await("ConfigMap", "rs-none/a", "data.key", "value")
		v.hub.Delete("ConfigMap", "rs-none/a")
		v.east.AwaitGone("ConfigMap", "rs-none/a")
		rig.Must(v.tb, v.hub.Restart())
		v.hub.Create(rig.ConfigMap("rs-none", "a"))
		v.east.Await("ConfigMap", "rs-none/a", "data.key", "value")
		v.awaitQuiet()
		rig.Must(v.tb, rig.Want("a baseline", strings.Contains(f.engine.Output(), "listing everything"), false))
		restart()
		rig.Must(v.tb, rig.Want("lists", f.engine.Metric(`swell_bridge_lists_total{kind="ConfigMap"}`), 0))
		rig.Must(v.tb, rig.Want(alarm, f.engine.Metric(alarm), 0))
		rig.Must(v.tb, rig.Want("status", gjson.Get(v.ask("status", "-o", "json"), "restore").Exists(), false))
	})

	f.run("while Swell is down, and the revisions overtake", "rs-down", func(v *fleet) {
		backup, revision := v.loseWrites("rs-down")
		v.awaitQuiet()
		f.engine.Stop()
		rig.Must(v.tb, v.hub.Restore(backup))
		v.overtake("rs-down", revision)
		restart()
		v.awaitRestored("rs-down")
		wantAlarms(f, 1)
		v.checkNewBaseline()

		restart()
		wantAlarms(f, 0)
		rig.Must(v.tb, rig.Want(alarm+" is set", f.engine.Metric(alarm) > 0, true))
		rig.Must(v.tb, rig.Want("status says so", strings.Contains(v.ask("status"), "went back in time"), true))
		rig.Must(v.tb, rig.Want("as JSON", gjson.Get(v.ask("status", "-o", "json"), "restore.noticed").Exists(), true))
	})

	f.run("while Swell is frozen, and the revisions overtake", "rs-frozen", func(v *fleet) {
		backup, revision := v.loseWrites("rs-frozen")
		v.awaitQuiet()
		f.engine.Signal(syscall.SIGSTOP)
		rig.Must(v.tb, v.hub.Restore(backup))
		v.overtake("rs-frozen", revision)
		f.engine.Signal(syscall.SIGCONT)
		v.awaitRestored("rs-frozen")
		wantAlarms(f, 1)
	})

	f.run("while Swell runs, with the revision bumped and compacted", "rs-bumped", func(v *fleet) {
		backup, _ := v.loseWrites("rs-bumped")
		rig.Must(v.tb, v.hub.RestoreBumped(backup))
		v.overtake("rs-bumped", 0)
		v.awaitRestored("rs-bumped")
		wantAlarms(f, 2)
		v.ask("replay", "--verify")
	})
}

// checkNewBaseline reads the log from the newest restore on. Every kind must have been listed and every member
// resynced, and decisions must have been blocked, by unknown bindings, until all other kinds were listed.
func (f *fleet) checkNewBaseline() {
	f.tb.Helper()
	log, detach := rig.Attach(f.tb, f.dir)
	defer detach()
	last, err := log.LastCatalog(f.tb.Context())
	rig.Must(f.tb, err)
	begun := last.GetCatalog().GetHistory().GetBegun()
	rig.Must(f.tb, rig.Want("a baseline follows the restore", begun != 0 && last.BaselineStart() > begun, true))
	unlisted, resynced := map[string]bool{}, map[string]bool{}
	for _, r := range last.GetCatalog().GetResources() {
		if r.Watched() && !api.IsBinding(r.Kind()) {
			unlisted[r.Kind().String()] = true
		}
	}
	span, err := log.Span(f.tb.Context())
	rig.Must(f.tb, err)
	for position := begun; position <= span.Last; position++ {
		e, err := log.Event(f.tb.Context(), position)
		rig.Must(f.tb, err)
		switch kind := e.Ref().GroupKind(); {
		case position == begun:
			rig.Must(f.tb, rig.Want("the first marker", e.GetMarker().GetType(), event.Marker_TYPE_UNKNOWN))
		case e.GetResync().GetType() == event.Resync_TYPE_END:
			resynced[e.GetResync().GetCluster()] = true
		case e.GetMarker().GetType() != event.Marker_TYPE_LISTED:
		case api.IsBinding(kind) && len(unlisted) > 0:
			f.tb.Fatalf("%v was listed before %v", kind, unlisted)
		default:
			delete(unlisted, kind.String())
		}
	}
	rig.Must(f.tb, rig.Want("kinds that were not listed", len(unlisted), 0))
	rig.Must(f.tb, rig.Want("east was resynced", resynced["east"], true))
}
