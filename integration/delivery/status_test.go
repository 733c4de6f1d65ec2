package delivery

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync/atomic"

	"github.com/swell-io/swell/integration/rig"
)

const gadgetRules = `
apiVersion: config.karmada.io/v1alpha1
kind: ResourceInterpreterCustomization
metadata: {name: gadgets}
spec:
  target: {apiVersion: example.com/v1, kind: Gadget}
  customizations:
    replicaResource:
      luaScript: function GetReplicas(o) return o.spec.size, nil end
    replicaRevision:
      luaScript: function ReviseReplica(o, n) o.spec.size = n return o end
    retention:
      luaScript: function Retain(desired, observed) desired.spec.tuning = observed.spec.tuning return desired end
    statusReflection:
      luaScript: function ReflectStatus(o) return {up = o.status and o.status.running or 0} end
    healthInterpretation:
      luaScript: function InterpretHealth(o) return o.status ~= nil and o.status.running == o.spec.size end
    statusAggregation:
      luaScript: |
        function AggregateStatus(o, items)
          o.status = {total = 0}
          for _, item in ipairs(items or {}) do
            o.status.total = o.status.total + (item.status and item.status.up or 0)
          end
          return o
        end
`

func testStatus(f *fleet) {
	const health = `status.aggregatedStatus.#.[clusterName,applied,health]`

	f.run("kubectl tells the truth about a rollout", "st-roll", func(f *fleet) {
		rollout := func(want string) {
			f.tb.Helper()
			rig.Eventually(f.tb, func() error {
				said, _ := f.hub.Kubectl("-n", "st-roll", "rollout", "status", "deployment/web", "--watch=false")
				return rig.Want(fmt.Sprintf("%q is in %q", want, said), strings.Contains(said, want), true)
			})
		}
		f.place("st-roll", divided("east:2", "west:1"))
		f.hub.Patch(rig.Deployments, "st-roll/web", `spec: {replicas: 3}`)
		f.east.Await(rig.Deployments, "st-roll/web", "spec.replicas", "2")
		f.west.Await(rig.Deployments, "st-roll/web", "spec.replicas", "1")
		f.awaitScheduled("st-roll", "True", "success")
		f.awaitApplied("st-roll/web-deployment")

		f.east.RollOut("st-roll/web")
		f.hub.Await(rig.Bindings, "st-roll/web-deployment", health, `[["east",true,"Healthy"],["west",true,"Unhealthy"]]`)
		f.hub.Await(rig.Deployments, "st-roll/web", "status.readyReplicas", "2")
		rollout("Waiting")
		f.west.RollOut("st-roll/web")
		rollout("successfully rolled out")
		table, err := f.hub.Kubectl("-n", "st-roll", "get", "deploy", "--no-headers")
		rig.Must(f.tb, err)
		contains(f.tb, strings.Join(strings.Fields(table), " "), "web 3/3 3 3 ")

		// Each member's numbers are still those of the old image.
		f.hub.Patch(rig.Deployments, "st-roll/web", `spec: {template: {spec: {containers: [{name: app, image: new}]}}}`)
		f.east.Await(rig.Deployments, "st-roll/web", container+"image", "new")
		f.west.Await(rig.Deployments, "st-roll/web", container+"image", "new")
		f.east.RollOut("st-roll/web")
		f.awaitQuiet()
		rollout("Waiting")
		f.west.RollOut("st-roll/web")
		rollout("successfully rolled out")
	})

	f.run("status writes are coalesced, and stop", "st-burst", func(f *fleet) {
		const changes = 200
		f.place("st-burst", ``)
		f.awaitApplied("st-burst/web-deployment")
		f.awaitQuiet()
		var writes atomic.Int64
		burst := make(chan struct{})
		f.front.Use(func(w http.ResponseWriter, r *http.Request, hub http.Handler) {
			if rig.IsWrite(r) && path.Base(r.URL.Path) == "status" {
				writes.Add(1)
				<-burst
			}
			hub.ServeHTTP(w, r)
		})
		defer f.front.Use(nil)
		for i := range changes {
			f.east.Patch(rig.Deployments, "st-burst/web", fmt.Sprintf(`status: {replicas: %d}`, i+1), "status")
		}
		close(burst)
		f.hub.Await(rig.Deployments, "st-burst/web", "status.replicas", fmt.Sprint(changes))
		f.awaitQuiet()
		if n := writes.Load(); n > changes/5 {
			f.tb.Errorf("%d changes in a member made %d writes at a slow hub", changes, n)
		}
	})

	f.run("Lua rules revise, retain, judge and sum a custom kind", "st-lua", func(f *fleet) {
		const gadgets = "Gadget.example.com"
		f.hub.Create(customKind("Gadget"), gadgetRules,
			`{apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: gadgets}, spec: {resourceSelectors: [
				{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, name: gadgets.example.com}], `+onBoth+`}}`,
			policy("st-lua", "p", "placement: {"+divided("east:2", "west:1")+"}", "example.com/v1 Gadget"),
			`{apiVersion: example.com/v1, kind: Gadget, metadata: {namespace: st-lua, name: one}, spec: {size: 6, tuning: hub, colour: red}}`)
		f.east.Await(gadgets, "st-lua/one", "spec.size", "4")
		f.west.Await(gadgets, "st-lua/one", "spec.size", "2")

		f.east.Patch(gadgets, "st-lua/one", `spec: {tuning: east}`)
		f.hub.Patch(gadgets, "st-lua/one", `spec: {colour: blue}`)
		f.east.Await(gadgets, "st-lua/one", "[spec.colour,spec.tuning]", `["blue","east"]`)

		f.east.Patch(gadgets, "st-lua/one", `status: {running: 4}`, "status")
		f.west.Patch(gadgets, "st-lua/one", `status: {running: 1}`, "status")
		f.hub.Await(rig.Bindings, "st-lua/one-gadget", health, `[["east",true,"Healthy"],["west",true,"Unhealthy"]]`)
		f.hub.Await(rig.Bindings, "st-lua/one-gadget", "status.aggregatedStatus.#.status.up", `[4,1]`)
		f.hub.Await(gadgets, "st-lua/one", "status.total", "5")
		f.awaitQuiet()
	})
}
