package debug

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/testing/testhub"
)

func testLocal(t *testing.T, server *testhub.Hub) { //nolint:thelper // It is a test.
	hub, dir := rig.Wrap(t, server), t.TempDir()
	front, local := hub.Front(), target{"--data-dir", dir}
	up := func() *rig.Process {
		return rig.Start(t, "swell", "up", "--kubeconfig", front.Kubeconfig, "--data-dir", dir).AwaitReady()
	}
	rig.Must(t, local.expect(t, "status", 1, "no Swell with an embedded NATS runs in"))
	engine := up()
	local.await(t, "why deploy/web -n shop", "is bound: PropagationPolicy shop/storefront holds it", "Rivals PropagationPolicy shop/everything-else", ", done)")
	local.await(t, "get policies -n shop", "cpp/shop-roles active 0 1", "pp/everything-else active 0 1", "pp/storefront active 10 2")
	local.must(t, "get waiting -n shop", "configmap/winter-sale waiting")

	t.Run("a plan comes true and the log tells of it", func(t *testing.T) {
		hub := rig.Wrap(t, server)
		local.must(t, "plan --exit-code -f "+examples, "no claim or binding changes")

		file := filepath.Join(t.TempDir(), "shop.yaml")
		shop, err := os.ReadFile(examples + "/3-shop.yaml")
		rig.Must(t, err)
		rig.Must(t, os.WriteFile(file, []byte(strings.Replace(string(shop), "tier: front", "tier: middle", 1)), 0o600))
		before := field(t, local, "why deploy/web -n shop", "position")
		tail := rig.Start(t, "swell", local.args("tail deploy/web -n shop")...)
		tail.AwaitOutput("POSITION")

		rig.Must(t, local.expect(t, "plan --exit-code -f "+file, 1, "Deployment shop/web is moved", "Plan: 1 moved"))
		kubectl(t, server, "", "apply", "-f", file)
		hub.Await(rig.Bindings, "shop/web-deployment", rig.Holder, "everything-else")

		story := []string{`~ metadata.labels.tier: "front" → "middle"`, "storefront no longer selects it", "moved from PropagationPolicy shop/storefront"}
		rig.Eventually(t, func() error { return holds(tail.Output(), story...) })
		tail.Stop()
		local.await(t, "history deploy/web -n shop", story...)
		local.await(t, "why deploy/web -n shop", "everything-else holds it", "it requires tier=front, and the label is tier=middle", "Cause Deployment shop/web changed")
		local.must(t, "why deploy/web -n shop --at "+before, "bound: PropagationPolicy shop/storefront holds it")
	})

	t.Run("a list of several pages has each object once", func(t *testing.T) {
		hub := rig.Wrap(t, server)
		hub.Create(rig.Namespace("many"))
		var want strings.Builder
		for i := range 300 {
			hub.Create(rig.ConfigMap("many", fmt.Sprintf("c%03d", i)))
			fmt.Fprintf(&want, "configmap/c%03d\n", i)
		}
		rig.Eventually(t, func() error {
			return rig.Want("the list", rig.Swell(t, local.args("get waiting -n many -o name")...), want.String())
		})
	})

	t.Run("as a plugin of kubectl, with completion", func(t *testing.T) {
		bin := t.TempDir()
		rig.Must(t, os.Symlink(rig.Program(t, "swell"), filepath.Join(bin, "kubectl-swell")))
		rig.Must(t, os.WriteFile(filepath.Join(bin, "kubectl_complete-swell"), []byte("#!/bin/sh\nexec kubectl-swell __complete \"$@\"\n"), 0o700))
		t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
		t.Setenv("SWELL_DATA_DIR", dir)
		rig.Must(t, holds(kubectl(t, server, "", "swell", "why", "svc/web", "-n", "shop"), "Service shop/web is bound"))
		rig.Must(t, holds(kubectl(t, server, "", "swell", "why", "--help"), "kubectl swell why KIND/NAME"))
		rig.Must(t, holds(kubectl(t, server, "", "__complete", "swell", "why", "-n", "shop", "deploy/"), "deploy/basket deploy/web"))
		rig.Must(t, holds(rig.Swell(t, "completion", "bash"), "__complete"))
	})

	t.Run("a replay writes nothing", func(t *testing.T) {
		rig.Eventually(t, func() error { return rig.Want("keys left", engine.Metric("swell_matcher_backlog_keys"), 0) })
		writes, decisions := front.Writes(), field(t, local, "status", "decisions.last")
		local.must(t, "replay -n shop", "Deployment shop/web is bound", "create ResourceBinding shop/web-deployment")
		local.must(t, "replay --verify", "the same, 0 different")
		rig.Must(t, rig.Want("writes to the hub", front.Writes(), writes))
		rig.Must(t, rig.Want("the last decision", field(t, local, "status", "decisions.last"), decisions))
	})

	// An export spans a crash, and outlives the engine.
	engine.Kill()
	rig.Must(t, local.expect(t, "why deploy/web -n shop", 1, "does not answer"))
	hub.Patch(rig.Deployments, "shop/web", `{metadata: {labels: {tier: front}}, spec: {replicas: 5}}`)
	engine = up()
	local.await(t, "why deploy/web -n shop", "(5 replicas)")
	path := filepath.Join(t.TempDir(), "bug.zip")
	local.must(t, "export --redact -n shop -o "+path, "Exported")
	engine.Stop()
	file := target{"--log", path}
	file.must(t, "why deploy/web", "(5 replicas)")
	file.must(t, "history deploy/web", "~ spec.replicas: 4 → 5")
	file.must(t, "replay --verify", "the same, 0 different")
	file.must(t, "plan --delete -f "+examples+"/2-policies.yaml", "is released")
}

// field returns a part of a command's JSON.
func field(t *testing.T, to target, command, path string) string {
	t.Helper()
	output := rig.Swell(t, to.args(command+" -o json")...)
	value := gjson.Get(output, path)
	if !value.Exists() {
		t.Fatalf("no %s in %s", path, output)
	}
	return value.String()
}
