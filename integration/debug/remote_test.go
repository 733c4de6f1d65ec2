package debug

import (
	"testing"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/testing/testhub"
)

// Deployments have partitions of their own, for which a matcher comes late.
func testRemote(t *testing.T, server *testhub.Hub) { //nolint:thelper // It is a test.
	remote := target{"--nats-url", rig.StartNATS(t, 1).URL}
	start := func(program, flags string) {
		rig.Start(t, program, remote.args(flags+" --shard-count 1 --dedicated-kinds Deployment.apps")...)
	}
	start("swell-bridge", "--kubeconfig "+server.Kubeconfig)
	start("swell-binder", "--kubeconfig "+server.Kubeconfig)
	start("swell-matcher", "--kinds rest --data-dir "+t.TempDir())

	const unheld = "partition global-Deployment.apps, 0-Deployment.apps: no matcher holds the partition"
	rig.Eventually(t, func() error {
		return remote.expect(t, "get templates -A -l app.kubernetes.io/part-of=shop", 1, "shop-viewer bound", "service/web bound", "the answer is incomplete: "+unheld)
	})
	rig.Must(t, remote.expect(t, "status", 1, "0-Deployment.apps <none> - - - - - no matcher holds the partition", "not every partition has a matcher"))
	remote.must(t, "why svc/web -n shop", "Service shop/web is bound")
	remote.await(t, "why deploy/basket -n shop", "No matcher holds its partition", "Deployment shop/basket is bound")
	// Nor does a list need the partitions of other kinds.
	remote.must(t, "get templates -n shop --kind svc", "service/web bound")

	start("swell-matcher", "--kinds Deployment.apps --data-dir "+t.TempDir())
	remote.await(t, "get templates -n shop", "service/web bound", "deployment.apps/basket bound pp/everything-else")
	remote.await(t, "status", "global-Deployment.apps", "ready", "0-Deployment.apps", "ready")

	// A policy's claims are added up over the partitions.
	hub := rig.Wrap(t, server)
	hub.Create(rig.Namespace("both"), rig.Policy("both", "all"), rig.Deployment("both", "web"), rig.ConfigMap("both", "web"))
	remote.await(t, "get policies -n both", "pp/all active 0 2")

	hub.Patch(rig.Deployments, "shop/basket", `spec: {replicas: 7}`)
	remote.await(t, "history deploy/basket -n shop", "~ spec.replicas: 1 → 7", "patch ResourceBinding shop/basket-deployment (replicas)", "is done")
	remote.must(t, "replay --verify", "the same, 0 different")
}
