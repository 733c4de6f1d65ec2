package delivery

import (
	"strings"
	"testing"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/testing/testhub"
)

const hubOfCopy = `metadata.labels.swell\.io/hub`

// The member is this test's own, since the command looks at every hub's copies there.
func TestRebuiltHubInheritsTheCopies(t *testing.T) {
	t.Parallel()
	east := rig.NewMember(t, "east", testhub.Start(t))
	const onEast = `placement: {clusterAffinity: {clusterNames: [east]}}`
	build := func() (f *fleet, id string) {
		f = &fleet{tb: t, hub: rig.StartHub(t), east: east, west: east, dir: t.TempDir()}
		f.front = f.hub.Front()
		east.Join(f.hub)
		id, err := f.hub.Field("Namespace", "kube-system", "metadata.uid")
		rig.Must(t, err)
		return f, id
	}
	fromGit := []string{
		rig.Namespace("shop"), rig.Deployment("shop", "web"), rig.ConfigMap("shop", "overwritten"),
		`{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: token}, stringData: {key: value}}`,
		policy("shop", "web", onEast, "apps/v1 Deployment", "v1 Secret"),
		policy("shop", "settings", "conflictResolution: Overwrite, "+onEast, "v1 ConfigMap"),
	}
	copies := map[string]string{
		"Namespace": "shop", rig.Deployments: "shop/web", "Secret": "shop/token", "ConfigMap": "shop/overwritten",
	}
	// With the same UID and spec, no pod restarts.
	const identity = `[metadata.uid,spec,data]`

	old, oldID := build()
	old.hub.Create(fromGit...)
	old.up()
	before := map[string]string{}
	for kind, path := range copies {
		east.Await(kind, path, hubOfCopy, oldID)
		before[kind], _ = east.Field(kind, path, identity)
	}
	old.engine.Stop()
	rig.Must(t, old.hub.Stop())

	f, id := build()
	says := func(wantStatus int, want string, args ...string) {
		t.Helper()
		status, output := rig.Run(t, "swell", append(args, "--kubeconfig", f.hub.Kubeconfig)...)
		if status != wantStatus || !strings.Contains(output, want) {
			t.Fatalf("swell %v: want status %d and %q, got %d and: %s", args, wantStatus, want, status, output)
		}
	}
	says(1, "then run `swell inherit`", "up", "--data-dir", old.dir)
	says(1, "apply the templates first, or confirm it with --from: "+oldID+" (4 in east", "inherit")
	f.hub.Create(fromGit...)
	f.up()
	const advised = `status.aggregatedStatus.#(appliedMessage%"*swell inherit*").clusterName`
	f.hub.Await(rig.Bindings, "shop/web-deployment", advised, "east")
	east.Await("ConfigMap", "shop/overwritten", hubOfCopy, id)

	east.Create(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: theirs,
		labels: {swell.io/hub: neighbour},
		annotations: {swell.io/copy: '1:{"hub":"neighbour","of":"ConfigMap default/theirs"}'}}}`)
	says(1, "neighbour (1 in east, 1 without a template here)", "inherit")
	says(1, "no member has a copy of the hub typo", "inherit", "--from", "typo")
	says(1, "is no hub's ID", "inherit", "--from", "a,b")
	says(1, "this hub's own ID", "inherit", "--from", id)
	says(1, "no cluster has joined as", "inherit", "west")
	says(0, "east would be inherited from the hub "+oldID+"; copies: 4,", "inherit", "--from", oldID, "--dry-run")
	f.hub.Await(rig.Clusters, "east", `metadata.annotations.swell\.io/former-hubs`, "")
	east.Delete("ConfigMap", "default/theirs")

	says(0, "east inherited from the hub "+oldID, "inherit")
	for kind, path := range copies {
		east.Await(kind, path, hubOfCopy, id)
		east.Await(kind, path, identity, before[kind])
	}
	says(0, "east already inherited", "inherit")

	delete(copies, "Namespace")
	for kind, path := range copies {
		f.hub.Delete(kind, path)
	}
	for kind, path := range copies {
		east.AwaitGone(kind, path)
	}
}
