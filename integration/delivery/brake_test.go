package delivery

import (
	"fmt"
	"net/http"
	"os"
	"sync"
	"testing"

	"github.com/swell-io/swell/integration/rig"
)

// awaitMetric waits for a value of one of the courier's metrics of a member.
func (f *fleet) awaitMetric(name, cluster string, want float64) {
	f.tb.Helper()
	series := fmt.Sprintf(`swell_courier_%s{cluster=%q`, name, cluster)
	rig.Eventually(f.tb, func() error { return rig.Want(series, f.engine.Metric(series), want) })
}

func (f *fleet) awaitHeld(cluster string, n int) {
	f.tb.Helper()
	f.awaitWords(rig.Clusters, cluster, rig.Condition("RemovalsHeld", "message"), fmt.Sprintf("%d held: ", n))
	f.awaitMetric("removals_held", cluster, float64(n))
}

// wipe kills the engine and deletes its log and its indexes.
func (f *fleet) wipe() *fleet {
	f.tb.Helper()
	f.engine.Kill()
	rig.Must(f.tb, os.RemoveAll(f.dir))
	return f
}

func TestBrakeAndPurge(t *testing.T) {
	t.Parallel()
	const all, share, floor = 20, 4, "--removal-brake-floor=2"
	f := newFleet(t).up(floor)
	label := func(f *fleet, cluster, tier string) {
		f.hub.Patch(rig.Clusters, cluster, `metadata: {labels: {tier: `+tier+`}}`)
	}
	label(f, "east", "prod")
	label(f, "west", "prod")
	f.hub.Create(rig.Namespace("br"), policy("br", "p", `placement: {clusterAffinity: {labelSelector: {matchLabels: {tier: prod}}}}`, configMaps))
	for i := range all {
		f.hub.Create(rig.ConfigMap("br", fmt.Sprint("c", i)))
	}
	// If the five Namespaces counted, one more copy would go.
	f.hub.Create(rig.Namespace("br-1"), rig.Namespace("br-2"), rig.Namespace("br-3"), rig.Namespace("br-4"))
	f.awaitMetric("copies", "east", all+5)
	f.awaitMetric("copies", "west", all+5)

	f.run("a mistyped label takes a share, and raises the alarm", "br-typo", func(f *fleet) {
		label(f, "east", "prud")
		f.awaitHeld("east", all-share)
		f.east.AwaitCount("ConfigMap", "br", all-share)
		f.engine.AwaitOutput("the brake holds removals")
		f.awaitMetric("removals_held", "west", 0)

		f.hub.Create(policy("br-typo", "p", onBoth, configMaps), rig.ConfigMap("br-typo", "one"))
		f.east.Await("ConfigMap", "br-typo/one", "data.key", "value")
	})

	f.wipe().up(floor)

	f.run("the brake outlasts a wipe, and an approval lets the rest go", "br-approve", func(f *fleet) {
		rig.Eventually(f.tb, func() error {
			return rig.Want("all were asked for again", f.engine.Metric(`swell_courier_work_seconds_count{cluster="east",result="held"}`) >= all-share, true)
		})
		f.awaitHeld("east", all-share)
		f.east.AwaitCount("ConfigMap", "br", all-share)
		contains(f.tb, f.tell("approve"), fmt.Sprintf("east approved: %d held\n", all-share))
		f.east.AwaitCount("ConfigMap", "br", 0)
		f.hub.Await(rig.Clusters, "east", "["+rig.Condition("RemovalsHeld", "status")+`,metadata.annotations.swell\.io/approve]`, `["False"]`)
		f.awaitMetric("removals_held", "east", 0)
		label(f, "east", "prod")
		f.east.AwaitCount("ConfigMap", "br", all)
	})

	f.run("an undo restores all, and an approval then removes nothing", "br-undo", func(f *fleet) {
		label(f, "west", "prud")
		f.awaitHeld("west", all-share)
		label(f, "west", "prod")
		f.west.AwaitCount("ConfigMap", "br", all)
		f.awaitQuiet()
		writes := f.west.Front.Writes()
		f.tell("approve", "west")
		f.hub.Await(rig.Clusters, "west", rig.Condition("RemovalsHeld", "status"), "False")
		f.awaitQuiet()
		rig.Must(f.tb, rig.Want("the writes to west", f.west.Front.Writes(), writes))
	})

	f.run("a removal whose cause has gone deletes nothing", "br-stale", func(f *fleet) {
		const one = "br-stale/one"
		f.hub.Create(policy("br-stale", "p", onBoth, configMaps), rig.ConfigMap("br-stale", "one"))
		f.awaitApplied(one + "-configmap")
		uid := f.field(f.west.Hub, "ConfigMap", one, "metadata.uid")
		reads := hold(f.west, func(r *http.Request) bool { return r.URL.Path == "/api/v1/namespaces/br-stale/configmaps/one" })
		f.hub.Patch(rig.Policies, "br-stale/p", `spec: {`+on("east")+`}`)
		reads.await(f.tb, 1)
		f.hub.Patch(rig.Policies, "br-stale/p", `spec: {`+onBoth+`}`)
		f.awaitPlacement(one+"-configmap", "east west")
		reads.open()
		f.hub.Patch("ConfigMap", one, `data: {key: later}`)
		f.west.Await("ConfigMap", one, "[metadata.uid,data.key]", `["`+uid+`","later"]`)
	})

	f.run("a purge waits for the member, passes the brake, and spares what is not Swell's", "br-purge", func(f *fleet) {
		f.east.Await("Namespace", "br-purge", "kind", "Namespace")
		f.east.Create(rig.ConfigMap("br-purge", "adopted"))
		f.hub.Create(customKind("Cog"), customKind("Ratchet"), rig.ConfigMap("br-purge", "adopted"), rig.Deployment("br-purge", "preserved"),
			policy("br-purge", "adopt", "conflictResolution: Overwrite, "+on("east"), configMaps, "example.com/v1 Cog"),
			policy("br-purge", "preserve", on("east"), "apps/v1 Deployment"),
			`{apiVersion: example.com/v1, kind: Cog, metadata: {namespace: br-purge, name: ours}}`,
			`{apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: crds}, spec: {resourceSelectors: [
				{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, name: cogs.example.com},
				{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, name: ratchets.example.com}], `+on("east")+`}}`)
		for _, binding := range []string{"adopted-configmap", "preserved-deployment", "ours-cog"} {
			f.awaitApplied("br-purge/" + binding)
		}
		f.east.Create(`{apiVersion: example.com/v1, kind: Ratchet, metadata: {namespace: default, name: theirs}}`)
		label(f, "east", "prud")
		f.hub.Await(rig.Clusters, "east", rig.Condition("RemovalsHeld", "status"), "True")

		// East never hears that the Deployment is to be preserved.
		mend := f.cut(f.east)
		f.hub.Patch(rig.Policies, "br-purge/preserve", `spec: {preserveResourcesOnDeletion: true}`)
		f.hub.Await(rig.Bindings, "br-purge/preserved-deployment", "spec.preserveResourcesOnDeletion", "true")
		fails(f.tb, "east is not ready", "swell", "unjoin", "east", "--purge", "--timeout=200ms", "--kubeconfig", f.hub.Kubeconfig)
		mend()
		f.tell("unjoin", "east", "--purge")
		rig.Must(f.tb, rig.Want("the ConfigMaps left", len(f.east.List("ConfigMap", "br")), 0))
		awaitDeleting(f.east.Hub, "Namespace", "br")
		f.east.AwaitGone(definitions, "cogs.example.com")
		for kind, path := range map[string]string{"ConfigMap": "br-purge/adopted", rig.Deployments: "br-purge/preserved", "Namespace": "br-purge", definitions: "ratchets.example.com"} {
			f.east.Await(kind, path, "[metadata.deletionTimestamp,"+marks+"]", "[[]]")
		}
		f.west.AwaitCount("ConfigMap", "br", all)
		f.awaitMetric("member_ready", "east", 0)
	})
	f.ask("replay", "--verify")
}

// A dam holds some of a member's requests until it is opened.
type dam struct {
	open func()

	mu         sync.Mutex
	held, most int
}

func hold(m *rig.Member, matches func(*http.Request) bool) *dam {
	opened := make(chan struct{})
	d := &dam{open: sync.OnceFunc(func() { close(opened) })}
	m.Front.Use(func(w http.ResponseWriter, r *http.Request, member http.Handler) {
		if matches(r) {
			d.add(+1)
			select {
			case <-opened:
			case <-r.Context().Done():
			}
			d.add(-1)
		}
		member.ServeHTTP(w, r)
	})
	return d
}

func (d *dam) add(n int) (most int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.held += n
	d.most = max(d.most, d.held)
	return d.most
}

// await waits until the most requests that were ever held at once are n.
func (d *dam) await(tb testing.TB, n int) {
	tb.Helper()
	rig.Eventually(tb, func() error { return rig.Want("the most requests held at once", d.add(0), n) })
}
