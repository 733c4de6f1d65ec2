package delivery

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/testing/testhub"
)

// It has each accident of docs/recovery.md happen, and runs that page's commands as they stand, in order.
func TestRecovery(t *testing.T) {
	t.Parallel()
	// The member is this test's own, since `swell inherit` looks at every hub's copies there.
	east := rig.NewMember(t, "east", testhub.Start(t))
	f := &fleet{tb: t, hub: rig.StartHub(t), east: east, west: east}
	rig.Must(t, f.hub.StartGC())
	r := rig.NewReader(t, "recovery.md", f.hub.Hub, east, east)
	blocks := r.Blocks()
	next := func() *rig.Process {
		t.Helper()
		block := blocks[0]
		blocks = blocks[1:]
		return r.Run(block)
	}
	const ns = "shop"
	git := []string{
		rig.Namespace(ns), policy(ns, "all", on("east"), claimKind, configMaps),
		rig.VolumeClaim(ns, "orders"), rig.VolumeClaim(ns, "stock"), rig.VolumeClaim(ns, "users"),
	}
	for i := range 60 {
		git = append(git, rig.ConfigMap(ns, fmt.Sprint("c", i)))
	}
	commit := func(more ...string) {
		git = append(git, more...)
		rig.Must(t, os.MkdirAll(filepath.Join(r.Dir, "git"), 0o750))
		text := "---\n" + strings.Join(git, "\n---\n")
		rig.Must(t, os.WriteFile(filepath.Join(r.Dir, "git", "shop.yaml"), []byte(text), 0o600))
	}
	commit()
	east.Join(f.hub)
	f.hub.Create(git...)
	f.engine = r.Run("swell up --deliver --data-dir data --cluster-api-qps 0 &")
	east.AwaitCount("ConfigMap", ns, 60)
	checks := []func(){f.keeps(east, "Namespace", ns)}
	for _, name := range []string{"orders", "stock", "users"} {
		checks = append(checks, f.keeps(east, volumeClaims, ns+"/"+name))
	}
	allKept := func() {
		t.Helper()
		for _, check := range checks {
			check()
		}
	}

	t.Log("A namespace is deleted, and the brake lets a fifth of the 63 copies go.")
	f.hub.Delete("Namespace", ns)
	f.hub.AwaitGone("Namespace", ns)
	f.awaitHeld("east", 63-12)
	contains(t, next().Output(), "orders   ProtectedKind")
	next()
	east.AwaitCount("ConfigMap", ns, 60)
	f.awaitTakenOver(east, volumeClaims, ns+"/orders")
	f.awaitHolds()
	allKept()

	t.Log("The hub is restored. It loses two volume claims, of which Git has one, and a ConfigMap.")
	backup, err := f.hub.Backup()
	rig.Must(t, err)
	commit(rig.VolumeClaim(ns, "invoices"))
	f.hub.Create(rig.VolumeClaim(ns, "invoices"), rig.VolumeClaim(ns, "scratch"), rig.ConfigMap(ns, "trial"))
	checks = append(checks, f.keeps(east, volumeClaims, ns+"/invoices"), f.keeps(east, volumeClaims, ns+"/scratch"))
	f.keeps(east, "ConfigMap", ns+"/trial")
	rig.Must(t, f.hub.Restore(backup))
	f.awaitHolds("invoices:Unexplained", "scratch:Unexplained", "trial:Unexplained")
	contains(t, next().Output(), "went back in time")
	f.awaitTakenOver(east, volumeClaims, ns+"/invoices")
	f.awaitHolds("scratch:Unexplained", "trial:Unexplained")
	next()
	east.AwaitGone("ConfigMap", ns+"/trial")
	east.Await(volumeClaims, ns+"/scratch", marks, "[]")
	allKept()

	t.Log("The hub is lost, and rebuilt from Git.")
	f.engine.Stop()
	rig.Must(t, f.hub.Stop())
	f.hub = rig.Wrap(t, testhub.Start(t))
	r.Use("hub", f.hub.Hub)
	next()
	contains(t, next().Output(), "east inherited from")
	f.awaitTakenOver(east, volumeClaims, ns+"/orders")
	f.awaitTakenOver(east, "ConfigMap", ns+"/c0")
	allKept()
	next()
	rig.Must(t, rig.Want("blocks of commands that were not run", len(blocks), 0))
}
