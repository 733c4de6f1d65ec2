package delivery

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/infra/kube"
)

func TestMembersInTrouble(t *testing.T) {
	t.Parallel()
	f := newFleet(t).up("--concurrent-status-syncs=2", "--removal-brake-share=1")
	testHealth(f)
	if !*pulled {
		testCredentials(f)
	}
	testSlowness(f)
}

func awaitUnready(f *fleet, cluster, reason, words string) {
	f.tb.Helper()
	f.awaitWords(rig.Clusters, cluster, rig.Condition("Ready", "[status,reason]"), `["False","`+reason+`"]`)
	f.awaitWords(rig.Clusters, cluster, rig.Condition("Ready", "message"), words)
}

func testCredentials(f *fleet) {
	f.run("a Cluster that is written by hand gets work only if it is sound", "he-hand", func(f *fleet) {
		f.hub.Create(`{apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: twin}, spec: {}}`)
		awaitUnready(f, "twin", "BadCredentials", "no spec.secretRef")
		aim := func(spec string) { f.hub.Patch(rig.Clusters, "twin", `spec: {`+spec+`}`) }
		aim(`apiEndpoint: "` + f.field(f.hub, rig.Clusters, "east", "spec.apiEndpoint") + `", secretRef: {namespace: he-hand, name: keys}`)
		awaitUnready(f, "twin", "BadCredentials", "Secret he-hand/keys")
		f.hub.Create(`{apiVersion: v1, kind: Secret, metadata: {namespace: he-hand, name: keys}, stringData: {tls.crt: hunter2, tls.key: hunter2}}`)
		aim(`insecureSkipTLSVerification: true`)
		awaitUnready(f, "twin", "BadCredentials", "not valid PEM")
		aim(`secretRef: {namespace: karmada-cluster, name: east}`)
		awaitUnready(f, "twin", "ClusterRefused", "already joined as east")
		aim(`id: another`)
		awaitUnready(f, "twin", "ClusterRefused", "is not the one that was joined")
		hub, err := kube.LoadConfig(f.front.Kubeconfig, "")
		rig.Must(f.tb, err)
		aim(`apiEndpoint: "` + hub.Host + `"`)
		awaitUnready(f, "twin", "ClusterRefused", "it is the hub itself")
		f.hub.Delete(rig.Clusters, "twin")
		rig.Eventually(f.tb, func() error {
			_, metrics := f.engine.Get("/metrics")
			return rig.Want("a Cluster that left has metrics", strings.Contains(metrics, `swell_courier_member_ready{cluster="twin"}`), false)
		})
	})

	f.run("new credentials are taken while the old ones still work", "he-rotate", func(f *fleet) {
		var writer atomic.Value
		f.west.Front.Use(func(w http.ResponseWriter, r *http.Request, member http.Handler) {
			if rig.IsWrite(r) {
				writer.Store(r.Header.Get("Authorization"))
			}
			member.ServeHTTP(w, r)
		})
		surveys := f.engine.Metric(`swell_courier_surveys_total{cluster="west"}`)
		f.west.NewToken()
		f.west.Join(f.hub)
		f.awaitMetric("surveys_total", "west", surveys+1)
		f.hub.Create(policy("he-rotate", "p", onBoth, configMaps), rig.ConfigMap("he-rotate", "one"))
		f.west.Await("ConfigMap", "he-rotate/one", "data.key", "value")
		rig.Must(f.tb, rig.Want("it was written with the new token", writer.Load() == "Bearer "+f.west.Token, true))
	})
}

func testHealth(f *fleet) {
	f.run("a member that is not ready says so, and keeps its APIs", "he-ready", func(f *fleet) {
		f.awaitMetric("member_ready", "west", 1)
		f.west.Front.Use(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			rig.Refuse(w, http.StatusInternalServerError, "InternalError", "etcd is away")
		})
		f.west.Front.Drop()
		awaitUnready(f, "west", "ClusterNotReady", "it answers 500")
		f.awaitMetric("member_ready", "west", 0)
		rig.Must(f.tb, rig.Want("its kinds were blamed first", strings.Contains(f.engine.Output(), "ready in part"), false))
		f.hub.Await(rig.Clusters, "west", `status.apiEnablements.#(groupVersion=="batch/v1").resources.#.kind`, `["CronJob","Job"]`)
		f.west.Front.Use(nil)
		f.awaitReason("west", "ClusterReady")
		f.awaitMetric("member_ready", "west", 1)
	})

	f.run("a silent member's status is unknown", "he-silent", func(f *fleet) {
		const web = "he-silent/web"
		f.hub.Create(policy("he-silent", "p", onBoth, "apps/v1 Deployment"), rig.Deployment("he-silent", "web"))
		f.awaitApplied(web + "-deployment")
		f.east.RollOut(web)
		f.west.RollOut(web)
		f.hub.Await(rig.Deployments, web, "status.readyReplicas", "4")
		mend := f.cut(f.west)
		f.hub.Await(rig.Deployments, web, "status.readyReplicas", "2")
		f.hub.Await(rig.Bindings, web+"-deployment", "[status.aggregatedStatus.#.health,"+rig.Condition("FullyApplied", "status")+"]", `[["Healthy","Unknown"],"Unknown"]`)
		f.awaitAnswer("west: unknown", "why", "deploy/web", "-n", "he-silent")
		f.awaitAnswer("no answer for ", "get", "work", "-n", "he-silent")
		mend()
		f.hub.Await(rig.Deployments, web, "status.readyReplicas", "4")
	})

	f.run("a kind that may not be listed holds up no other, and is made good later", "he-list", func(f *fleet) {
		const web = "he-list/web"
		f.hub.Create(policy("he-list", "p", onBoth, configMaps, "apps/v1 Deployment"), rig.Deployment("he-list", "web"))
		f.awaitApplied(web + "-deployment")
		f.cut(f.west)
		mend := refuse(f.west, func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/deployments") })
		f.awaitWords(rig.Clusters, "west", rig.Condition("Ready", "message"), "cannot be listed (1): Deployment.apps")
		f.awaitMetric("unreadable_kinds", "west", 1)
		f.hub.Delete(rig.Deployments, web)
		f.hub.Create(rig.ConfigMap("he-list", "one"))
		f.west.Await("ConfigMap", "he-list/one", "data.key", "value")
		mend()
		f.west.AwaitGone(rig.Deployments, web)
		f.hub.AwaitGone(rig.Bindings, web+"-deployment")
		f.awaitMetric("unreadable_kinds", "west", 0)
	})

	f.run("a pause stops the writing to members too", "he-pause", func(f *fleet) {
		const one = "he-pause/one"
		f.hub.Create(policy("he-pause", "p", on("east"), configMaps), rig.ConfigMap("he-pause", "one"))
		f.awaitApplied(one + "-configmap")
		f.ask("pause")
		contains(f.tb, f.ask("status"), "the counts by health are from before the pause")
		f.east.Delete("ConfigMap", one)
		f.awaitQuiet()
		f.expect(f.east, "ConfigMap", one, false)
		f.ask("resume")
		f.east.Await("ConfigMap", one, "data.key", "value")
	})

	f.run("N status workers look at N copies at once", "he-status", func(f *fleet) {
		const each = 5
		f.hub.Create(policy("he-status", "p", on("east"), "apps/v1 Deployment"))
		for i := range each {
			f.hub.Create(rig.Deployment("he-status", fmt.Sprint("d", i)))
			f.awaitApplied(fmt.Sprintf("he-status/d%d-deployment", i))
		}
		// A new autoscaler has its target read again.
		reads := hold(f.east, func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/he-status/deployments/") })
		defer reads.open()
		for i := range each {
			f.east.Create(autoscaler("he-status", fmt.Sprint("d", i)))
		}
		f.awaitMetric("queue_depth", "east", each-2)
		reads.await(f.tb, 2)
	})
}
