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
		{`console: {enabled: true}`, "set console.tlsSecret, or set console.behindProxy"},
		{`console: {enabled: true, behindProxy: true, ingress: {enabled: true}}`, "takes its host from console.url"},
		{`console: {enabled: true, behindProxy: true, url: "https://a/b", ingress: {enabled: true}}`, "without a path"},
		{`console: {enabled: true, behindProxy: true, caSecret: ca}`, "set that too"},
		{`console: {url: "http://swell.example.com"}`, "/console/url"},
		{`{console: {enabled: true, behindProxy: true}, hub: {kubeconfigSecrets: {bridge: a, binder: b}}}`, "both the bridge and the console"},
		{`settings: {console-address: ":80"}`, "/settings/console-address"},
		{`networkPolicy: {from: {hub: everywhere}}`, "/networkPolicy/from/hub"},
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

// An upgrade must not widen the rights of a release whose values have narrowed them, nor rights in the cluster that
// runs the pods.
func TestOnlyTheDefaultsOfDeliveryReachEveryKind(t *testing.T) {
	const everyKind, roles = "resources: [\"*\"]\n    verbs: [get, patch]", "escalate"
	for values, want := range map[string][2]bool{
		`{}`:                                  {false, false},
		`deliver: true`:                       {false, false},
		`rbac: {only: true}`:                  {false, false},
		`{deliver: true, rbac: {only: true}}`: {true, true},
		`{deliver: true, rbac: {only: true, propagateRoles: false}}`:                              {true, false},
		`{deliver: true, rbac: {only: true, templates: []}}`:                                      {false, false},
		`{deliver: true, rbac: {only: true, extraTemplates: [{apiGroups: [a], resources: [b]}]}}`: {false, false},
	} {
		out, err := rig.Helm(t, "template", chart, "--values", write(t, t.TempDir(), "values.yaml", values))
		rig.Must(t, err)
		rig.Must(t, rig.Want(values, [2]bool{strings.Contains(out, everyKind), strings.Contains(out, roles)}, want))
	}
}

func TestGroupOverridesWithZero(t *testing.T) {
	out, err := rig.Helm(t, "template", chart, "--set", "binder.groups.main.replicas=0")
	rig.Must(t, err)
	rig.Must(t, rig.Want("workloads without replicas", strings.Count(out, "replicas: 0\n"), 1))
}
