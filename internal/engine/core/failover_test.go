package core_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/swell-io/swell/internal/engine/failover"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/testing/oracle"
)

// taintTheSilent is how a user opts in to cluster failover.
func (r *region) taintTheSilent() {
	r.patchf(object.Key{Kind: api.ClusterTaintPolicy, Name: "lost"}, `{"spec":{"taints":[{"key":"lost","effect":"NoExecute"}],
		"addOnConditions":[{"conditionType":"Ready","operator":"NotIn","statusValues":["True"]}],
		"removeOnConditions":[{"conditionType":"Ready","operator":"In","statusValues":["True"]}]}}`)
}

// running returns a Deployment that has two ready pods in each member.
func (r *region) running(placement string, more ...string) object.Key {
	app := r.deploy("shop", 6, placement, more...)
	r.run(time.Minute)
	r.wantReady(app, 2, 2, 2)
	return app
}

func (r *region) stall(stalled bool, names ...string) {
	for _, name := range names {
		r.clusters[name].stalled = stalled
	}
}

const allThree = "east:2 north:2 west:2"

func TestClusterFailover(t *testing.T) {
	regionStory(t, "without a taint nothing leaves a lost member", func(r *region) {
		app := r.running(evenly)
		r.silence("west", true)
		r.run(24 * time.Hour)
		r.wantShares(app, allThree)
	})
	regionStory(t, "replicas leave once the toleration has run out, and a member that returns loses only those", func(r *region) {
		r.taintTheSilent()
		app, everywhere := r.running(evenly+","+patient), r.deploy("operator", 1, "")
		r.run(time.Minute)
		r.silence("west", true)
		r.run(295 * time.Second)
		r.wantShares(app, allThree)
		r.wantNote(app, "west", "is tolerated until")
		r.run(time.Minute)
		r.wantShares(app, "east:3 north:3")
		r.run(time.Hour)
		uid := r.members["west"].Copies[everywhere].GetUid()
		r.silence("west", false)
		r.run(time.Hour)
		r.wantReady(app, 3, 3, 0)
		r.wantShares(everywhere, "east:1 north:1 west:1")
		if r.members["west"].Copies[everywhere].GetUid() != uid {
			r.t.Fatal("what had not moved was made anew")
		}
	})
	regionStory(t, "old replicas and their dependencies stay until the new ones are healthy", func(r *region) {
		app := r.running(evenly, `"propagateDeps":true`)
		r.patchf(settings, `{}`)
		r.patchf(app, `{"spec":{"template":{"spec":{"volumes":[{"name":"v","configMap":{"name":"settings"}}]}}}}`)
		r.run(time.Minute)
		r.stall(true, "east")
		r.taint("west", lost)
		r.run(9 * time.Minute)
		r.wantShares(app, "east:3 north:3 (west)")
		r.wantReady(app, 0, 3, 2)
		r.wantNote(app, "west", "it waits for its replacement in east to be healthy")
		r.wantIn(settings, memberNames...)
		r.stall(false, "east")
		r.run(20 * time.Second)
		r.wantReady(app, 3, 3, 0)
		r.wantIn(settings, "east", "north")
	})
	regionStory(t, "or until the grace period is over, which a wipe never shortens", func(r *region) {
		app := r.running(evenly)
		r.stall(true, "east")
		r.taint("west", lost)
		r.run(9 * time.Minute)
		r.wipe()
		r.run(failover.DefaultGrace - time.Second)
		r.wantReady(app, 0, 3, 2)
		r.run(time.Minute)
		r.wantReady(app, 0, 3, 0)
	})
	regionStory(t, "a wipe starts no eviction early", func(r *region) {
		r.taintTheSilent()
		app := r.running(evenly + "," + patient)
		r.silence("west", true)
		for range 5 {
			r.run(59 * time.Second)
			r.wantShares(app, allThree)
			r.wipe()
		}
		r.run(failover.Reconnection + time.Minute)
		r.wantShares(app, "east:3 north:3")
	})
	regionStory(t, "with Directly the old copy goes before the new one comes", func(r *region) {
		app := r.deploy("shop", 1, inOne, `"failover":{"cluster":{"purgeMode":"Directly"}}`)
		r.run(time.Minute)
		from := api.ParseTargets(r.binding(app).Spec.Clusters)[0].Name
		r.sent = nil
		r.taint(from, lost)
		r.run(time.Minute)
		var verbs []string
		for _, d := range r.sent {
			if w := d.GetWork(); d.Key() == app && !w.ForBrake() {
				verbs = append(verbs, w.GetVerb().Word())
			}
		}
		if fmt.Sprint(verbs) != "[remove apply]" {
			r.t.Fatalf("the members were sent %v", verbs)
		}
	})
	regionStory(t, "so it never comes while the old one's member is silent", func(r *region) {
		r.taintTheSilent()
		app := r.deploy("shop", 1, inOne, `"failover":{"cluster":{"purgeMode":"Directly"}}`)
		r.run(time.Minute)
		from := api.ParseTargets(r.binding(app).Spec.Clusters)[0].Name
		r.silence(from, true)
		r.run(24 * time.Hour)
		r.wantIn(app, from)
		r.silence(from, false)
		r.run(time.Minute)
		r.wantIn(app, api.ParseTargets(r.binding(app).Spec.Clusters)[0].Name)
	})
	regionStory(t, "a member that is lost before the pods have come is left too", func(r *region) {
		r.setNodes("west", 100)
		r.members["west"].Refuse = func(*event.Decision) *event.WorkResult {
			return &event.WorkResult{Result: event.WorkResult_RESULT_WAITING}
		}
		app := r.deploy("shop", 3, aggregated)
		r.run(10 * time.Second)
		r.wantShares(app, "west:3")
		r.taint("west", lost)
		r.run(time.Minute)
		r.wantAtHub(app, "status.readyReplicas", "3")
	})
	regionStory(t, "one new member does not stand for two that are lost", func(r *region) {
		app := r.deploy("shop", 1, `"spreadConstraints":[{"maxGroups":2}]`)
		r.run(time.Minute)
		r.wantShares(app, "east:1 north:1")
		r.taint("east", lost)
		r.taint("north", lost)
		r.stall(true, "west")
		r.run(time.Minute)
		r.taint("east", "null")
		r.run(time.Minute)
		r.wantShares(app, "east:1 west:1 (north)")
	})
	regionStory(t, "a part of a divided Job stays, and says why", func(r *region) {
		task := object.Key{Kind: job, Namespace: "shop", Name: "task"}
		r.place("null", "{}", "null")
		r.patchf(task, `{"spec":{"parallelism":3,"completions":6}}`)
		r.run(time.Minute)
		r.taint("west", lost)
		r.run(time.Hour)
		r.wantShares(task, "east:1 north:1 west:1")
		r.wantNote(task, "west", "stuck it is a part of a divided Job")
	})
	regionStory(t, "a sound member that the placement gives up waits for the new pods too", func(r *region) {
		app := r.deploy("shop", 8, aggregated+","+inOne)
		r.run(time.Minute)
		from := api.ParseTargets(r.binding(app).Spec.Clusters)[0].Name
		to := map[bool]string{true: "east", false: "west"}[from == "west"]
		r.addNode(to, 20)
		r.stall(true, to)
		r.resize(app, 12)
		r.run(5 * time.Minute)
		r.wantShares(app, to+":12 ("+from+")")
		r.stall(false, to)
		r.run(time.Minute)
		r.wantIn(app, to)
	})
	regionStory(t, "when most members are silent nothing is evicted, and the rest get time to come back", func(r *region) {
		r.taintTheSilent()
		app := r.running(evenly)
		r.silence("west", true)
		r.run(10 * time.Second)
		r.silence("north", true)
		r.run(24 * time.Hour)
		r.wantShares(app, allThree)
		r.wantNote(app, "west", "2 of 3 members do not answer")
		r.silence("north", false)
		r.run(failover.Reconnection - time.Second)
		r.wantShares(app, allThree)
		r.run(time.Minute)
		r.wantShares(app, "east:3 north:3")
	})
}

func TestApplicationFailover(t *testing.T) {
	// ailing returns a Deployment in one member, whose pods have just stopped being ready.
	ailing := func(r *region, rules string) (app object.Key, from string) {
		app = r.deploy("shop", 1, inOne, `"propagateDeps":true`,
			`"failover":{"application":{"decisionConditions":{"tolerationSeconds":120},`+rules+`}}`)
		r.run(time.Minute)
		from = api.ParseTargets(r.binding(app).Spec.Clusters)[0].Name
		r.stall(true, from)
		return app, from
	}
	regionStory(t, "a copy that stays unhealthy moves, with its state", func(r *region) {
		app, from := ailing(r, `"statePreservation":{"rules":[{"aliasLabelName":"example.com/was","jsonPath":"{.replicas}"}]}`)
		r.run(2 * time.Minute)
		r.wantShares(app, from+":1")
		r.run(time.Minute)
		to := api.ParseTargets(r.binding(app).Spec.Clusters)[0].Name
		r.wantIn(app, to)
		if got := gjson.GetBytes(r.members[to].Copies[app].Body, `metadata.labels.example\.com/was`).Str; got != "1" || to == from {
			r.t.Fatalf("it went from %s to %s, with the label %q", from, to, got)
		}
	})
	regionStory(t, "one that recovers in time starts its toleration anew", func(r *region) {
		app, from := ailing(r, `"purgeMode":"Gracefully"`)
		for range 4 {
			r.run(100 * time.Second)
			r.stall(false, from)
			r.run(20 * time.Second)
			r.stall(true, from)
		}
		r.wantShares(app, from+":1")
	})
	regionStory(t, "with Never the old copy stays until someone lets it go", func(r *region) {
		app, from := ailing(r, `"purgeMode":"Never"`)
		r.run(24 * time.Hour)
		r.wantNote(app, from, "suppressDeletion")
		task := gjson.GetBytes(r.binding(app).Spec.Evictions, "0.{fromCluster,reason,producer,purgeMode,creationTimestamp}").Raw
		r.patchf(r.binding(app).Key(), `{"spec":{"gracefulEvictionTasks":[{"suppressDeletion":false,%s]}}`, task[1:])
		r.run(time.Minute)
		if r.members[from].Copies[app] != nil {
			r.t.Fatal("the old copy is still there")
		}
	})
}

func TestDrain(t *testing.T) {
	regionStory(t, "it moves what can move, past the brake, and leaves the rest", func(r *region) {
		r.members["west"].Brake = &event.BrakeSetup{Share: 0.01, ProtectedKinds: api.DefaultProtectedKinds}
		r.members["west"].Resync()
		var apps []object.Key
		for i := range 5 {
			apps = append(apps, r.deploy(fmt.Sprint("team-", i), 3, evenly))
		}
		everywhere := r.deploy("operator", 1, "")
		pinned := r.deploy("pinned", 1, evenly+`,"clusterAffinity":{"clusterNames":["west"]}`)
		r.run(time.Minute)
		r.taint("west", drained)
		r.run(time.Hour)
		for _, app := range apps {
			r.wantIn(app, "east", "north")
		}
		r.wantReady(everywhere, 1, 1, 1)
		r.wantNote(everywhere, "west", "staying it is meant for every cluster")
		r.wantReady(pinned, 0, 0, 1)
		r.wantNote(pinned, "west", "stuck it cannot move")
	})
	regionStory(t, "it has no grace period, also once it is called off", func(r *region) {
		app := r.running(evenly)
		r.stall(true, "east")
		r.taint("west", drained)
		r.run(24 * time.Hour)
		r.taint("west", "null")
		r.run(24 * time.Hour)
		r.wantReady(app, 0, 3, 2)
	})
	regionStory(t, "what has moved to a member without a weight stays there", func(r *region) {
		app := r.deploy("shop", 4, `"clusterAffinity":{"exclude":["north"]},"replicaScheduling":{"weightPreference":{
			"staticWeightList":[{"targetCluster":{"clusterNames":["west"]},"weight":1}]}}`)
		for _, taints := range []string{"null", drained, "null"} {
			r.taint("west", taints)
			r.run(time.Minute)
		}
		r.wantShares(app, "east:4")
	})
	regionStory(t, "it leaves a workload whose replicas would not rise elsewhere", func(r *region) {
		app := r.running(evenly)
		r.members["east"].Edit(app, func(o *event.ObservedCopy) { o.Autoscaled = true })
		r.taint("west", drained)
		r.run(time.Hour)
		r.wantNote(app, "west", "an autoscaler decides its replicas in east")
	})
	regionStory(t, "it moves nothing to where the pods would be pending, until there is room", func(r *region) {
		app := r.running(evenly)
		r.setNodes("east", 4)
		r.taint("west", drained)
		r.run(time.Hour)
		r.wantNote(app, "west", "east has no room for it")
		r.addNode("east", 2)
		r.run(time.Minute)
		r.wantReady(app, 3, 3, 0)
	})
}

func TestPropertyRoomAndFailoverAreAsTheTwinSays(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := newRegion(t, anyEngine(t))
		r.taintTheSilent()
		for _, name := range memberNames {
			r.setNodes(name, pick[int64](t, 1, 3, 9), pick[int64](t, 1, 4, 7))
		}
		placements := []string{byRoom, aggregated, byRoom + "," + patient, aggregated + "," + patient}
		apps := make([]object.Key, 3)
		for i := range apps {
			apps[i] = r.deploy(fmt.Sprint("team-", i), pick(t, 1, 2, 5), pick(t, placements...))
		}
		r.judged = true
		r.run(30 * time.Second)
		wiped := false
		for range 6 {
			name := pick(t, memberNames...)
			switch pick(t, "scale", "node", "outage", "outage", "taint", "taint", "wipe", "restart") {
			case "scale":
				r.resize(pick(t, apps...), pick(t, 1, 2, 4, 7))
			case "node":
				r.addNode(name, pick[int64](t, 1, 5))
			case "outage":
				r.silence(name, !r.members[name].down)
			case "taint":
				r.taint(name, pick(t, "null", cordoned, drained, `[{"key":"lost","value":"by-hand","effect":"NoExecute"}]`))
			case "wipe":
				r.wipe()
				wiped = true
			case "restart":
				r.engines[0].reopen()
			}
			// A wipe loses the reservations of replicas that have yet to start.
			if r.run(pick(t, time.Second, 20*time.Second, 6*time.Minute)); !wiped {
				r.wantNoPendingPod()
			}
		}
		r.run(time.Hour)
		r.wantNoFaults(oracle.CheckRest(r.moment()))
	})
}
