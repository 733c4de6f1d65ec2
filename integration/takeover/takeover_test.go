package takeover

import (
	"slices"
	"testing"
	"time"

	"github.com/swell-io/swell/integration/conformance"
	"github.com/swell-io/swell/integration/rig"
)

func TestRecordedShop(t *testing.T) {
	t.Parallel()
	hub := load(t, "shop.jsonl")
	newStory(t, hub).play(newStandIn(t, hub))
}

func TestKarmadaShop(t *testing.T) {
	k := newKarmada(t)
	prepare(k.hub)
	k.serveClusters()
	rig.Must(t, k.hub.StartGC())
	k.startManager()
	s := newStory(t, k.hub)
	s.openShop()
	record(t, k.hub, "shop.jsonl")
	s.play(k)

	s.stage("Karmada's detector has the hub again")
	s.awaitWork(rig.Deployments, "shop/napper", "member2", "spec.replicas", "2") // Its start activates a pending lazy edit.
	s.Await(scalers, "shop/web", rig.Holder, "")                                 // It drops a claim that rests on another API version.
	s.awaitWork(scalers, "shop/web", "member1", "spec.maxReplicas", "9")
	s.Patch(rig.Deployments, "shop/web", image("9"))
	s.awaitWork(rig.Deployments, "shop/web", "member1", imagePath, "app:9")
	s.Patch(configMaps, "shop/settings", `data: {key: karmada}`)
	s.awaitWork(configMaps, "shop/settings", "member1", "data.key", "karmada")
	s.Delete(rig.Policies, "shop/batch")
	s.AwaitGone(rig.Policies, "shop/batch")
	s.Delete(rig.Deployments, "shop/web")
	s.AwaitGone(rig.Bindings, "shop/web-deployment")
	s.awaitWork(configMaps, "shop/settings", "", "", "")
	s.awaitWork(rig.Deployments, "shop/web", "", "", "")
}

func TestRecordedClaims(t *testing.T) {
	t.Parallel()
	newStory(t, load(t, "claims.jsonl")).agrees()
}

func TestKarmadaClaims(t *testing.T) {
	k := newKarmada(t)
	prepare(k.hub)
	suites, err := conformance.Load("../conformance/testdata")
	rig.Must(t, err)
	suite := suites[slices.IndexFunc(suites, func(s *conformance.Suite) bool { return s.Name == "core/claims" })]
	rig.Must(t, suite.Run(t.Context(), k.hub.Hub, t.TempDir(), conformance.Options{
		Peer: k.managerCommand(k.hub.Kubeconfig, "--controllers=none", "--feature-gates=PropagationPolicyPreemption=true"),
		CRDs: *crds, GC: true, Patience: rig.Patience - 30*time.Second,
	}))
	for name, c := range suite.Cases {
		if c.Failure != "" {
			t.Fatalf("Karmada did not settle %s as recorded: %s", name, c.Failure)
		}
	}
	record(t, k.hub, "claims.jsonl")
	newStory(t, k.hub).agrees()
}

// agrees checks that Swell finds no difference, and that a takeover then writes nothing but refreshes.
func (s *story) agrees() {
	s.t.Helper()
	s.startShadow("--preemption")
	diff := s.awaitDiff(map[string]string{})
	if status, out := rig.Run(s.t, "swell", "diff", "--exit-code", "--data-dir", s.dir); status != 0 || len(s.List(rig.Bindings, "")) < 15 || diff.Get("underway").Int() > 0 {
		s.t.Fatalf("swell diff --exit-code: status %d\n%s", status, out)
	}
	s.swell.Stop()
	s.start("--preemption")
	s.awaitIdle()
	rig.Must(s.t, rig.Want("writes", s.front.Writes(), int(diff.Get("unverified").Int())))
}
