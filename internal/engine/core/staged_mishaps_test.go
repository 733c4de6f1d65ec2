package core_test

import (
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

var (
	shopPolicy = object.Key{Kind: api.PropagationPolicy, Namespace: "shop", Name: "all"}
	otherApp   = object.Key{Kind: deployment, Namespace: "shop", Name: "other"}
)

const restartedFor = `spec.template.metadata.annotations.swell\.io/restarted-for-revision`

// leaveOut keeps the shop's templates out of the members in a JSON list.
func (r *region) leaveOut(names string) {
	r.patchf(shopPolicy, `{"spec":{"placement":{"clusterAffinity":{"exclude":%s}}}}`, names)
	r.run(time.Minute)
}

// placeSettings gives the ConfigMap a policy of its own, for all members.
func (r *region) placeSettings() {
	r.patchf(object.Key{Kind: api.PropagationPolicy, Namespace: "shop", Name: "settings"},
		`{"spec":{"resourceSelectors":[{"apiVersion":"v1","kind":"ConfigMap","name":"settings"}],"placement":{}}}`)
	r.run(time.Minute)
}

func (r *region) wantInMember(name string, key object.Key, path, want string) {
	r.t.Helper()
	if got := gjson.GetBytes(r.members[name].Copies[key].Body, path).String(); got != want {
		r.t.Fatalf("in %s, %v has %s = %q, want %q", name, key, path, got, want)
	}
}

func TestMembersThatComeAndGoDoNotPassAStage(t *testing.T) {
	const twoCanaries = `"stages":[{"name":"canary","clusters":{"exclude":["west"]},"soak":"2m"},{"name":"rest"}]`
	stagedStory(t, "an application failover fails the revision", twoCanaries, func(r *region) {
		r.patchf(shopPolicy, `{"spec":{"failover":{"application":{"decisionConditions":{"tolerationSeconds":120}}}}}`)
		r.setImage("v2")
		r.stall(true, "east")
		r.run(time.Hour)
		r.wantRollout("east, in the stage canary, was so unhealthy that it failed over")
		r.wantVersions(image, "", "v2", "v1")
	})
	stagedStory(t, "so does the loss of a whole stage, until it is tried again", twoStages, func(r *region) {
		r.setImage("v2")
		r.run(time.Minute)
		r.taint("east", lost)
		r.run(time.Hour)
		r.wantRollout("the stage canary has lost all of its members")
		r.wantVersions(image, "", "v1", "v1")
		r.ask(api.Retry, 0)
		r.wantVersions(image, "", "v2", "v2")
	})
	stagedStory(t, "one that joins a passed stage does not get a halted revision",
		`"stages":[{"name":"canary","clusters":{"exclude":["west"]}},{"name":"rest","approval":"Manual"}]`, func(r *region) {
			r.leaveOut(`["north"]`)
			r.setImage("v2")
			r.run(time.Minute)
			r.stall(true, "east")
			r.run(time.Minute)
			r.wantRollout("halted")
			r.leaveOut("null")
			r.wantVersions(image, "v2", "v1", "v1")
		})
	stagedStory(t, "one that joins a stage which was passed empty needs its approval", threeStages, func(r *region) {
		r.leaveOut(`["north"]`)
		r.setImage("v2")
		r.stall(true, "west")
		r.run(3 * time.Minute)
		r.leaveOut("null")
		r.wantVersions(image, "v2", "v1", "v2")
		r.ask(api.Promote, 0)
		r.wantVersions(image, "v2", "v2", "v2")
	})
	stagedStory(t, "one that has only a dependency is in no stage, and gets it last", threeStages, func(r *region) {
		r.leaveOut(`["north"]`)
		r.placeSettings()
		r.setConfig("v2")
		r.run(time.Minute)
		r.wantVersions(configuration, "v2", "v1", "v1")
		r.run(2 * time.Minute)
		r.wantVersions(configuration, "v2", "v2", "v2")
	})
}

func TestAChangedPolicyLetsNothingThrough(t *testing.T) {
	stagedStory(t, "replaced while it holds an edit", twoStages, func(r *region) {
		r.stage(`"stages":[{"name":"all","approved":true}]`)
		r.setImage("v2")
		r.run(time.Minute)
		r.delete(careful)
		r.run(time.Minute)
		r.wantVersions(image, "v1", "v1", "v1")
		r.stage(twoStages)
		r.run(time.Minute)
		r.wantVersions(image, "v2", "v1", "v1")
	})
	stagedStory(t, "made to go together midway", twoStages, func(r *region) {
		r.setImage("bad-2")
		r.run(time.Minute)
		r.stage(twoStages + `,"together":true`)
		r.run(time.Minute)
		r.wantReason(shopApp, "would move it to StagedRollout shop/careful-together")
		r.ask(api.Abort, 0)
		r.wantVersions(image, "v1", "v1", "v1")
	})
	stagedStory(t, "one that has never worked holds a dependency that is placed itself", `"stages":[{"name":"a"},{"name":"b"}]`,
		func(r *region) {
			r.placeSettings()
			r.setConfig("v2")
			r.run(time.Minute)
			r.wantVersions(configuration, "v1", "v1", "v1")
		})
}

func TestEditsThatAreEasilyMissed(t *testing.T) {
	stagedStory(t, "the end of create-only is staged", twoStages, func(r *region) {
		r.patchf(settings, `{"metadata":{"annotations":{%q:"true"}}}`, api.CreateOnlyAnnotation)
		r.run(5 * time.Minute)
		r.setConfig("v2")
		r.run(5 * time.Minute)
		r.wantVersions(configuration, "v1", "v1", "v1")
		r.patchf(settings, `{"metadata":{"annotations":{%q:null}}}`, api.CreateOnlyAnnotation)
		r.run(time.Minute)
		r.wantVersions(configuration, "v2", "v1", "v1")
	})
	stagedStory(t, "a revert that only deletes completes", twoStages+`,"together":true`, func(r *region) {
		together := object.Key{Kind: api.StagedRollout, Namespace: "shop", Name: "careful-together"}
		r.resize(otherApp, 3)
		r.patchf(otherApp, `{"metadata":{"labels":{"release":"bad-2"}}}`)
		r.run(time.Hour)
		r.wantAtHub(together, "status.phase", "Halted")
		r.delete(otherApp)
		r.run(time.Minute)
		r.wantAtHub(together, "status.phase", "Complete")
	})
	stagedStory(t, "a member does not get a revision whose ConfigMap it can no longer get", twoStages+rollsBack, func(r *region) {
		r.leaveOut(`["west"]`)
		r.patchf(object.Key{Kind: configMap, Namespace: "shop", Name: "renamed"}, `{"data":{"key":"v2"}}`)
		r.mount(shopApp, "renamed")
		r.setImage("bad-2")
		r.delete(settings)
		r.run(time.Hour)
		r.leaveOut("null")
		r.wantVersions(image, "v1", "v1", "")
		if c := r.copyIn("west", shopApp); !strings.Contains(c.Reason, "the member lacks it, and the hub has deleted it") {
			r.t.Fatalf("west is %s: %s", c.State, c.Reason)
		}
		r.setConfig("v1")
		r.run(time.Minute)
		r.wantVersions(image, "v1", "v1", "v1")
		r.wantVersions(configuration, "v1", "v1", "v1")
	})
	stagedStory(t, "objects that need each other are both sent", twoStages, func(r *region) {
		r.patchf(object.Key{Kind: api.Customization, Name: "needs"}, `{"spec":{"target":{"apiVersion":"v1","kind":"ConfigMap"},
			"customizations":{"dependencyInterpretation":{"luaScript":"function GetDependencies(c) return {{apiVersion='apps/v1',kind='Deployment',namespace='shop',name='app'}} end"}}}}`)
		const both = `{"spec":{"resourceSelectors":[{"apiVersion":"apps/v1","kind":"Deployment"},{"apiVersion":"v1","kind":"ConfigMap"}]}}`
		r.patchf(shopPolicy, both)
		r.patchf(careful, both)
		r.run(5 * time.Minute)
		r.setImage("v2")
		r.setConfig("v2")
		r.run(10 * time.Minute)
		r.wantVersions(image, "v2", "v2", "v2")
		r.wantVersions(configuration, "v2", "v2", "v2")
	})
	stagedStory(t, "pods are replaced when a shared ConfigMap arrives, also after a promotion in full", threeStages, func(r *region) {
		promoteOther := func(revision int) {
			r.patchf(object.Key{Kind: api.StagedRollout, Namespace: "shop", Name: "other-deployment"},
				`{"spec":{"request":{"id":"%d","verb":"PromoteFull","revision":%d}}}`, r.Version, revision)
			r.run(time.Minute)
		}
		r.resize(otherApp, 3)
		r.mount(otherApp, "settings")
		r.run(5 * time.Minute)
		promoteOther(1)
		r.setConfig("v2")
		r.run(time.Minute)
		r.ask(api.PromoteFull, 0)
		r.wantInMember("west", shopApp, restartedFor, "")
		r.wantAtHub(shopApp, progressing, "WaitingForMembers")
		promoteOther(2)
		r.wantVersions(configuration, "v2", "v2", "v2")
		r.wantInMember("west", shopApp, restartedFor, "2")
	})
}
