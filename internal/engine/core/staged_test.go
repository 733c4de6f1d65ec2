package core_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

var (
	careful    = object.Key{Kind: api.RolloutPolicy, Namespace: "shop", Name: "careful"}
	shopApp    = object.Key{Kind: deployment, Namespace: "shop", Name: "app"}
	appRollout = object.Key{Kind: api.StagedRollout, Namespace: "shop", Name: "app-deployment"}
)

const (
	// threeStages has east, then north after an approval, and then west.
	threeStages = `"stages":[{"name":"canary","clusters":{"clusterNames":["east"]},"soak":"2m"},
		{"name":"europe","clusters":{"clusterNames":["north"]},"soak":"1m","approval":"Manual"},{"name":"rest"}]`
	twoStages = `"stages":[{"name":"canary","clusters":{"clusterNames":["east"]},"soak":"2m"},{"name":"rest"}]`
	rollsBack = `,"onFailure":"Rollback"`
)

// stagedRegion has shopApp running with its ConfigMap and an override, and then a policy with these fields.
func stagedRegion(t *rapid.T, e *engine, policy string) *region {
	r := newRegion(t, e)
	r.deploy("shop", 6, evenly, `"propagateDeps":true`)
	r.setImage("v1")
	r.mount(shopApp, "settings")
	r.setConfig("v1")
	r.setOverride("v1")
	r.run(time.Minute)
	r.stage(policy)
	r.run(time.Minute)
	return r
}

func stagedStory(t *testing.T, name, policy string, test func(r *region)) {
	t.Helper()
	passed := map[event.Layout]bool{}
	t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
		if layout := pick[event.Layout](t, 1, 3); !passed[layout] {
			test(stagedRegion(t, newEngine(layout, nil, ""), policy))
			passed[layout] = true
		}
	}))
}

func (r *region) stage(policy string) {
	r.patchf(careful, `{"spec":{"resourceSelectors":[{"apiVersion":"apps/v1","kind":"Deployment"}],%s}}`, policy)
}

func (r *region) setImage(image string) {
	r.patchf(shopApp, `{"spec":{"template":{"spec":{"containers":[{"name":"app","image":%q}]}}}}`, image)
}

func (r *region) mount(workload object.Key, name string) {
	r.patchf(workload, `{"spec":{"template":{"spec":{"volumes":[{"name":"v","configMap":{"name":%q}}]}}}}`, name)
}

func (r *region) setConfig(value string) { r.patchf(settings, `{"data":{"key":%q}}`, value) }

func (r *region) setOverride(value string) {
	r.patchf(stamp, `{"spec":{"resourceSelectors":[{"apiVersion":"apps/v1","kind":"Deployment"}],"overrideRules":[
		{"overriders":{"labelsOverrider":[{"operator":"add","value":{"stamp":%q}}]}}]}}`, value)
}

// versions returns a member's image, configuration and override.
func (r *region) versions(name string) (all [3]string) {
	if c := r.members[name].Copies[shopApp]; c != nil {
		all[0] = gjson.GetBytes(c.Body, "spec.template.spec.containers.0.image").Str
		all[2] = gjson.GetBytes(c.Body, "metadata.labels.stamp").Str
	}
	if c := r.members[name].Copies[settings]; c != nil {
		all[1] = gjson.GetBytes(c.Body, "data.key").Str
	}
	return all
}

// wipeWhole is a wipe after which no kind is dedicated.
func (r *region) wipeWhole() {
	e := newEngine(pick[event.Layout](r.t, 1, 3), nil, "")
	e.now, e.records = r.Now(), r.engines[0].records
	r.engines = []*engine{e}
	r.relist()
	r.resync()
}

// The parts of versions.
const (
	image = iota
	configuration
	override
)

// wantVersions checks one part in east, north and west.
func (r *region) wantVersions(part int, want ...string) {
	r.t.Helper()
	var got []string
	for _, name := range memberNames {
		got = append(got, r.versions(name)[part])
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("the members have %q, want %q: %s", got, want, r.rolloutField("status.[phase,message,blocked,stages]"))
	}
}

func (r *region) rolloutField(path string) string {
	if r.Get(appRollout) == nil {
		return "no rollout"
	}
	return gjson.GetBytes(r.Get(appRollout).JSON, path).String()
}

// wantRollout checks that the rollout's phase, message, obstacle and refusal have some words.
func (r *region) wantRollout(words string) {
	r.t.Helper()
	if got := r.rolloutField("status.[phase,message,blocked,refusal]"); !strings.Contains(got, words) {
		r.t.Fatalf("the rollout has %s, want %q in that", got, words)
	}
}

func (r *region) wantReason(key object.Key, words string) {
	r.t.Helper()
	if v, _ := r.engines[0].decide(key); !strings.Contains(v.State.String()+": "+v.Reason, words) {
		r.t.Fatalf("%v is %s: %s; want %q in that", key, v.State, v.Reason, words)
	}
}

// ask makes a request about the newest revision, as `swell rollout` does.
func (r *region) ask(verb api.RolloutVerb, to int) {
	r.patchf(appRollout, `{"spec":{"request":{"id":"%d","verb":%q,"revision":%s,"stage":"europe","to":%d}}}`,
		r.Version, verb, r.rolloutField("status.revision"), to)
	r.run(10 * time.Second)
}

const progressing = `status.conditions.#(type=="Progressing").reason`

func TestStages(t *testing.T) {
	stagedStory(t, "a new policy writes nothing to a member", threeStages, func(r *region) {
		r.wantRollout("revision 1 was in every member already")
		r.wantVerbs("east", shopApp, "apply")
		writes := len(r.sent)
		r.run(24 * time.Hour)
		r.wipeWhole()
		r.run(time.Hour)
		if r.members["east"].Copies[shopApp].GetGeneration() != 1 || len(r.sent) != writes {
			r.t.Fatalf("it has sent %v", r.sent[writes:])
		}
	})
	stagedStory(t, "a good edit passes each stage in its turn", threeStages, func(r *region) {
		r.setImage("v2")
		r.run(2 * time.Minute)
		r.wantVersions(image, "v2", "v1", "v1")
		r.wantRollout("the stage canary soaks until")
		r.wantAtHub(shopApp, progressing, "RolloutInProgress")
		r.run(time.Hour)
		r.wantVersions(image, "v2", "v1", "v1")
		v, _ := r.engines[0].decide(shopApp)
		if state, why := v.Delivery.Shown(v.Delivery.Copy("west")); fmt.Sprint(state, ": ", why) !=
			"behind: it keeps revision 1: it is in the stage rest, and the stage europe waits for `swell rollout promote`" {
			r.t.Fatalf("west is %s: %s", state, why)
		}
		r.ask(api.Promote, 0)
		r.wantVersions(image, "v2", "v2", "v1")
		r.run(2 * time.Minute)
		r.wantVersions(image, "v2", "v2", "v2")
		r.wantRollout("revision 2 has passed every stage")
		r.wantAtHub(shopApp, progressing, "NewReplicaSetAvailable")
	})
	for part, edit := range []func(*region, string){(*region).setImage, (*region).setConfig, (*region).setOverride} {
		stagedStory(t, fmt.Sprint("a bad part ", part, " stops at the canary, and is rolled back"), twoStages+rollsBack, func(r *region) {
			edit(r, "bad-2")
			r.run(9 * time.Minute)
			r.wantVersions(part, "bad-2", "v1", "v1")
			r.run(2 * time.Minute)
			r.wantVersions(part, "v1", "v1", "v1")
			r.wantRollout("east, in the stage canary, is not healthy after 10m0s")
			r.wantAtHub(shopApp, progressing, "ProgressDeadlineExceeded")
			r.wantReason(shopApp, "failing: revision 2 is rolled back, so the members run revision 1 and differ")
			r.wantReady(shopApp, 2, 2, 2)
			if n := r.members["west"].Copies[shopApp].GetGeneration(); n != 1 {
				r.t.Fatalf("west was written %d times", n)
			}
			edit(r, "v1")
			r.run(10 * time.Second)
			r.wantRollout("revision 3 is the same as the stable one")
			r.wantAtHub(shopApp, progressing, "NewReplicaSetAvailable")
		})
	}
	stagedStory(t, "a member that turns unhealthy halts it, until it is tried again", twoStages, func(r *region) {
		r.setImage("v2")
		r.run(time.Minute)
		r.stall(true, "east")
		r.run(time.Minute)
		r.stall(false, "east")
		r.run(time.Hour)
		r.wantRollout("revision 2 is halted: east, in the stage canary, is unhealthy")
		r.wantVersions(image, "v2", "v1", "v1")
		r.ask(api.Retry, 0)
		r.run(3 * time.Minute)
		r.wantVersions(image, "v2", "v2", "v2")
	})
	stagedStory(t, "a newer edit begins at the first stage, and needs its own approval", threeStages, func(r *region) {
		r.setImage("v2")
		r.run(3 * time.Minute)
		r.ask(api.Promote, 0)
		r.setImage("v3")
		r.run(time.Hour)
		r.wantVersions(image, "v3", "v2", "v1")
		r.lose("north", shopApp)
		r.run(time.Minute)
		r.wantVersions(image, "v3", "v2", "v1")
		r.ask(api.Abort, 0)
		r.wantVersions(image, "v1", "v1", "v1")
	})
	stagedStory(t, "scaling, repairs, failover and removals do not wait", threeStages, func(r *region) {
		r.setImage("v2")
		r.setConfig("v2")
		r.run(time.Hour)
		r.patchf(shopApp, `{"spec":{"replicas":9}}`)
		r.lose("west", shopApp)
		r.lose("north", settings)
		r.run(time.Minute)
		r.wantReady(shopApp, 3, 3, 3)
		r.wantVersions(image, "v2", "v1", "v1")
		r.wantVersions(configuration, "v2", "v1", "v1")
		r.taint("north", lost)
		r.run(time.Minute)
		r.wantVersions(image, "v2", "", "v2") // Its stage is now empty.
		if got := r.rolloutField("status.revision"); got != "2" {
			r.t.Fatalf("it is at revision %s", got)
		}
		r.delete(shopApp)
		r.wantIn(shopApp)
		r.run(time.Minute)
		if left := r.Keys(api.StagedRollout, api.Snapshot); len(left) > 0 {
			r.t.Fatalf("%v are left", left)
		}
	})
	stagedStory(t, "a member that joins midway gets the revision of its stage", `"stages":[
		{"name":"canary","clusters":{"exclude":["west"]}},{"name":"rest","approval":"Manual"}]`, func(r *region) {
		r.leaveOut(`["north"]`)
		r.setImage("v2")
		r.run(time.Hour)
		r.sent = nil
		r.leaveOut("null")
		r.wantVersions(image, "v2", "v2", "v1")
		if n := r.members["north"].Copies[shopApp].GetGeneration(); n != 1 {
			r.t.Fatalf("north was written %d times", n)
		}
	})
	stagedStory(t, "no more members update at once than a stage allows", `"stages":[{"name":"all","maxUpdating":"50%"}]`, func(r *region) {
		r.stall(true, "north")
		r.setImage("v2")
		r.run(5 * time.Minute)
		r.wantVersions(image, "v2", "v2", "v1")
		r.stall(false, "north")
		r.run(time.Minute)
		r.wantRollout("Complete")
	})
	const pair = `"stages":[{"name":"canary","clusters":{"exclude":["west"]}},{"name":"rest"}]`
	stagedStory(t, "a silent member never counts as healthy", pair, func(r *region) {
		r.silence("north", true)
		r.setImage("v2")
		r.run(time.Hour)
		r.wantVersions(image, "v2", "v1", "v1")
		r.wantRollout("north, in the stage canary, has not answered for 10m0s")
	})
	stagedStory(t, "but so many may be passed over, as long as one answers", pair+`,"maxUnreachable":2`, func(r *region) {
		r.silence("north", true)
		r.silence("east", true)
		r.setImage("v2")
		r.run(5 * time.Minute)
		r.wantVersions(image, "v1", "v1", "v1")
		r.silence("east", false)
		r.run(2 * time.Minute)
		r.wantVersions(image, "v2", "v1", "v2")
		r.silence("north", false)
		r.run(time.Minute)
		r.wantVersions(image, "v2", "v2", "v2")
	})
	stagedStory(t, "a wipe neither advances nor repeats a stage", twoStages, func(r *region) {
		r.setImage("v2")
		for range 4 {
			r.run(30 * time.Second)
			r.wantVersions(image, "v2", "v1", "v1")
			r.wipeWhole()
		}
		r.run(30 * time.Second)
		r.wantVersions(image, "v2", "v2", "v2")
	})
	stagedStory(t, "a pause holds the next stage back", twoStages, func(r *region) {
		r.setImage("v2")
		r.run(time.Minute)
		r.patchf(appRollout, `{"spec":{"paused":true}}`)
		r.run(time.Hour)
		r.wantVersions(image, "v2", "v1", "v1")
		r.patchf(appRollout, `{"spec":{"paused":false}}`)
		r.run(time.Minute)
		r.wantVersions(image, "v2", "v2", "v2")
	})
	stagedStory(t, "a cluster-scoped template goes the same way", twoStages, func(r *region) {
		const selectors = `"resourceSelectors":[{"apiVersion":"rbac.authorization.k8s.io/v1","kind":"ClusterRole"}]`
		role := object.Key{Kind: clusterRole, Name: "reader"}
		r.patchf(role, `{"rules":[{"verbs":["get"]}]}`)
		r.patchf(object.Key{Kind: api.ClusterPropagationPolicy, Name: "roles"}, `{"spec":{%s,"placement":{}}}`, selectors)
		r.patchf(object.Key{Kind: api.ClusterRolloutPolicy, Name: "roles"}, `{"spec":{%s,%s}}`, selectors, twoStages)
		r.run(5 * time.Minute)
		r.patchf(role, `{"rules":[{"verbs":["list"]}]}`)
		r.run(time.Minute)
		r.lose("west", role)
		r.run(30 * time.Second)
		r.wantInMember("east", role, "rules.0.verbs.0", "list")
		r.wantInMember("west", role, "rules.0.verbs.0", "get")
		r.run(time.Minute)
		r.wantInMember("west", role, "rules.0.verbs.0", "list")
		r.delete(role)
		r.run(time.Minute)
		if left := r.Keys(api.ClusterStagedRollout, api.ScopeOf("").Snapshot); len(left) > 0 {
			r.t.Fatalf("%v are left", left)
		}
	})
	stagedStory(t, "history is bounded, and an undo goes to a revision in it", `"stages":[{"name":"all"}],"historyLimit":3`, func(r *region) {
		for i := range 6 {
			r.setImage(fmt.Sprint("v", i+2))
			r.run(time.Minute)
		}
		if got := r.rolloutField("status.history.#.number"); got != "[5,6,7]" || len(r.Keys(api.Snapshot)) != 4 {
			r.t.Fatalf("it has the revisions %s, and the snapshots %v", got, r.Keys(api.Snapshot))
		}
		r.ask(api.Undo, 0)
		r.wantVersions(image, "v6", "v6", "v6")
		r.ask(api.Undo, 1)
		r.wantRollout("revision 1 is not in its history")
		r.ask(api.PromoteFull, 0)
		r.wantVersions(image, "v7", "v7", "v7")
	})
}

func TestStagedDependencies(t *testing.T) {
	stagedStory(t, "pods are replaced for a new ConfigMap, after it, and not again when the policy goes", twoStages, func(r *region) {
		r.sent = nil
		r.setConfig("v2")
		r.run(5 * time.Minute)
		r.delete(careful)
		r.run(time.Minute)
		var order []string
		for _, d := range r.sent {
			if d.GetWork().GetCluster() == "west" {
				order = append(order, d.Key().Name+gjson.GetBytes(d.GetWork().GetBody(), restartedFor).Str)
			}
		}
		if fmt.Sprint(order) != "[settings app2]" || r.Get(appRollout) != nil {
			r.t.Fatalf("west was sent %v, and the rollout is %s", order, r.rolloutField("status"))
		}
	})
	stagedStory(t, "a renamed ConfigMap stays until no member needs it", threeStages+rollsBack, func(r *region) {
		renamed := object.Key{Kind: configMap, Namespace: "shop", Name: "renamed"}
		r.patchf(renamed, `{"data":{"key":"v2"}}`)
		r.mount(shopApp, "renamed")
		r.delete(settings)
		r.run(time.Hour)
		r.wantIn(settings, memberNames...)
		r.wantIn(renamed, "east")
		r.ask(api.Promote, 0)
		r.run(5 * time.Minute)
		r.wantIn(renamed, memberNames...)
		r.wantIn(settings)
		r.ask(api.Undo, 0)
		r.wantRollout("revision 1 needs ConfigMap/settings, which has been deleted")
	})
	stagedStory(t, "a shared one reaches a member only when both workloads' rollouts do", threeStages, func(r *region) {
		r.resize(otherApp, 3)
		r.mount(otherApp, "settings")
		r.run(5 * time.Minute)
		promoteOther := func(verb api.RolloutVerb, revision int) {
			r.patchf(object.Key{Kind: api.StagedRollout, Namespace: "shop", Name: "other-deployment"},
				`{"spec":{"request":{"id":"%d","verb":%q,"revision":%d,"stage":"europe"}}}`, r.Version, verb, revision)
			r.run(5 * time.Minute)
		}
		promoteOther(api.PromoteFull, 1)
		r.setConfig("v2")
		r.run(5 * time.Minute)
		r.ask(api.Promote, 0)
		r.run(5 * time.Minute)
		r.wantVersions(configuration, "v2", "v1", "v1")
		promoteOther(api.Promote, 2)
		r.wantVersions(configuration, "v2", "v2", "v2")
		r.wantRollout("Complete")
	})
	stagedStory(t, "workloads that go together stop together", twoStages+rollsBack+`,"together":true`, func(r *region) {
		r.resize(otherApp, 3)
		r.run(5 * time.Minute)
		r.setImage("v2")
		r.patchf(otherApp, `{"metadata":{"labels":{"release":"bad-2"}}}`)
		r.run(5 * time.Minute)
		r.wantVersions(image, "v2", "v1", "v1")
		r.run(10 * time.Minute)
		r.wantVersions(image, "v1", "v1", "v1")
		r.wantAtHub(object.Key{Kind: api.StagedRollout, Namespace: "shop", Name: "careful-together"}, "status.[phase,revision]", `["RolledBack",3]`)
	})
	stagedStory(t, "a template that is made again keeps its stable revision", twoStages, func(r *region) {
		spec := gjson.GetBytes(r.Get(shopApp).JSON, "spec").Raw
		r.delete(shopApp)
		r.patchf(shopApp, `{"spec":%s}`, strings.Replace(spec, `"v1"`, `"bad-2"`, 1))
		r.run(time.Hour)
		r.wantVersions(image, "bad-2", "v1", "v1")
		r.ask(api.Abort, 0)
		r.wantVersions(image, "v1", "v1", "v1")
	})
}

func TestAPolicyThatCannotWorkLetsNothingThrough(t *testing.T) {
	for words, spoil := range map[string]func(*region){
		"it has the unknown field /spec/stages/0/approved": func(r *region) { r.stage(`"stages":[{"name":"all","approved":"Manual"}]`) },
		"the member west is in no stage": func(r *region) {
			r.stage(`"stages":[{"name":"some","clusters":{"exclude":["west"]}}]`)
		},
		"takes all members from the stages after it": func(r *region) { r.stage(`"stages":[{"name":"a"},{"name":"b"}]`) },
		"both RolloutPolicy shop/careful and ClusterRolloutPolicy all select it": func(r *region) {
			r.patchf(object.Key{Kind: api.ClusterRolloutPolicy, Name: "all"},
				`{"spec":{"resourceSelectors":[{"apiVersion":"apps/v1","kind":"Deployment"}],"stages":[{"name":"all"}]}}`)
		},
	} {
		stagedStory(t, words, twoStages, func(r *region) {
			spoil(r)
			r.setImage("v2")
			r.setConfig("v2")
			r.run(time.Hour)
			r.wantRollout(words)
			r.wantReason(shopApp, words)
			r.wantVersions(image, "v1", "v1", "v1")
			r.wantVersions(configuration, "v1", "v1", "v1")
			r.delete(object.Key{Kind: api.ClusterRolloutPolicy, Name: "all"})
			r.stage(twoStages)
			r.run(5 * time.Minute)
			r.wantVersions(image, "v2", "v2", "v2")
		})
	}
	stagedStory(t, "nor does its deletion midway", twoStages, func(r *region) {
		r.setImage("bad-2")
		r.run(time.Minute)
		r.delete(careful)
		r.run(time.Hour)
		r.wantVersions(image, "bad-2", "v1", "v1")
		r.wantReason(shopApp, "delete StagedRollout shop/app-deployment to let the edit go on")
		r.delete(appRollout)
		r.run(time.Minute)
		r.wantVersions(image, "bad-2", "bad-2", "bad-2")
	})
	for _, kind := range []object.Kind{deployment, configMap} {
		tried := false
		t.Run("nor the dedicated kind "+kind.Kind, rapid.MakeCheck(func(t *rapid.T) {
			if tried {
				return
			}
			r := stagedRegion(t, newEngine(1, []object.Kind{kind}, ""), twoStages)
			r.setImage("v2")
			r.setConfig("v2")
			r.run(time.Hour)
			r.wantReason(shopApp, "is a dedicated kind")
			r.wantVersions(image, "v1", "v1", "v1")
			r.wantVersions(configuration, "v1", "v1", "v1")
			tried = true
		}))
	}
}
