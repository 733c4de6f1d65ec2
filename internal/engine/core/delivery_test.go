package core_test

import (
	"slices"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/swell-io/swell/internal/engine/bind"
	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/engine/failover"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

var (
	web      = object.Key{Kind: deployment, Namespace: "shop", Name: "web"}
	settings = object.Key{Kind: configMap, Namespace: "shop", Name: "settings"}
	reader   = object.Key{Kind: clusterRole, Name: "reader"}
	shop     = object.Key{Kind: api.Namespace, Name: "shop"}
	stamp    = object.Key{Kind: api.OverridePolicy, Namespace: "shop", Name: "stamp"}
	spread   = object.Key{Kind: api.ClusterPropagationPolicy, Name: "spread"}
)

func (f *fleet) join(name, tier, taints string, serves bool) {
	apis := `{"groupVersion":"v1","resources":[{"kind":"ConfigMap"},{"kind":"PersistentVolumeClaim"}]},{"groupVersion":"example.com/v1","resources":[{"kind":"Widget"}]},{"groupVersion":"apiextensions.k8s.io/v1","resources":[{"kind":"CustomResourceDefinition"}]},{"groupVersion":"rbac.authorization.k8s.io/v1","resources":[{"kind":"ClusterRole"}]}`
	if serves {
		apis += `,{"groupVersion":"apps/v1","resources":[{"kind":"Deployment"},{"kind":"StatefulSet"}]},{"groupVersion":"batch/v1","resources":[{"kind":"Job"}]}`
	}
	f.patchf(clusterKey(name), `{"metadata":{"labels":{"tier":%q}},"spec":{"taints":%s},"status":{"apiEnablements":[%s]}}`, tier, taints, apis)
}

const gold = `{"labelSelector":{"matchLabels":{"tier":"gold"}}}`

func (f *fleet) place(affinity, scheduling, constraints string) {
	f.patchf(spread, `{"spec":{"propagateDeps":true,"placement":{"clusterAffinity":%s,"replicaScheduling":%s,"spreadConstraints":%s},"resourceSelectors":[
		{"apiVersion":"apps/v1","kind":"Deployment"},{"apiVersion":"batch/v1","kind":"Job"},{"apiVersion":"rbac.authorization.k8s.io/v1","kind":"ClusterRole"}]}}`,
		affinity, scheduling, constraints)
}

func (f *fleet) scale(replicas int, configMap string) {
	f.patchf(web, `{"spec":{"replicas":%d,"template":{"spec":{"volumes":[{"name":"v","configMap":{"name":%q}}]}}}}`, replicas, configMap)
}

// open makes a settled fleet in which every member has web, its settings, a role and the namespace.
func (f *fleet) open() *fleet {
	for _, name := range memberNames {
		f.join(name, "gold", "null", true)
	}
	f.patchf(shop, `{}`)
	f.patchf(settings, `{}`)
	f.patchf(reader, `{}`)
	f.scale(6, settings.Name)
	f.place("null", "{}", "null")
	f.relist()
	f.settle()
	return f
}

func (f *fleet) edit() {
	t, name := f.t, pick(f.t, memberNames...)
	m := f.members[name]
	switch pick(t, "cluster", "cluster", "policy", "template", "template", "override", "delete", "unbind", "outage", "tamper", "baseline") {
	case "cluster":
		f.join(name, pick(t, "gold", "tin"), pick(t, "null", "null", `[{"key":"k","effect":"NoExecute"}]`), !f.oneIn(4))
	case "policy":
		f.place(pick(t, "null", gold), pick(t, "null", "{}"), pick(t, "null", `[{"maxGroups":2,"minGroups":2}]`))
	case "template":
		f.evidenceLost = f.evidenceLost || f.Meta(web) == nil || f.Meta(settings) == nil || f.Meta(reader) == nil
		f.scale(pick(t, 0, 1, 2, 7), pick(t, settings.Name, "other"))
		f.patchf(pick(t, settings, reader, shop), `{"metadata":{"labels":{"edit":"%d"}}}`, f.Version)
	case "override":
		f.patchf(stamp, `{"spec":{"resourceSelectors":[{"apiVersion":"v1","kind":"ConfigMap"}],"overrideRules":[
			{"targetCluster":%s,"overriders":{"labelsOverrider":[{"operator":"add","value":{"stamp":"%d"}}]}}]}}`, gold, f.Version)
	case "delete":
		key := pick(t, web, settings, reader, stamp, spread, clusterKey(name))
		t.Logf("delete %v", key)
		f.evidenceLost = f.evidenceLost || key == clusterKey(name)
		f.delete(key)
	case "unbind":
		if b := f.binding(pick(t, web, settings, reader)); b != nil {
			t.Logf("delete %v", b.Key())
			f.evidenceLost = true
			f.delete(b.Key())
		}
	case "outage":
		m.down = !m.down
		t.Logf("%s is down: %v", name, m.down)
	case "tamper":
		key := pick(t, web, settings, shop)
		if h := m.Copies[key]; h != nil && f.oneIn(2) {
			f.lose(name, key)
		} else if h != nil {
			m.Edit(key, func(o *event.ObservedCopy) { o.Drifted = true })
		}
	case "baseline":
		f.relist()
	}
}

// wantDelivered holds the members that answer against the hub, without the core's help.
func (f *fleet) wantDelivered() {
	if slices.ContainsFunc([]object.Key{web, settings, reader}, func(key object.Key) bool { return f.binding(key).Evictions() != nil }) {
		f.outlastEvictions()
	}
	for i := 0; f.evidenceLost && i < 2; i++ { // A workload's removal can bring that of its dependency.
		for _, name := range memberNames {
			f.approve(name)
		}
		f.settle()
	}
	everyone := true
	for _, name := range memberNames {
		if !f.joined(name) || f.members[name].down {
			everyone = everyone && !f.joined(name)
			continue
		}
		for _, key := range f.subjects() {
			f.wantCopy(name, key)
		}
	}
	for _, key := range f.Keys(api.ResourceBinding, api.ClusterResourceBinding) {
		if everyone && f.Meta(key).GetDeleting() {
			f.t.Fatalf("%v does not go", key)
		}
	}
	if b := f.binding(web); everyone && b != nil && bind.Stamped(b, f.Meta(web)) {
		var sum int64
		for name, d := range b.Destinations() {
			// Without its policy an eviction does not end. A copy that is to run no pods is not frozen, and so counts.
			if d.Evicting && b.HasPods() {
				continue
			}
			if !delivery.LostPolicy(b) {
				sum += int64(d.Replicas)
			} else if h := f.members[name].Copies[web]; h != nil && f.joined(name) {
				sum += int64(h.GetReplicas())
			}
		}
		if got := f.status(web, "readyReplicas"); got != sum {
			f.t.Fatalf("the hub says that %d replicas are ready, want %d; the binding: %s", got, sum, f.Get(b.Key()).JSON)
		}
	}
}

// outlastEvictions is for members whose pods never become healthy.
func (f *fleet) outlastEvictions() {
	for range 2 { // One may have yet to begin.
		f.settle()
		f.pass(failover.DefaultGrace + time.Minute)
	}
	f.settle()
}

func (f *fleet) wantCopy(name string, key object.Key) {
	b, h := f.binding(key), f.members[name].Copies[key]
	destination := b.Destinations()[name]
	switch {
	case destination == nil && key != shop:
		if h != nil {
			f.t.Fatalf("%s has %v, which does not belong there", name, key)
		}
		return
	case key != shop && !bind.Stamped(b, f.Meta(key)):
		return // Its policy was deleted, and then it was edited.
	case delivery.LostPolicy(b):
		return // It stays as it was delivered, which may be not at all.
	case h == nil || h.GetDrifted() || h.GetTemplateUid() != f.Meta(key).GetUid():
		f.t.Fatalf("%s has %v as %v", name, key, h)
	case key == web && h.GetReplicas() != destination.Replicas:
		f.t.Fatalf("%s runs %d replicas, want %d", name, h.GetReplicas(), destination.Replicas)
	}
	want := map[string]string{"edit": f.Meta(key).GetLabels()["edit"], "stamp": ""}
	if key == settings && f.Meta(stamp) != nil && f.Meta(clusterKey(name)).GetLabels()["tier"] == "gold" {
		want["stamp"] = gjson.GetBytes(f.Get(stamp).Body, "spec.overrideRules.0.overriders.labelsOverrider.0.value.stamp").Str
	}
	for label, value := range want {
		if got := gjson.GetBytes(h.Body, "metadata.labels."+label).Str; got != value {
			f.t.Fatalf("%s has %v with %s=%q, want %q", name, key, label, got, value)
		}
	}
}

func (f *fleet) wantNothingDue(who string, status bool) {
	for _, key := range f.subjects() {
		for _, d := range due(f.engines[0], key) {
			waits := len(d.GetWork().GetNeeds()) > 0 && f.engines[0].dirty[key] && d.GetWork().GetAllowed()
			if !waits && (status || !d.WritesStatus()) {
				f.t.Fatalf("%s would act on a settled fleet: %v", who, d)
			}
		}
	}
}

func (f *fleet) wantSameDecisions(old, young *engine) {
	old.reopen()
	for _, key := range f.subjects() {
		if a, b := due(old, key), due(young, key); !slices.EqualFunc(a, b, func(a, b *event.Decision) bool { return proto.Equal(a, b) }) {
			f.t.Fatalf("decisions differ:\n%v\n%v", a, b)
		}
	}
}

// wipe loses the log and the indexes.
func (f *fleet) wipe() {
	now := f.engines[0].now
	f.engines = []*engine{anyEngine(f.t)}
	f.engines[0].now = now
	f.relist()
	f.resync()
}

func TestPropertyMembersComeToHoldWhatTheHubSays(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFleet(t, anyEngine(t)).open()
		for range 6 {
			for range pick(t, 1, 1, 3) {
				if f.edit(); f.oneIn(2) {
					f.round(pick(t, api.Cluster, api.ResourceBinding, deployment, api.OverridePolicy))
				}
			}
			f.settle()
			f.wantDelivered()
			f.wantNothingDue("a key that was left undirtied", true)
		}
		// An old apply may come late. That is undone, and no old removal takes what belongs.
		for _, d := range rapid.Permutation(slices.Clone(f.sent)).Draw(t, "order") {
			f.work(d)
		}
		for _, m := range f.members {
			m.down = false
		}
		f.settle()
		f.wantDelivered()
		f.wipe()
		f.wantNothingDue("a rebuild", false)
	})
}

func TestPropertyBaselineAndResyncsTellAllThatDeliveryReads(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		old, young := newEngine(1, nil, ""), newEngine(1, nil, "")
		f := newFleet(t, old).open()
		for range 4 {
			f.edit()
			f.round()
		}
		young.position, young.now, f.engines = old.position, old.now, append(f.engines, young)
		f.relist()
		for range 3 {
			f.wantSameDecisions(old, young)
			f.edit()
			f.round()
		}
	})
}
