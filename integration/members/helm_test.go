package members

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/swell-io/swell/integration/rig"
)

// helmWaits runs the commands of docs/gitops.md on a chart whose replicas are duplicated, and overridden in west.
func (f *fleet) helmWaits() {
	const apiServices, api = "APIService.apiregistration.k8s.io", "v1.store.example.com"
	f.namespace = "store"
	r := rig.NewReader(f.t, "gitops.md", f.hub.Hub, f.east, f.west, filepath.Dir(rig.HelmProgram(f.t)))
	rig.Must(f.t, os.CopyFS(filepath.Join(r.Dir, "chart"), os.DirFS("testdata/chart")))
	blocks := r.Blocks()
	r.Run(blocks[0])
	f.hub.Create(`{apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {namespace: store, name: fewer}, spec: {
		resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}],
		overrideRules: [{targetCluster: {clusterNames: [west]}, overriders: {plaintext: [{path: /spec/replicas, operator: replace, value: 1}]}}]}}`)

	// No check below waits: Helm has to have done that.
	expect := func(image, hook string) {
		f.t.Helper()
		for m, replicas := range map[*rig.Member]string{f.east: "3", f.west: "1"} {
			f.expect(m.Hub, rig.Deployments, "store/web", "[spec.template.spec.containers.0.image,status.replicas,status.updatedReplicas,status.availableReplicas]",
				`["`+image+`"`+strings.Repeat(","+replicas, 3)+`]`)
			f.expect(m.Hub, "Job.batch", "store/migrate", "[spec.template.spec.containers.0.image,status.succeeded]", `["`+hook+`",1]`)
			f.expect(m.Hub, apiServices, api, "spec.group", "store.example.com")
		}
		f.expect(f.hub, rig.Deployments, "store/web", "[status.replicas,status.readyReplicas]", "[3,3]")
	}
	commands := strings.Split(blocks[1], "\n")
	r.Run(commands[0])
	for i, want := range [][2]string{{"store:1", "migrate-1"}, {"store:2", "migrate-2"}, {"store:1", "migrate-2"}} {
		r.Run(commands[i+1])
		expect(want[0], want[1])
	}
	rig.Must(f.t, rig.Want("the hub has the APIService", f.hub.Has(apiServices, api), false))
	rig.Must(f.t, rig.Want("the Secrets in east", len(f.east.List("Secret", "store")), 0))

	// The new pods never get ready, while the old ones still serve.
	said := r.Run("! " + commands[2] + " --set image=crash,deadline=2 --timeout 60s").Output()
	rig.Must(f.t, rig.Want("Helm failed for the deadline: "+said, strings.Contains(said, "Progress deadline exceeded"), true))
	f.hub.Await(rig.Bindings, "store/web-deployment", "status.aggregatedStatus.#.health", `["Unhealthy","Unhealthy"]`)
	f.awaitRollout("exceeded its progress deadline")
	r.Run(commands[3])
	expect("store:1", "migrate-4")

	r.Run(blocks[2])
	f.east.AwaitGone(rig.Deployments, "store/web")
	f.east.AwaitGone(apiServices, api)
}

// expect fails the test unless an object has a value at a gjson path right now.
func (f *fleet) expect(in *rig.Hub, kind, path, field, want string) {
	f.t.Helper()
	got, err := in.Field(kind, path, field)
	rig.Must(f.t, err)
	rig.Must(f.t, rig.Want(kind+" "+path+" "+field, got, want))
}
