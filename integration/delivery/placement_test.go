package delivery

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/swell-io/swell/integration/rig"
)

const deployments = "apps/v1 Deployment"

// divided returns the replicaScheduling that divides by these weights, written as "east:2".
func divided(weights ...string) string {
	for i, text := range weights {
		name, weight, _ := strings.Cut(text, ":")
		weights[i] = fmt.Sprintf(`{targetCluster: {clusterNames: [%s]}, weight: %s}`, name, weight)
	}
	return `replicaScheduling: {replicaSchedulingType: Divided, replicaDivisionPreference: Weighted, weightPreference: {staticWeightList: [` + strings.Join(weights, ", ") + `]}}`
}

// place makes Deployment web, with two replicas, and a policy p that gives it this placement.
func (f *fleet) place(namespace, placement string) {
	f.tb.Helper()
	f.hub.Create(rig.Deployment(namespace, "web"), policy(namespace, "p", "placement: {"+placement+"}", deployments))
}

func (f *fleet) awaitScheduled(namespace, status, words string) {
	f.tb.Helper()
	f.hub.Await(rig.Bindings, namespace+"/web-deployment", rig.Condition("Scheduled", "status"), status)
	condition, err := f.hub.Field(rig.Bindings, namespace+"/web-deployment", rig.Condition("Scheduled", "[reason,message]"))
	rig.Must(f.tb, err)
	contains(f.tb, strings.ToLower(condition), words)
}

// touchesOnly fails the test if a change has Swell write in another namespace, of the hub, east or west.
func (f *fleet) touchesOnly(namespace string, change func()) {
	f.tb.Helper()
	f.awaitQuiet()
	for _, front := range []*rig.Front{f.front, f.east.Front, f.west.Front} {
		front.Use(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if rig.IsWrite(r) && strings.Contains(r.URL.Path, "/namespaces/") && !strings.Contains(r.URL.Path, "/"+namespace+"/") {
				f.tb.Errorf("a write about another template: %s %s", r.Method, r.URL.Path)
			}
			server.ServeHTTP(w, r)
		})
		defer front.Use(nil)
	}
	change()
	f.awaitQuiet()
}

func TestClustersAndPlacement(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	f.join(f.east, "--provider", "aws", "--region", "us", "--zone", "us-1")
	f.join(f.west, "--provider", "gcp", "--region", "us", "--zone", "us-2")
	north := member(t, "north")
	f.up()
	const tolerant = `clusterTolerations: [{key: cold, operator: Exists, effect: NoSchedule}]`

	f.run("a Cluster shows its readiness, version and APIs", "pl-status", func(f *fleet) {
		f.hub.Await(rig.Clusters, "east", `status.apiEnablements.#(groupVersion=="apps/v1").resources.#(kind=="Deployment").name`, "deployments")
		table, err := f.hub.Kubectl("get", "cluster", "east", "--no-headers")
		rig.Must(f.tb, err)
		contains(f.tb, strings.Join(strings.Fields(table), " "), "east v1.")
		contains(f.tb, strings.Join(strings.Fields(table), " "), map[bool]string{false: " Push True ", true: " Pull True "}[*pulled])
		f.east.Await("Namespace", "pl-status", "metadata.name", "pl-status")
		rig.Must(f.tb, rig.Want("the credentials' namespace was delivered", f.east.Has("Namespace", "karmada-cluster"), false))
	})

	f.run("joining re-places only what it affects", "pl-join", func(f *fleet) {
		f.place("pl-status", ``)
		f.place("pl-join", tolerant)
		f.awaitApplied("pl-status/web-deployment")
		f.awaitApplied("pl-join/web-deployment")
		f.touchesOnly("pl-join", func() {
			f.join(north, "--provider", "aws", "--region", "eu", "--zone", "eu-1", "--taint", "cold:NoSchedule")
			f.awaitPlacement("pl-join/web-deployment", "east:2 north:2 west:2")
			north.For(f.tb).Await(rig.Deployments, "pl-join/web", "spec.replicas", "2")
		})
	})

	for i, c := range []struct{ name, placement, want string }{
		{"all that have no taint", ``, "east:2 west:2"},
		{"a toleration", tolerant, "east:2 north:2 west:2"},
		{"labels", `clusterAffinity: {labelSelector: {matchLabels: {side: west}}}`, "west:2"},
		{"fields, less the excluded", tolerant + `, clusterAffinity: {exclude: [east], fieldSelector: {matchExpressions: [{key: provider, operator: In, values: [aws]}]}}`, "north:2"},
		{"the first affinity that fits", `clusterAffinities: [{affinityName: a, clusterNames: [none]}, {affinityName: b, clusterNames: [west]}, {affinityName: c, clusterNames: [east]}]`, "west:2"},
		{"spread by cluster", `spreadConstraints: [{spreadByField: cluster, minGroups: 1, maxGroups: 1}]`, "east:2"},
		{"spread by region", tolerant + `, spreadConstraints: [{spreadByField: region, minGroups: 2, maxGroups: 2}, {spreadByField: cluster, minGroups: 2, maxGroups: 2}]`, "east:2 north:2"},
		{"spread by provider", tolerant + `, spreadConstraints: [{spreadByField: provider, minGroups: 2, maxGroups: 2}, {spreadByField: cluster, minGroups: 2, maxGroups: 2}]`, "east:2 west:2"},
		{"spread by zone", tolerant + `, spreadConstraints: [{spreadByField: zone, minGroups: 3, maxGroups: 3}, {spreadByField: cluster, minGroups: 1, maxGroups: 3}]`, "east:2 north:2 west:2"},
	} {
		namespace := fmt.Sprint("pl-", i)
		f.run(c.name, namespace, func(f *fleet) {
			f.place(namespace, c.placement)
			f.awaitPlacement(namespace+"/web-deployment", c.want)
			f.awaitApplied(namespace + "/web-deployment")
			for _, m := range []*rig.Member{f.east, f.west, north.For(f.tb)} {
				rig.Must(f.tb, rig.Want("a copy is in "+m.Name, m.Has(rig.Deployments, namespace+"/web"), strings.Contains(c.want, m.Name)))
			}
		})
	}

	f.run("division by weight moves few replicas", "pl-weight", func(f *fleet) {
		f.place("pl-weight", divided("east:2", "west:1"))
		f.hub.Patch(rig.Deployments, "pl-weight/web", `spec: {replicas: 6}`)
		f.awaitPlacement("pl-weight/web-deployment", "east:4 west:2")
		f.east.Await(rig.Deployments, "pl-weight/web", "spec.replicas", "4")
		f.west.Await(rig.Deployments, "pl-weight/web", "spec.replicas", "2")
		f.awaitQuiet()
		writes := f.west.Front.Writes()
		f.hub.Patch(rig.Deployments, "pl-weight/web", `spec: {replicas: 7}`)
		f.east.Await(rig.Deployments, "pl-weight/web", "spec.replicas", "5")
		f.awaitQuiet()
		rig.Must(f.tb, rig.Want("writes to the member whose share stayed", f.west.Front.Writes(), writes))
	})

	for words, spec := range map[string]string{
		"room": `placement: {replicaScheduling: {replicaSchedulingType: Divided, replicaDivisionPreference: Aggregated}}`,
		"fit":  `placement: {clusterAffinity: {clusterNames: [none]}}`,
	} {
		namespace := "pl-" + words
		f.run("not scheduled: "+words, namespace, func(f *fleet) {
			f.hub.Create(rig.Deployment(namespace, "web"), policy(namespace, "p", spec, deployments))
			f.awaitScheduled(namespace, "False", words)
			f.awaitPlacement(namespace+"/web-deployment", "")
		})
	}

	f.run("only clusters that serve the kind", "pl-kind", func(f *fleet) {
		crd := customKind("Placed")
		f.hub.Create(crd, policy("pl-kind", "p", `placement: {}`, "example.com/v1 Placed"))
		f.west.Create(crd)
		f.hub.Create(`{apiVersion: example.com/v1, kind: Placed, metadata: {namespace: pl-kind, name: one}}`)
		f.awaitPlacement("pl-kind/one-placed", "west")
		f.west.Await("Placed.example.com", "pl-kind/one", "metadata.name", "one")
	})

	f.run("relabelling re-places only what it affects", "pl-label", func(f *fleet) {
		f.place("pl-label", `clusterAffinity: {labelSelector: {matchLabels: {canary: "yes"}}}`)
		f.awaitScheduled("pl-label", "False", "")
		f.touchesOnly("pl-label", func() {
			f.join(f.east, "--label", "canary=yes")
			f.east.Await(rig.Deployments, "pl-label/web", "spec.replicas", "2")
			f.join(f.west, "--label", "canary=yes")
			f.join(f.east, "--label", "canary=no")
			f.awaitPlacement("pl-label/web-deployment", "west:2")
			f.east.AwaitGone(rig.Deployments, "pl-label/web")
		})
	})

	f.run("NoExecute takes a member's templates away", "pl-evict", func(f *fleet) {
		f.place("pl-evict", `clusterTolerations: [{operator: Exists}]`)
		f.awaitApplied("pl-evict/web-deployment")
		north := north.For(f.tb)
		f.join(north, "--taint", "cold:NoExecute")
		f.awaitPlacement("pl-join/web-deployment", "east:2 west:2")
		f.hub.Await(rig.Bindings, "pl-join/web-deployment", "spec.gracefulEvictionTasks.#.fromCluster", `["north"]`)
		f.awaitQuiet()
		rig.Must(f.tb, rig.Want("the old copy waits for the others", north.Has(rig.Deployments, "pl-join/web"), true))
		f.east.RollOut("pl-join/web")
		f.west.RollOut("pl-join/web")
		north.AwaitGone(rig.Deployments, "pl-join/web")
		f.awaitPlacement("pl-evict/web-deployment", "east:2 north:2 west:2")
	})

	f.run("an unreachable member keeps its replicas and gets no more, and new credentials need no restart", "pl-away", func(f *fleet) {
		f.place("pl-away", divided("east:1", "west:1"))
		f.west.Await(rig.Deployments, "pl-away/web", "spec.replicas", "1")
		revoked := "Bearer " + f.west.Token
		f.west.Front.Use(func(w http.ResponseWriter, r *http.Request, member http.Handler) {
			if r.Header.Get("Authorization") == revoked {
				r.Header.Set("Authorization", "Bearer revoked")
			}
			member.ServeHTTP(w, r)
		})
		f.west.Front.Drop()
		f.hub.Await(rig.Clusters, "west", rig.Condition("Ready", "status"), "False")
		f.hub.Patch(rig.Deployments, "pl-away/web", `spec: {replicas: 4}`)
		f.awaitPlacement("pl-away/web-deployment", "east:3 west:1")
		f.east.Await(rig.Deployments, "pl-away/web", "spec.replicas", "3")
		f.hub.Patch(rig.Deployments, "pl-away/web", `spec: {minReadySeconds: 7}`)

		f.west.NewToken()
		if *pulled {
			f.gateway.Agents["west"].Kill() // The credentials are in its kubeconfig. The join starts another.
		}
		f.join(f.west)
		f.west.Await(rig.Deployments, "pl-away/web", "[spec.replicas,spec.minReadySeconds]", "[1,7]")
		f.hub.Await(rig.Clusters, "west", rig.Condition("Ready", "status"), "True")
	})

	f.run("unjoin leaves workloads running, and a purge removes only Swell's", "pl-leave", func(f *fleet) {
		f.hub.Create(rig.ConfigMap("pl-leave", "needed"), strings.Replace(rig.Deployment("pl-leave", "web"), "image: app", "image: app, envFrom: [{configMapRef: {name: needed}}]", 1),
			policy("pl-leave", "p", "propagateDeps: true, placement: {"+divided("east:1", "west:1")+"}", deployments))
		f.west.Await(rig.Deployments, "pl-leave/web", "spec.replicas", "1")
		needed, err := f.west.Field("ConfigMap", "pl-leave/needed", "metadata.uid")
		rig.Must(f.tb, err)
		uid, _ := f.west.Field(rig.Deployments, "pl-leave/web", "metadata.uid")
		f.tell("unjoin", "west")
		f.east.Await(rig.Deployments, "pl-leave/web", "spec.replicas", "2")
		f.awaitQuiet()
		f.west.Await(rig.Deployments, "pl-leave/web", "[metadata.uid,spec.replicas]", `["`+uid+`",1]`)

		// Until its status says what it serves, nothing is placed on a member that rejoins. That is no cause to empty it.
		slow, asked := make(chan struct{}), new(atomic.Bool)
		f.front.Use(func(w http.ResponseWriter, r *http.Request, hub http.Handler) {
			if rig.IsWrite(r) && strings.HasSuffix(r.URL.Path, "/clusters/west/status") {
				asked.Store(true)
				select {
				case <-slow:
				case <-t.Context().Done():
				}
			}
			hub.ServeHTTP(w, r)
		})
		f.join(f.west)
		rig.Eventually(f.tb, func() error { return rig.Want("the status is being written", asked.Load(), true) })
		f.awaitQuiet()
		close(slow)
		f.hub.Patch(rig.Deployments, "pl-leave/web", `spec: {replicas: 6}`)
		f.west.Await(rig.Deployments, "pl-leave/web", "[metadata.uid,spec.replicas]", `["`+uid+`",3]`)
		f.awaitQuiet()
		f.west.Await("ConfigMap", "pl-leave/needed", "metadata.uid", needed)
		f.west.Create(rig.Deployment("default", "pl-native"))
		f.tell("unjoin", "west", "--purge")
		rig.Must(f.tb, rig.Want("a copy is left", f.west.Has(rig.Deployments, "pl-leave/web") || f.west.Has(rig.Deployments, "pl-0/web"), false))
		rig.Must(f.tb, rig.Want("the member's own object is left", f.west.Has(rig.Deployments, "default/pl-native"), true))
		rig.Must(f.tb, rig.Want("the credentials are left", f.hub.Has("Secret", "karmada-cluster/west"), false))
		f.east.Await(rig.Deployments, "pl-leave/web", "spec.replicas", "6")
	})
	f.ask("replay", "--verify")
}
