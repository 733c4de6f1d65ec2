package services

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/swell-io/swell/integration/rig"
)

func TestWorkSpreadsAndMoves(t *testing.T) {
	t.Parallel()
	hub := rig.StartHub(t)
	namespaces := stock(hub)
	s := start(t, hub, rig.StartNATS(t, 3))
	const partitions = 5
	kinds := s.bridge.AwaitReady().Metric("swell_bridge_kinds")

	for _, end := range []func(*rig.Process){(*rig.Process).Stop, (*rig.Process).Kill} {
		bridge, matcher := s.Bridge(), s.Matcher(t.TempDir())
		rig.Eventually(t, func() error {
			old, young := len(s.Holding(s.matcher)), len(s.Holding(matcher))
			return rig.Want(fmt.Sprint("an even sharing of partitions: ", old, young), old+young == partitions && min(old, young) == partitions/2, true)
		})
		rig.Eventually(t, func() error {
			old, young := s.bridge.Metric("swell_bridge_kinds"), bridge.Metric("swell_bridge_kinds")
			return rig.Want(fmt.Sprint("an even sharing of kinds: ", old, young), old+young == kinds && min(old, young) >= kinds/2-2, true)
		})
		s.costs(t, namespaces, func() { end(s.bridge); end(s.matcher) }, func() {})
		s.bridge, s.matcher = bridge, matcher
		rig.Must(t, rig.Want("partitions", len(s.Holding(matcher)), partitions))
		rig.Eventually(t, func() error { return rig.Want("kinds", bridge.Metric("swell_bridge_kinds"), kinds) })
	}

	second := s.Binder().AwaitReady()
	rig.Eventually(t, func() error {
		edit(hub, namespaces)()
		return rig.Want("the second binder has worked", second.Metric("swell_binder_decision_seconds_count") > 0, true)
	})
}

func TestHotKindHasProcessesOfItsOwn(t *testing.T) {
	t.Parallel()
	hub := rig.StartHub(t)
	namespaces := stock(hub)
	s := start(t, hub, rig.StartNATS(t, 1))

	// The running services follow a change of the layout, and rewrite nothing.
	layout := []string{"layout", "--shard-count=2", "--dedicated-kinds=Deployment.apps"}
	status, output := rig.Run(t, "swell", append(layout, s.Flags()...)...)
	rig.Must(t, rig.Want("it asks first: "+output, status == 1 && strings.Contains(output, "--discard-history"), true))
	s.costs(t, namespaces, func() { s.Swell(append(layout, "--discard-history")...) }, func() {})
	rig.Must(t, rig.Want("partitions", len(s.Holding(s.matcher)), 6))

	for flag, want := range map[string]string{
		"--shard-count=4": "swell layout", "--dedicated-kinds=ConfigMap": "swell layout", "--kinds=ConfigMap": "nor a dedicated kind", "--shards=2": "0 to 1",
	} {
		p := s.Matcher(t.TempDir(), flag)
		rig.Must(t, rig.Want("exit status with "+flag, p.Wait(), 1))
		p.AwaitOutput(want)
	}

	for _, p := range []**rig.Process{&s.bridge, &s.matcher, &s.binder} {
		(*p).Stop()
		*p = (*p).Again("--kinds=rest")
	}
	const hot = "--kinds=Deployment.apps"
	bridge, matcher, binder := s.Bridge(hot), s.Matcher(t.TempDir(), hot, "--shards=0,global"), s.Binder(hot)
	rig.Eventually(t, func() error {
		status, err := s.Status()
		unheld := status.Get(`partitions.#(error)#.name|@ugly`).Raw
		return rig.Want("what status names as unheld", fmt.Sprint(unheld, " ", err != nil), `["1-Deployment.apps"] true`)
	})
	rig.Must(t, rig.Want("pinned partitions", fmt.Sprint(s.Holding(matcher)), "[global-Deployment.apps 0-Deployment.apps]"))
	rig.Must(t, rig.Want("unheld partitions", matcher.Metric("swell_matcher_unheld_partitions"), 1))

	other := s.Matcher(t.TempDir(), hot, "--shards=1")
	edit(hub, namespaces)()
	hub.Create(rig.ConfigMap("shop-0", "more"))
	hub.Await(rig.Bindings, "shop-0/more-configmap", rig.Holder, "all")
	rig.Must(t, rig.Want("the last partition", slices.Equal(s.Holding(other), []string{"1-Deployment.apps"}), true))
	const logged, written = `swell_bridge_events_total{kind="Deployment.apps"}`, "swell_binder_write_seconds_count"
	rig.Eventually(t, func() error {
		return rig.Want("Deployments logged by each bridge, and writes by each binder",
			fmt.Sprint(bridge.Metric(logged) >= 4, s.bridge.Metric(logged), binder.Metric(written), s.binder.Metric(written)), "true 0 4 2")
	})

	// A dependency is decided in another partition than its workload.
	hub.Create(rig.ConfigMap("default", "needed"), `{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: default, name: deps},
		spec: {propagateDeps: true, resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]}}`,
		strings.Replace(rig.Deployment("default", "needy"), "image: app", "image: app, envFrom: [{configMapRef: {name: needed}}]", 1))
	hub.Await(rig.Bindings, "default/needy-deployment", rig.Holder, "deps")
	hub.Patch(rig.Bindings, "default/needy-deployment", `spec: {clusters: [{name: east, replicas: 2}]}`)
	hub.Await(rig.Bindings, "default/needed-configmap", "spec.requiredBy.0.name", "needy-deployment")
	s.Swell("replay", "--verify")
}
