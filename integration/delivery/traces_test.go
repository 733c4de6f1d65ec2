package delivery

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/testing/otlptest"
)

func TestATraceFollowsAnEditToEachMember(t *testing.T) {
	t.Parallel()
	receiver, f := otlptest.Start(t), emptyFleet(t, member(t, "east"), member(t, "west"))
	gateway := rig.NewGateway(t, f.hub)
	f.east.Join(f.hub)
	gateway.Join(f.west)
	f.hub.Create(rig.Namespace("traced"), rig.Deployment("traced", "web"),
		`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: traced, name: conf}}`,
		policy("traced", "web", "propagateDeps: true, "+onBoth, "apps/v1 Deployment"))
	rig.Start(t, "/usr/bin/env", append([]string{
		"OTEL_EXPORTER_OTLP_ENDPOINT=" + receiver.URL, "OTEL_BSP_SCHEDULE_DELAY=50",
		rig.Program(t, "swell"), "up", "--deliver", "--kubeconfig", f.front.Kubeconfig, "--data-dir", f.dir,
	}, gateway.Flags()...)...).AwaitReady()
	for _, m := range []*rig.Member{f.east, f.west} {
		m.Await(rig.Deployments, "traced/web", "spec.replicas", "2")
	}

	// edit returns the bridge's span of a change of the Deployment.
	edit := func(patch string) (root otlptest.Span) {
		t.Helper()
		before := len(receiver.Spans())
		f.hub.Patch(rig.Deployments, "traced/web", patch)
		rig.Eventually(t, func() error {
			for _, root = range receiver.Spans()[before:] {
				if root.Name == "bridge.change" && root.Attributes["swell.name"] == "web" {
					return nil
				}
			}
			return fmt.Errorf("the bridge has no span of %s", patch)
		})
		return root
	}
	// await waits until a trace has these steps, each written as the names from the root, the object and the member.
	await := func(root otlptest.Span, steps ...string) map[string]otlptest.Span {
		t.Helper()
		found := map[string]otlptest.Span{}
		rig.Eventually(t, func() error {
			byID := map[string]otlptest.Span{}
			for _, s := range receiver.Spans() {
				if s.Trace == root.Trace {
					byID[s.ID] = s
				}
			}
			for _, s := range byID {
				if decided := byID[s.Parent]; decided.Parent == root.ID && s.Attributes["swell.result"] == "done" {
					step := fmt.Sprintln(decided.Name, s.Name, s.Attributes["swell.name"], s.Attributes["swell.cluster"])
					found[strings.TrimSpace(step)] = decided
				}
			}
			if i := slices.IndexFunc(steps, func(step string) bool { return found[step].ID == "" }); i >= 0 {
				return fmt.Errorf("the trace lacks %q, and has %v", steps[i], byID)
			}
			return nil
		})
		return found
	}
	const write, east, west = "matcher.decide binder.write web",
		"matcher.decide courier.apply web east", "matcher.decide courier.apply web west"

	// The edit also makes a ConfigMap a dependency.
	f.awaitQuiet()
	await(edit(`{spec: {template: {spec: {volumes: [{name: conf, configMap: {name: conf}}]}}}}`), write, east, west,
		"matcher.decide binder.write conf",
		"matcher.decide courier.apply conf east", "matcher.decide courier.apply conf west")

	// While the binding's write hangs, a second edit overtakes the first.
	open := make(chan struct{})
	release := sync.OnceFunc(func() { close(open) })
	defer release()
	f.front.Use(func(w http.ResponseWriter, r *http.Request, hub http.Handler) {
		if rig.IsWrite(r) {
			<-open
		}
		hub.ServeHTTP(w, r)
	})
	first, second := edit(`{spec: {replicas: 3}}`), edit(`{spec: {replicas: 4}}`)
	release()
	steps := await(second, east, west)
	for _, step := range []string{east, west} {
		if links := steps[step].Links; !slices.Contains(links, first.ID) {
			t.Errorf("%s links to %v, and not to the edit that it overtook", step, links)
		}
	}

	f.awaitQuiet()
	f.ask("replay", "--verify")
}
