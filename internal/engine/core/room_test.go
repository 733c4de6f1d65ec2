package core_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/swell-io/swell/internal/engine/sim"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

const scheduledReason = `status.conditions.#(type=="Scheduled").reason`

func TestPlacementByRoom(t *testing.T) {
	regionStory(t, "room is counted node by node, and what waits is placed when it appears", func(r *region) {
		r.setNodes("east", 1, 1, 1, 1, 1, 1, 1, 1, 1, 1)
		r.setNodes("north", 3, 3)
		r.setNodes("west")
		app := r.deploy("shop", 3, byRoom)
		r.run(time.Minute)
		r.wantShares(app, "")
		r.wantAtHub(r.binding(app).Key(), scheduledReason, "Unschedulable")
		r.addNode("west", 2)
		r.run(time.Minute)
		r.wantReady(app, 0, 2, 1)
	})
	regionStory(t, "a running placement does not move, and only new replicas follow the room", func(r *region) {
		app := r.deploy("shop", 3, byRoom)
		r.run(time.Minute)
		r.addNode("west", 2000)
		r.run(time.Hour)
		r.wipe()
		r.run(time.Minute)
		r.wantShares(app, "east:1 north:1 west:1")
		r.resize(app, 6)
		r.run(time.Minute)
		r.wantShares(app, "east:1 north:1 west:4")
	})
	regionStory(t, "a burst across partitions spends no room twice, and leaves none unused", func(r *region) {
		var apps []object.Key
		for i := range 12 {
			apps = append(apps, r.deploy(fmt.Sprint("team-", i), 5, aggregated))
		}
		r.run(2 * time.Minute)
		r.wantNoPendingPod()
		var waiting []object.Key
		for _, app := range apps {
			if len(r.binding(app).Destinations()) == 0 {
				waiting = append(waiting, app)
			} else {
				r.delete(app)
			}
		}
		if len(waiting) != 6 {
			r.t.Fatalf("%d workloads wait, want 6", len(waiting))
		}
		r.run(2 * time.Minute)
		r.wantNoPendingPod()
		for _, app := range waiting {
			r.wantAtHub(app, "status.readyReplicas", "5")
		}
	})
	regionStory(t, "a placement waits for the capacity of a member that has yet to report it", func(r *region) {
		west := r.members["west"]
		west.Capacity = nil
		r.wipe()
		app := r.deploy("shop", 3, byRoom)
		r.run(10 * time.Second)
		r.wantShares(app, "")
		west.Capacity = r.clusters["west"].capacity
		west.Measure()
		r.run(10 * time.Second)
		r.wantShares(app, "east:1 north:1 west:1")
	})
	regionStory(t, "an idle fleet has no reservation, and logs nothing", func(r *region) {
		r.deploy("shop", 3, byRoom)
		r.run(10 * time.Minute)
		before := r.engines[0].position
		r.run(24 * time.Hour)
		for left := range r.engines[0].parts[0].Index.Reservations() {
			r.t.Fatalf("%v is still reserved", left)
		}
		if r.engines[0].position != before {
			r.t.Fatalf("%d events were logged", r.engines[0].position-before)
		}
	})
	regionStory(t, "a silent member keeps its replicas, and gets no new ones while another fits", func(r *region) {
		old := r.deploy("old", 3, evenly)
		r.run(time.Minute)
		r.silence("west", true)
		r.resize(old, 5)
		apps := []object.Key{r.deploy("even", 4, evenly), r.deploy("room", 4, byRoom)}
		only := r.deploy("only", 4, evenly+`,"clusterAffinity":{"clusterNames":["west"]}`)
		for _, silent := range []bool{true, false} { // Nothing moves when it comes back.
			r.silence("west", silent)
			r.run(time.Hour)
			r.wantShares(old, "east:2 north:2 west:1")
			r.wantShares(apps[0], "east:2 north:2")
			r.wantShares(apps[1], "east:2 north:2")
			r.wantShares(only, "west:4")
		}
	})
	regionStory(t, "a rebalancer places afresh, says so, and goes after its time", func(r *region) {
		r.taint("west", cordoned)
		app := r.deploy("shop", 6, byRoom)
		r.run(time.Minute)
		r.taint("west", "null")
		r.run(time.Minute)
		r.wantShares(app, "east:3 north:3")
		r.answer = func(*event.Question) []byte { return []byte("[true,false]") }
		request := object.Key{Kind: api.WorkloadRebalancer, Name: "again"}
		r.patchf(request, `{"spec":{"ttlSecondsAfterFinished":600,"workloads":[
			{"apiVersion":"apps/v1","kind":"Deployment","namespace":"shop","name":"app"},
			{"apiVersion":"apps/v1","kind":"Deployment","namespace":"shop","name":"none"}]}}`)
		r.run(time.Minute)
		r.wantReady(app, 2, 2, 2)
		r.wantAtHub(request, "status.observedWorkloads.#.result", `["Successful","Failed"]`)
		r.addNode("east", 2000)
		r.run(10 * time.Minute)
		r.wantShares(app, "east:2 north:2 west:2")
		if r.Meta(request) != nil {
			r.t.Fatal("the rebalancer is still there")
		}
	})
	regionStory(t, "the autoscalers' sum goes to the template, unless a member would lose its share", func(r *region) {
		r.catalog.Settings.SyncAutoscaledReplicas = true
		r.relist()
		app := r.deploy("shop", 12, aggregated)
		r.run(time.Minute)
		scale := func(each int32) {
			for _, t := range api.ParseTargets(r.binding(app).Spec.Clusters) {
				r.members[t.Name].Applied = func(c *sim.Copy) { c.Replicas = new(each) }
				r.members[t.Name].Edit(app, func(o *event.ObservedCopy) { o.Autoscaled, o.Replicas = true, new(each) })
			}
			r.burst()
		}
		scale(2)
		r.wantAtHub(app, "spec.replicas", "12")
		scale(7)
		r.wantAtHub(app, "spec.replicas", "14")
	})
	regionStory(t, "workloads that are created together keep their affinity and anti-affinity", func(r *region) {
		for namespace, rule := range map[string]string{"together": "affinity", "apart": "antiAffinity"} {
			r.delete(r.deploy(namespace, 1, inOne+`,"workloadAffinity":{"`+rule+`":{"groupByLabelKey":"group"}}`))
			for _, name := range []string{"a", "b", "c"} {
				key := object.Key{Kind: deployment, Namespace: namespace, Name: name}
				r.resize(key, 1)
				r.patchf(key, `{"metadata":{"labels":{"group":"one"}}}`)
			}
		}
		r.run(time.Minute)
		for namespace, want := range map[string]int{"together": 1, "apart": 3} {
			used, placed := map[string]bool{}, 0
			for _, name := range []string{"a", "b", "c"} {
				for cluster := range r.binding(object.Key{Kind: deployment, Namespace: namespace, Name: name}).Destinations() {
					used[cluster], placed = true, placed+1
				}
			}
			if len(used) != want || placed != 3 {
				r.t.Fatalf("%d workloads of %s are in %v, want 3 in %d clusters", placed, namespace, used, want)
			}
		}
	})
}
