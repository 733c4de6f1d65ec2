package deploy

import (
	"strings"
	"testing"

	"github.com/swell-io/swell/integration/rig"
)

func TestChartLints(t *testing.T) {
	_, err := rig.Helm(t, "lint", "--strict", chart, "--values", "testdata/groups.yaml")
	rig.Must(t, err)
	_, err = rig.Helm(t, "lint", "--strict", chart, "--values", "testdata/bare.yaml")
	rig.Must(t, err)
}

func TestBadValuesAreRefused(t *testing.T) {
	dir := t.TempDir() // Not a subtest's, whose name may hold a comma, at which helm splits.
	for _, c := range []struct{ values, want string }{
		{`matchers: {}`, "'matchers' not allowed"},
		{`matcher: {replica: 3}`, "'replica'"},
		{`binder: {groups: {main: {replicas: two}}}`, "/binder/groups/main/replicas"},
		{`binder: {groups: {main: {shards: [1]}}}`, "'shards'"},
		{`bridge: {groups: {Hot_One: {}}}`, "Hot_One"},
		{`layout: {shards: 0}`, "/layout/shards"},
		{`layout: {dedicatedKinds: [deployments]}`, "/layout/dedicatedKinds/0"},
		{`nats: {prefix: a.b}`, "/nats/prefix"},
		{`settings: {nats-token: secret}`, "/settings/nats-token"},
		{`bridge: {groups: {hot: {kinds: [Job.batch]}}}`, "names Job.batch, which is neither rest nor in layout.dedicatedKinds"},
		{`matcher: {groups: {far: {shards: [4]}}}`, "names 4, and layout.shards is 4"},
		{`matcher: {groups: {main: {shards: [0, 1, 2, 3]}}}`, "no group in matcher.groups takes rest in shard global"},
		{`{layout: {dedicatedKinds: [Secret]}, binder: {groups: {main: {kinds: [rest]}}}}`, "no group in binder.groups takes Secret"},
		{`bridge: {groups: {main: null}}`, "no group in bridge.groups takes rest"},
		{`hub: {kubeconfigSecrets: {binder: hub}}`, "both the bridge and the binder"},
		{`{deliver: true, hub: {kubeconfigSecrets: {bridge: a, binder: b}}}`, "both the bridge and the courier"},
		{`{deliver: true, shadow: true}`, "set one"},
		{`settings: {deliver: true}`, "/settings/deliver"},
		{`courier: {groups: {main: {}}}`, "'groups'"},
		{`hub: {bare: {enabled: true}}`, "set deliver"},
		{`{deliver: true, hub: {bare: {enabled: true}}, rbac: {only: true}}`, "hub.bare is the hub"},
		{`hub: {bare: {etcd: {replicas: 2}}}`, "/hub/bare/etcd/replicas"},
		{`nats: {auth: {bridge: {credsSecret: creds}}}`, "give nats.url"},
		{`nats: {streamReplicas: 5}`, "three nodes"},
	} {
		t.Run(c.want, func(t *testing.T) {
			out, err := rig.Helm(t, "template", chart, "--values", write(t, dir, "values.yaml", c.values))
			if err == nil {
				t.Fatal("the chart was rendered")
			}
			wantText(t, out, c.want)
		})
	}
}

func TestGroupOverridesWithZero(t *testing.T) {
	out, err := rig.Helm(t, "template", chart, "--set", "binder.groups.main.replicas=0")
	rig.Must(t, err)
	rig.Must(t, rig.Want("workloads without replicas", strings.Count(out, "replicas: 0\n"), 1))
}
