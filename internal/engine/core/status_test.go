package core_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

const (
	// The clock of a fleet is far past this time.
	completeJob = `{"conditions":[{"lastTransitionTime":"1960-01-01T00:00:00Z","status":"True","type":"Complete"}],"succeeded":1}`

	entries      = `status.aggregatedStatus.#.[clusterName,applied,health]`
	fullyApplied = `status.conditions.#(type=="FullyApplied").status`
	complete     = `status.conditions.#(type=="Complete").status`
)

var migration = object.Key{Kind: job, Namespace: "shop", Name: "migrate"}

// wantAtHub settles, and checks a field of an object at the hub.
func (f *fleet) wantAtHub(key object.Key, path, want string) {
	f.settle()
	if got := gjson.GetBytes(f.Get(key).JSON, path).String(); got != want {
		f.t.Fatalf("%s of %v: got %s, want %s", path, key, got, want)
	}
}

// rollOut has every member finish the rollout of web.
func (f *fleet) rollOut() {
	for _, name := range memberNames {
		f.members[name].Edit(web, func(o *event.ObservedCopy) {
			o.Status = fmt.Appendf(nil, `{"availableReplicas":%d,"conditions":[{"status":"True","type":"Available"}],`+
				`"observedGeneration":%d,"readyReplicas":%[1]d,"replicas":%[1]d,"updatedReplicas":%[1]d}`,
				o.GetReplicas(), o.GetGeneration())
		})
	}
	f.settle()
}

// migrate creates a Job that runs in every member, and has it complete in some.
func (f *fleet) migrate(completeIn ...string) {
	f.place("null", "null", "null")
	f.patchf(migration, `{"spec":{"parallelism":1}}`)
	f.settle()
	for _, name := range completeIn {
		f.members[name].Edit(migration, func(o *event.ObservedCopy) { o.Status = []byte(completeJob) })
	}
	f.settle()
}

func TestStatusOfAMemberThatDoesNotAnswer(t *testing.T) {
	const healthy = `[["east",true,"Healthy"],["north",true,"Healthy"],["west",true,"Healthy"]]`
	story(t, "is unknown until it is back", func(f *fleet) {
		f.rollOut()
		binding := f.binding(web).Key()
		f.wantAtHub(binding, entries, healthy)

		f.members["west"].down = true
		f.wantAtHub(binding, entries, `[["east",true,"Healthy"],["north",true,"Healthy"],["west","Unknown"]]`)
		f.wantAtHub(binding, fullyApplied, "Unknown")
		f.wantAtHub(f.binding(settings).Key(), fullyApplied, "Unknown")
		f.wantAtHub(web, `status.[readyReplicas,conditions.#(type=="Available").status]`, `[4,"Unknown"]`)
		f.pass(time.Hour)
		f.wantNothingDue("the passing of time", true)

		// An edit cannot have reached it.
		f.patchf(web, `{"spec":{"paused":true}}`)
		f.wantAtHub(binding, fullyApplied, "False")
		f.members["west"].down = false
		f.settle()
		f.rollOut()
		f.wantAtHub(binding, entries, healthy)
		f.wantAtHub(web, `status.[readyReplicas,conditions.#.reason]`, `[6,["MinimumReplicasAvailable","NewReplicaSetAvailable"]]`)
	})
	story(t, "stays the same after a baseline and a wipe, with the courier's time", func(f *fleet) {
		f.rollOut()
		west := f.members["west"]
		lose := func(problem string) {
			west.down, west.Epoch = true, 0
			f.log((&event.Resync{
				Type: event.Resync_TYPE_UNREACHABLE, Cluster: "west", Error: problem, Brake: west.Brake, Since: 86400,
			}).Event())
			f.settle()
		}
		statuses := func() string {
			return gjson.GetBytes(f.Get(web).JSON, "status").Raw + gjson.GetBytes(f.Get(f.binding(web).Key()).JSON, "status").Raw
		}
		lose("timeout")
		before := statuses()
		if n := strings.Count(before, "since 1970-01-02T00:00:00Z"); n != 5 {
			f.t.Fatalf("the time is in %d of the three conditions, FullyApplied and the entry: %s", n, before)
		}
		for _, forget := range []func(){f.relist, f.wipe} {
			forget()
			lose("connection refused")
			if after := statuses(); after != before {
				f.t.Fatalf("the status\n%s\nbecame\n%s", before, after)
			}
		}
	})
	story(t, "keeps a Job that has finished there, and does not complete one that has not", func(f *fleet) {
		f.migrate("east", "west")
		f.members["west"].down, f.members["north"].down = true, true
		f.wantAtHub(migration, complete, "")
		f.wipe()
		f.wantAtHub(f.binding(migration).Key(), entries, `[["east",true,"Healthy"],["north","Unknown"],["west",true,"Healthy"]]`)
		f.members["north"].down = false
		f.migrate("north")
		f.wantAtHub(migration, complete, "True")
	})
}

func TestStatusIsOfTheCurrentTemplate(t *testing.T) {
	story(t, "a copy that is not sent an edit is neither applied nor healthy", func(f *fleet) {
		f.rollOut()
		f.patchf(spread, `{"spec":{"suspension":{"dispatchingOnClusters":{"clusterNames":["west"]}}}}`)
		f.settle()
		f.patchf(web, `{"spec":{"paused":true}}`)
		f.settle()
		f.rollOut()
		f.wantAtHub(f.binding(web).Key(), `status.aggregatedStatus.2.[applied,health,appliedMessage]`, `["Unknown","delivery is suspended"]`)
		f.wantAtHub(web, `status.conditions.#(type=="Reconciling").status`, "True")
	})
	story(t, "the setting scales every status that is there", func(f *fleet) {
		f.place("null", "null", "null")
		f.settle()
		f.rollOut()
		f.wantAtHub(web, "status.readyReplicas", "18")
		f.catalog.Settings.ScaledStatus, f.catalog.Baseline = true, 1
		f.log(f.catalog.Event())
		f.wantAtHub(web, "status.readyReplicas", "6")
	})
	story(t, "a Job that is made again is not complete while its old copy cannot go", func(f *fleet) {
		f.migrate(memberNames...)
		f.wantAtHub(migration, complete, "True")
		f.members["west"].down = true
		f.delete(migration)
		f.migrate("east", "north")
		f.wantAtHub(migration, complete, "")
		f.members["west"].down = false
		f.wantAtHub(migration, complete, "")
		f.migrate("west")
		f.wantAtHub(migration, complete, "True")
	})
}
