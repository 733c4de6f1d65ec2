package formats

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/infra/broker"
	"github.com/swell-io/swell/internal/testing/testhub"
)

const (
	widgetCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
		metadata: {name: widgets.example.com},
		spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{
			name: v1, served: true, storage: true,
			schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`
	lazyPolicy = `{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy,
		metadata: {namespace: shop, name: lazy},
		spec: {activationPreference: Lazy, resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: lazy}]}}`

	// bulkCopies is how many ConfigMaps the namespace bulk has.
	bulkCopies = 14
	// heldRemovals is how many of them the brake keeps in west. It lets ten removals pass, of which one was earlier.
	heldRemovals = bulkCopies - 9
)

// recordRelease has Swell deliver testdata/fleet to two members with controllers, and saves what Swell, the hub and
// the members have stored.
func recordRelease(t *testing.T, sample string) {
	t.Helper()
	hub := rig.Wrap(t, testhub.Start(t))
	swell(t, "install", "--kubeconfig", hub.Kubeconfig)
	f := newFleet(t, hub, rig.StartRealMember(t, "east", 1), rig.StartRealMember(t, "west", 1))
	for _, server := range f.servers() {
		server.Create(widgetCRD)
		server.AwaitCount("Widget.example.com", "", 0)
	}
	f.join(t, "--label", "env=prod", "--provider", "example", "--region", "one", "--zone", "one-a")
	f.up(t, f.dir)
	f.populate(t)
	f.removeSome(t)
	f.awaitRest(t, f.dir)
	rig.Eventually(t, func() error { return rig.Want("a baseline is complete", len(baselines(t, f.dir)), 1) })

	address, err := broker.Local(f.dir)
	rig.Must(t, err)
	root, err := rig.Root()
	rig.Must(t, err)
	host, err := os.Hostname()
	rig.Must(t, err)
	private := []string{
		address.Token, f.east.Token, f.west.Token, root, os.TempDir() + "/", host + "/", `"` + host + `"`,
	}

	swell(t, "export", "--data-dir", f.dir, "-o", filepath.Join(sample, exportFile))
	f.engine.Stop()
	for _, folder := range folders {
		pack(t, filepath.Join(f.dir, folder), filepath.Join(sample, folder+".zip"), private...)
	}
	for name, server := range f.servers() {
		writeSnapshot(t, snapshotFile(sample, name), snapshotOf(t, server, name, private))
	}
}

func (f *fleet) populate(t *testing.T) {
	t.Helper()
	create := func(file string) {
		text, err := os.ReadFile(filepath.Join("testdata", "fleet", file))
		rig.Must(t, err)
		f.hub.Create(strings.Split(string(text), "\n---\n")...)
	}
	create("policies.yaml")
	f.east.Await("Namespace", "shop", "kind", "Namespace")
	f.east.Create(rig.ConfigMap("shop", "adopted"), rig.ConfigMap("shop", "conflicting"))
	f.awaitRest(t, f.dir) // Each template then meets all the policies.
	create("templates.yaml")
	for i := range bulkCopies {
		f.hub.Create(rig.ConfigMap("bulk", fmt.Sprint("c", i)))
	}
	f.hub.Await(rig.Deployments, "shop/web", "status.readyReplicas", "6")
	f.hub.Await("Job.batch", "shop/import", rig.Condition("Complete", "status"), "True")
	f.hub.Create(lazyPolicy)
	f.hub.Await("ConfigMap", "shop/lazy", rig.Holder, "lazy")

	f.hub.Patch(rig.Deployments, "shop/web", `spec: {minReadySeconds: 1}`)
	f.hub.Await(rig.Deployments, "shop/web", "[status.observedGeneration,status.availableReplicas]", "[3,6]")
}

// removeSome leaves a finished removal, a released copy, and in west a brake that is on.
func (f *fleet) removeSome(t *testing.T) {
	t.Helper()
	f.hub.Create(rig.Deployment("shop", "old"))
	f.hub.Patch(rig.Deployments, "shop/old", `metadata: {labels: {tier: front}}`)
	f.west.Await(rig.Deployments, "shop/old", "status.readyReplicas", "1")
	f.hub.Delete(rig.Deployments, "shop/old")
	f.hub.AwaitGone(rig.Bindings, "shop/old-deployment")

	f.east.Await("ConfigMap", "shop/released", "data.key", "hub")
	f.hub.Delete("ConfigMap", "shop/released")
	f.hub.AwaitGone(rig.Bindings, "shop/released-configmap")

	f.awaitBulk(t, f.west, bulkCopies)
	f.hub.Patch(rig.Policies, "bulk/all", `spec: {placement: {clusterAffinity: {clusterNames: [east]}}}`)
	f.awaitBulk(t, f.west, heldRemovals)
	// One more removal waits because its template is deleted.
	f.hub.Delete("Widget.example.com", "shop/banner")
	f.east.AwaitGone("Widget.example.com", "shop/banner")
	f.hub.Await(rig.Clusters, "west", rig.Condition("RemovalsHeld", "status"), "True")
}

var (
	// dropped are the keys that no sample needs. A lease names its host, and joining stores new credentials.
	dropped = regexp.MustCompile(`^/registry/(leases|masterleases|events|secrets/karmada-cluster)/`)
	// droppedInMembers are those that an API server makes again, and that are not in Swell's log.
	droppedInMembers = regexp.MustCompile(`^/registry/(clusterroles/system:|clusterrolebindings/|flowschemas/|apireg)`)
)

// snapshotOf returns a server's objects, in which none of the private texts may occur.
func snapshotOf(t *testing.T, server *rig.Hub, name string, private []string) *testhub.Snapshot {
	t.Helper()
	snapshot, err := server.Snapshot(t.Context())
	rig.Must(t, err)
	snapshot.Entries = slices.DeleteFunc(snapshot.Entries, func(e testhub.Entry) bool {
		return dropped.Match(e.Key) || name != "hub" && droppedInMembers.Match(e.Key)
	})
	for _, e := range snapshot.Entries {
		for _, text := range private {
			if bytes.Contains(e.Value, []byte(text)) {
				t.Fatalf("%s of %s holds %q", e.Key, name, text)
			}
		}
	}
	return snapshot
}
