package inspect

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/health"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/testing/logtest"
)

var web = logtest.Deployment("shop", "web")

// running has the Deployment web healthy in east and west.
func running(t *testing.T) *logtest.Hub {
	t.Helper()
	h := logtest.New(t)
	h.Deliver()
	h.Join("east", "{}")
	h.Join("west", "{}")
	h.Apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: shop, name: all},
		spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]}}`)
	h.Apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: web},
		spec: {replicas: 2, template: {spec: {containers: [{name: app, image: app}]}}}}`)
	h.Settle()
	for _, m := range h.Members {
		m.Ready(web, 2)
	}
	h.Settle()
	return h
}

func TestHealth(t *testing.T) {
	policy := object.Key{Kind: api.PropagationPolicy, Namespace: "shop", Name: "all"}
	inWest := func(edit func(*event.ObservedCopy)) func(*logtest.Hub) {
		return func(h *logtest.Hub) { h.Members["west"].Edit(web, edit) }
	}
	withConditions := func(conditions string) func(*logtest.Hub) {
		return inWest(func(o *event.ObservedCopy) {
			o.Status = fmt.Appendf(nil, `{"availableReplicas":1,"conditions":[%s],"observedGeneration":%d,"readyReplicas":1,`+
				`"replicas":2,"updatedReplicas":2}`, conditions, o.GetGeneration())
		})
	}
	withPod := func(trouble *event.PodTrouble) func(*logtest.Hub) {
		return inWest(func(o *event.ObservedCopy) { o.PodTroubles, o.TroubledPods = []*event.PodTrouble{trouble}, 2 })
	}
	refusing := func(result *event.WorkResult) func(*logtest.Hub) {
		return func(h *logtest.Hub) {
			h.Members["west"].Refuse = func(*event.Decision) *event.WorkResult { return result }
			h.Patch(web, `{"spec":{"replicas":3}}`)
		}
	}
	const in = " deployment.apps/web -n shop"
	for name, c := range map[string]struct {
		change          func(*logtest.Hub)
		level           health.Level
		reason, command string
	}{
		"all is well": {func(*logtest.Hub) {}, health.Healthy, "", ""},
		"a rollout is under way": {
			withConditions(`{"reason":"ReplicaSetUpdated","status":"True","type":"Progressing"}`),
			health.Progressing, "in west: it is rolling out, with 1 of 2 pods ready", "",
		},
		"a pod is lost after the rollout": {
			withConditions(`{"reason":"NewReplicaSetAvailable","status":"True","type":"Progressing"}`),
			health.Unhealthy, "in west: 1 of 2 pods are ready", "swell logs" + in + " --cluster west",
		},
		"the deadline has passed": {
			withConditions(`{"reason":"ProgressDeadlineExceeded","status":"False","type":"Progressing"}`),
			health.Unhealthy, "in west: it has missed its progress deadline, with 1 of 2 pods ready",
			"swell logs" + in + " --cluster west",
		},
		"a pod crashes, though the counts are good": {
			withPod(&event.PodTrouble{Pod: "web-1", Container: "app", Reason: "CrashLoopBackOff"}), health.Unhealthy,
			"in west: CrashLoopBackOff in pod web-1 (and 1 more)", "swell logs" + in + " --cluster west --previous",
		},
		"a pod that has ended was replaced": {
			withPod(&event.PodTrouble{Pod: "web-1", Reason: "Evicted", Ended: true}), health.Healthy, "", "",
		},
		"a member refuses it": {
			refusing(&event.WorkResult{Result: event.WorkResult_RESULT_FAILED, Message: "denied"}),
			health.Stuck, "in west: denied", "kubectl edit" + in,
		},
		"its name is taken": {
			refusing(&event.WorkResult{Result: event.WorkResult_RESULT_CONFLICT, Message: "taken"}),
			health.Stuck, "in west: taken", "kubectl annotate" + in + " work.karmada.io/conflict-resolution=overwrite",
		},
		"an edit is suspended": {
			func(h *logtest.Hub) {
				h.Patch(policy, `{"spec":{"suspension":{"dispatching":true}}}`)
				h.Patch(web, `{"spec":{"replicas":3}}`)
			},
			health.Held, "in east (and 1 more): delivery is suspended", "kubectl edit pp/all -n shop",
		},
		"a copy is changed, and not repaired": {
			func(h *logtest.Hub) {
				h.Patch(policy, `{"spec":{"suspension":{"dispatching":true}}}`)
				h.Settle()
				inWest(func(o *event.ObservedCopy) { o.Drifted = true })(h)
			},
			health.Drifting, "in west: someone changed it in the member; delivery is suspended",
			"swell history" + in + " --cluster west",
		},
		"a member is away, and that is said once": {
			func(h *logtest.Hub) { h.Members["west"].Disconnect("the member does not answer: EOF") },
			health.Unknown, "in west: the member does not answer: EOF", "swell why cluster/west",
		},
		"the worst member counts": {
			func(h *logtest.Hub) {
				h.Members["east"].Disconnect("EOF")
				withPod(&event.PodTrouble{Pod: "web-1", Reason: "Unschedulable", Message: "no node"})(h)
			},
			health.Unhealthy, "in west: Unschedulable in pod web-1 (and 1 more): no node", "kubectl edit" + in,
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := running(t)
			c.change(h)
			h.Settle()
			client := Local(h.Cores)
			e, err := client.Explain(t.Context(), web)
			if err != nil {
				t.Fatal(err)
			}
			if got := e.Health; got.GetLevel() != c.level || got.Sentence() != c.reason || got.Command != c.command {
				t.Errorf("got %+v,\nwant %s, %q and %q", got, c.level, c.reason, c.command)
			}
			for _, one := range e.Delivery.Copies {
				if strings.Count(one.Reason, "does not answer") > 1 {
					t.Errorf("the reason repeats itself: %s", one.Reason)
				}
			}
		})
	}
}

func TestACommandKeepsANameAsOneWord(t *testing.T) {
	key := object.Key{Kind: object.Kind{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}, Name: "a'; echo $(b)"}
	line := command(health.Finding{Level: health.Stuck, Remedy: health.EditObject}, &core.Verdict{Key: key})
	out, err := exec.CommandContext(t.Context(), "sh", "-c", "printf '%s\\n' "+line).Output()
	if want := "kubectl\nedit\nclusterrole.rbac.authorization.k8s.io/" + key.Name + "\n"; err != nil || string(out) != want {
		t.Errorf("a shell reads %s as %q, and says %v", line, out, err)
	}
}

// TestAnOverviewAgreesWithAList compares the pages that the health table gives with a verdict on every object.
func TestAnOverviewAgreesWithAList(t *testing.T) {
	client := Local(logtest.Fleet(t).Cores)
	for _, filter := range []Filter{
		{}, {Namespace: "shop"}, {Namespace: "other"}, {Search: "SHOP/"}, {Search: "ann"}, {Labels: "tier=front"},
		{Labels: "tier"}, {Labels: "tier!=front,share"}, {Labels: "tier,!share"}, {Labels: "tier notin (front,back)"},
		{Health: []health.Level{health.Stuck, health.Held}},
	} {
		filter.Set = Templates
		var got []Candidate
		for after := (*Candidate)(nil); ; after = &got[len(got)-1] {
			found, err := client.Find(t.Context(), filter, after, 2, func(object.Kind) bool { return true })
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, found.First...)
			if !found.More {
				break
			}
		}
		// A list of work also has the templates that are gone.
		var want []Candidate
		for _, set := range []Set{Templates, Work} {
			list, err := client.List(t.Context(), Selection{Set: set, Namespace: filter.Namespace, Labels: filter.Labels}, 0)
			if err != nil {
				t.Fatal(err)
			}
			for _, item := range list.Items {
				e, _ := client.Explain(t.Context(), item.Object.Key())
				c := Candidate{e.Health.GetLevel(), item.Object}
				named := strings.Contains(c.Object.Namespace+"/"+c.Object.Name, strings.ToLower(filter.Search))
				unbound := e.Binding.IsZero() && (c.Level == "" || c.Level == health.Healthy)
				if named && (filter.Health == nil || slices.Contains(filter.Health, c.Level)) &&
					(!unbound || filter.Search+filter.Labels != "") {
					want = append(want, c)
				}
			}
		}
		slices.SortFunc(want, Candidate.Compare)
		if want = slices.Compact(want); !slices.Equal(got, want) || len(want) == 0 && filter.Namespace != "other" {
			t.Errorf("%+v:\n got %v\nwant %v", filter, got, want)
		}
	}
}

func TestNearMissesLeaveOutPoliciesForOtherObjects(t *testing.T) {
	h := logtest.New(t)
	policy := func(namespace, name, selector string) {
		h.Apply(fmt.Sprintf(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy,
			metadata: {namespace: %s, name: %s}, spec: {resourceSelectors: [{apiVersion: v1, kind: ConfigMap, %s}]}}`,
			namespace, name, selector))
	}
	want := func(names ...string) {
		t.Helper()
		h.Settle()
		client := Local(h.Cores)
		e, _ := client.Explain(t.Context(), logtest.ConfigMap("shop", "settings"))
		misses, err := client.Misses(t.Context(), e, false)
		var got []string
		for _, m := range misses.Policies {
			got = append(got, m.Policy.Name)
		}
		if err != nil || !slices.Equal(got, names) {
			t.Errorf("got %v and %v, want %v", got, err, names)
		}
	}
	h.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: settings, labels: {app: storefront}}}`)
	policy("default", "misplaced", "")
	policy("billing", "in-use", "")
	h.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: billing, name: rates}}`)
	want("misplaced") // It is the only clue.
	for _, app := range []string{"database", "mailer", "search"} {
		policy("shop", app, "labelSelector: {matchLabels: {app: "+app+"}}")
	}
	want()
	policy("shop", "typo", "labelSelector: {matchLabels: {app: storefornt}}")
	want("typo")
}

// wantFound checks that an overview and a verdict agree on an object's level.
func wantFound(t *testing.T, h *logtest.Hub, set Set, key object.Key, want health.Level) {
	t.Helper()
	client := Local(h.Cores)
	found, err := client.Find(t.Context(), Filter{Set: set}, nil, MaxRows, func(object.Kind) bool { return true })
	if err != nil || !slices.Contains(found.First, Candidate{want, NameOf(key)}) {
		t.Errorf("%v is not found as %q, but %v are: %v", key, want, found.First, err)
	}
	if e, err := client.Explain(t.Context(), key); err != nil || e.Health.GetLevel() != want {
		t.Errorf("%v is explained as %+v, want %q: %v", key, e.Health, want, err)
	}
}

func TestAFailedWriteIsFoundInAReplay(t *testing.T) {
	h := running(t)
	h.Patch(web, `{"spec":{"replicas":3}}`)
	h.Append((&event.Outcome{
		Ref: h.Cores[0].Resource(web.Kind).GetRef().At(web.Namespace, web.Name), Position: h.Position(),
		Result: event.Outcome_RESULT_FAILED, Reason: event.ReasonApplyFailed, Error: "denied",
	}).Event())
	wantFound(t, h, Templates, web, health.Stuck)
}

func TestAClusterThatIsBeingDeletedIsNotHealthy(t *testing.T) {
	h, west := running(t), object.Key{Kind: api.Cluster, Name: "west"}
	wantFound(t, h, Clusters, west, health.Healthy)
	h.Patch(west, `{"metadata":{"finalizers":["example.com/keep"]}}`)
	if err := h.Binder.Hub.Delete(west); err != nil {
		t.Fatal(err)
	}
	wantFound(t, h, Clusters, west, health.Progressing)
}

func TestABindingToAClusterThatHasNotJoinedIsStuck(t *testing.T) {
	h := running(t)
	h.Patch(object.Key{Kind: api.PropagationPolicy, Namespace: "shop", Name: "all"}, `{"spec":{"schedulerName":"other"}}`)
	h.Settle()
	h.Patch(object.Key{Kind: api.ResourceBinding, Namespace: "shop", Name: "web-deployment"},
		`{"spec":{"clusters":[{"name":"east","replicas":2},{"name":"north","replicas":2}]}}`)
	h.Settle()
	wantFound(t, h, Templates, web, health.Stuck)
}

func TestABoundTemplateWithoutALevelIsNotCountedAsHealthy(t *testing.T) {
	h := running(t)
	wantFound(t, h, Templates, web, health.Healthy)
	for _, c := range h.Cores {
		if c.Partition.Owns(web) {
			c.RecordHealth(web, "", time.Time{})
			found, err := find(c, Live{}, &findQuery{Filter: Filter{Set: Templates, Kind: NameOf(object.Key{Kind: web.Kind})}})
			if err != nil || fmt.Sprint(found.Kinds[0].Counts) != "map[:1]" {
				t.Errorf("got %+v and %v", found, err)
			}
		}
	}
}
