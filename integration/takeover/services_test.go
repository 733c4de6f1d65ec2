package takeover

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/swell-io/swell/integration/rig"
)

// The chart's bridges may only read, so there it falls to a binder to record the takeover.
func TestServicesApart(t *testing.T) {
	t.Parallel()
	hub := load(t, "shop.jsonl")
	karmada, nats := newStandIn(t, hub), rig.StartNATS(t, 1)
	writers, readers := rig.NewSite(t, hub.Front(), nats), rig.NewSite(t, hub.Front(), nats)
	readers.Use(func(w http.ResponseWriter, r *http.Request, hub http.Handler) {
		if r.Method == http.MethodGet {
			hub.ServeHTTP(w, r)
		} else {
			rig.Refuse(w, http.StatusForbidden, "Forbidden", "it may only read")
		}
	})
	bridge := readers.Bridge()
	writers.Matcher(t.TempDir())
	bridge.AwaitOutput("the takeover cannot be recorded")
	// The binder's rights come after its start.
	var refused atomic.Int32
	writers.Use(func(w http.ResponseWriter, r *http.Request, hub http.Handler) {
		if r.Method == http.MethodPost && refused.Add(1) <= 2 {
			rig.Refuse(w, http.StatusForbidden, "Forbidden", "its role is on its way")
		} else {
			hub.ServeHTTP(w, r)
		}
	})
	writers.Binder()
	bridge.AwaitReady()
	hub.Await("Secret", "kube-system/swell-digest-key", "immutable", "true")
	statusSays := func(words string) {
		t.Helper()
		rig.Eventually(t, func() error {
			_, out := rig.Run(t, "swell", append(writers.Flags(), "status")...)
			return rig.Want("swell status says "+words+":\n"+out, strings.Contains(out, words), true)
		})
	}
	statusSays("the change waits for `swell accept` (stale-claim)")
	rig.Eventually(t, writers.Idle)
	hub.Await(rig.Deployments, "shop/drifter", rig.Holder, "web")

	hub.Patch(rig.Deployments, "shop/web", `status: {replicas: 2}`, "status")
	karmada.restore()
	statusSays("Karmada's detector or dependencies distributor wrote ResourceBinding shop/web-deployment")
	writers.Swell("resume")
	rig.Swell(t, "accept", "--all", "--kubeconfig", hub.Kubeconfig)
	hub.Await(rig.Deployments, "shop/drifter", rig.Holder, "batch")
	rig.Eventually(t, func() error {
		return rig.Want("alarms", bridge.Metric("swell_rival_writing")+bridge.Metric("swell_takeover_holding"), 0)
	})

	t.Log("where the CRD is Swell's, an uninstall takes the finalizers that nobody else would")
	writers.Swell("pause")
	hub.Patch(definitions, "resourcebindings.work.karmada.io", `metadata: {annotations: null}`)
	hub.Patch(configMaps, "shop/steady", `metadata: {finalizers: [swell.io/purge, example.com/keep]}`)
	writers.Swell("uninstall", "--kubeconfig", hub.Kubeconfig)
	hub.Await(configMaps, "shop/steady", "metadata.finalizers", `["example.com/keep"]`)
	hub.Await(rig.Policies, "shop/web", "metadata.finalizers.#", "1")
	hub.Delete(rig.Bindings, "shop/web-deployment")
	rig.Must(t, rig.Want("the binding stays", hub.Has(rig.Bindings, "shop/web-deployment"), false))

	t.Log("a broken API does not keep the takeover's record")
	hub.Create(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: kube-system, name: swell-takeover, labels: {swell.io/takeover: "1"}}}`,
		`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.broken.example.com}, spec: {group: broken.example.com,
			version: v1, groupPriorityMinimum: 2000, versionPriority: 10, service: {namespace: shop, name: missing}}}`)
	hub.Await("APIService.apiregistration.k8s.io", "v1.broken.example.com", rig.Condition("Available", "status"), "False")
	rig.Eventually(t, func() error {
		_, out := rig.Run(t, "swell", append(writers.Flags(), "uninstall", "--kubeconfig", hub.Kubeconfig)...)
		return rig.Want("the uninstall names the API:\n"+out, strings.Contains(out, "broken.example.com"), true)
	})
	rig.Must(t, rig.Want("the record stays", hub.Has(configMaps, "kube-system/swell-takeover"), false))
}
