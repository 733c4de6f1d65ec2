package services

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/app/wiring"
	"github.com/swell-io/swell/internal/model/event"
)

// awaitKnown waits until `swell why` says that an object exists, or that it does not.
func awaitKnown(t *testing.T, s *rig.Site, namespace, name string, exists bool) {
	t.Helper()
	rig.Eventually(t, func() error {
		_, output := rig.Run(t, "swell", append(s.Flags(), "why", name, "-n", namespace, "-o", "json")...)
		state := gjson.Get(output, "state").Str
		if state == "" || state == "pending" && !exists {
			return fmt.Errorf("why says: %s", output)
		}
		return rig.Want(name+" exists", state != "absent", exists)
	})
}

// passLostRevisions writes until a restored hub's revision is above those that it lost. That hides the restore.
func passLostRevisions(hub *rig.Hub) {
	for i := range 50 {
		hub.Create(rig.ConfigMap("kube-system", fmt.Sprint("filler-", i)))
	}
}

// Two shadows share the kinds, so neither may write, and only one of them has seen the write that is lost.
func TestBridgesThatWereCutOffNoticeARestore(t *testing.T) {
	t.Parallel()
	hub := rig.StartHub(t)
	namespace := stock(hub)[0]
	s := rig.NewSite(t, hub.Front(), rig.StartNATS(t, 1))
	bridges := []*rig.Process{s.Bridge("--shadow"), s.Bridge("--shadow")}
	s.Matcher(t.TempDir())
	for _, bridge := range bridges {
		bridge.AwaitReady()
	}
	backup, err := hub.Backup()
	rig.Must(t, err)
	for i := range 20 {
		hub.Create(rig.ConfigMap(namespace, fmt.Sprint("lost-", i)))
	}
	awaitKnown(t, s, namespace, "configmap/lost-19", true)

	mend := s.Hang()
	rig.Must(t, hub.Restore(backup))
	hub.Create(rig.Deployment(namespace, "new"))
	passLostRevisions(hub)
	mend()

	awaitKnown(t, s, namespace, "configmap/lost-19", false)
	awaitKnown(t, s, namespace, "deploy/new", true)
	rig.Must(t, rig.Want("status says so", strings.Contains(s.Swell("status"), "went back in time"), true))
	for _, bridge := range bridges {
		rig.Must(t, rig.Want("the metric is set", bridge.Metric("swell_hub_restored_timestamp_seconds") > 0, true))
	}
	rig.Must(t, rig.Want("writes", s.Writes(), 0))
}

// The list of a routine baseline is read before the restore, and reaches the bridge after it.
func TestAListFromBeforeARestoreIsNotBelieved(t *testing.T) {
	t.Parallel()
	hub := rig.StartHub(t)
	namespace := stock(hub)[0]
	backup, err := hub.Backup()
	rig.Must(t, err)
	hub.Create(rig.ConfigMap(namespace, "lost"))
	s := rig.NewSite(t, hub.Front(), rig.StartNATS(t, 1))
	s.Bridge("--shadow", "--retention-age=4s")
	s.Matcher(t.TempDir())
	awaitKnown(t, s, namespace, "configmap/lost", true)

	release := s.DelayLists(t, "configmaps")
	rig.Must(t, hub.Restore(backup))
	hub.Create(rig.ConfigMap(namespace, "new"))
	passLostRevisions(hub)
	release()

	awaitKnown(t, s, namespace, "configmap/lost", false)
	awaitKnown(t, s, namespace, "configmap/new", true)
	rig.Must(t, rig.Want("status says so", strings.Contains(s.Swell("status"), "went back in time"), true))
}

// A leader may log a catalog after NATS has lost its data and before it notices. That names positions of the lost log.
func TestACatalogOfALostLogIsReplaced(t *testing.T) {
	t.Parallel()
	hub := rig.StartHub(t)
	namespaces := stock(hub)
	s := rig.NewSite(t, hub.Front(), rig.StartNATS(t, 1))
	for _, p := range []*rig.Process{s.Bridge(), s.Bridge(), s.Matcher(t.TempDir()), s.Binder()} {
		p.AwaitReady()
	}
	address := settings.New()
	address.NATS.URL = s.NATS.URL
	log, detach, err := wiring.Attach(t.Context(), address)
	rig.Must(t, err)
	defer detach()

	const far = 1_000_000
	for _, baseline := range []uint64{0, far + 1} {
		last, err := log.LastCatalog(t.Context())
		rig.Must(t, err)
		late := last.GetCatalog()
		late.Baseline, late.History = baseline, &event.History{Begun: far, Time: time.Now().Unix()}
		position, err := log.Append(t.Context(), late.Event())
		rig.Must(t, err)
		rig.Eventually(t, func() error {
			complete, err := log.Baselines(t.Context())
			return errors.Join(err, rig.Want("a later baseline is complete",
				slices.ContainsFunc(complete, func(e event.Entry) bool {
					return e.GetBaseline().GetStart() > position && e.GetBaseline().GetStart() < far
				}), true))
		})
		edit(hub, namespaces)()
	}
}
