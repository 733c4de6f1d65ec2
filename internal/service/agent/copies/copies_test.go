package copies

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

const hub = "hub-1"

var deployments = &object.Ref{Group: "apps", Version: "v1", Kind: "Deployment", Resource: "deployments"}

func set(t *testing.T, raw []byte, path, value string) []byte {
	t.Helper()
	raw, err := sjson.SetRawBytes(raw, path, []byte(value))
	if err != nil {
		t.Fatal(err)
	}
	return raw
}

func body(t *testing.T, d *Draft) []byte {
	t.Helper()
	raw, err := d.Body()
	if err != nil {
		t.Fatal(err)
	}
	return raw
}

func draftOf(rendered string) *Draft {
	return NewDraft(deployments.GroupKind(), []byte(rendered), api.CopyMark{Hub: hub, Of: deployments.At("shop", "web").Key().String(), Template: "t", Digest: "d"})
}

const (
	web      = `{"metadata":{"namespace":"shop","name":"web"},"spec":{"replicas":2,"paused":true}}`
	retained = `{"metadata":{"namespace":"shop","name":"web","labels":{"` + api.RetainReplicasLabel + `":"true"}},"spec":{"replicas":2,"paused":true}}`
	owned    = "metadata.managedFields.1.fieldsV1"
)

// store returns a draft as a member would hold it.
func store(t *testing.T, d *Draft) []byte {
	t.Helper()
	answer := func() []byte {
		return set(t, body(t, d), "metadata.managedFields", `[
			{"manager":"swell","operation":"Update","apiVersion":"apps/v2","fieldsV1":{"f:other":{}}},
			{"manager":"swell","operation":"Apply","apiVersion":"apps/v1","fieldsV1":{"f:spec":{"f:replicas":{},"f:paused":{}}}},
			{"manager":"kubelet","operation":"Update","fieldsV1":{"f:status":{}}}]`)
	}
	d.Learn(answer())
	return answer()
}

func TestWhatIsACopy(t *testing.T) {
	copied := store(t, draftOf(web))
	for name, c := range map[string]struct {
		path, value    string
		marked, listed bool
	}{
		"one as applied":          {"status", `{}`, true, true},
		"one without its label":   {"metadata.labels", `{}`, true, false},
		"an heir of the label":    {"metadata.annotations", `{}`, false, false},
		"a clone in other name":   {"metadata.name", `"clone"`, false, false},
		"a clone elsewhere":       {"metadata.namespace", `"other"`, false, false},
		"one with a garbled mark": {markPath, `"1:{"`, false, false},
	} {
		o := Read(deployments, set(t, copied, c.path, c.value), hub)
		if (o.Mark != nil) != c.marked || o.Listed() != c.listed || o.Fault != nil {
			t.Errorf("%s: mark %v, listed %v, fault %v", name, o.Mark, o.Listed(), o.Fault)
		}
	}
	if o := Read(deployments, copied, "hub-2"); o.Mark != nil || o.Labelled {
		t.Error("another hub takes the copy for its own")
	}
	if o := Read(&object.Ref{Group: "apps", Kind: "ReplicaSet"}, copied, hub); o.Mark != nil {
		t.Error("an object of another kind that inherited the marks is a copy")
	}
	if o := Read(deployments, set(t, copied, markPath, `"99:{}"`), hub); !errors.Is(o.Fault, api.ErrNewerMark) || o.Mark != nil {
		t.Errorf("a newer mark gives the fault %v", o.Fault)
	}
	if got := AppliedVersion(copied); got != "v1" {
		t.Errorf("it was applied in %q", got)
	}
}

// Copies in members bear this mark. If it changes for the same object, all of them are rewritten.
func TestTheMarkIsAStoredFormat(t *testing.T) {
	const want = `1:{"hub":"hub-1","of":"Deployment.apps shop/web","template":"t","digest":"d","fields":"29d0464d7a097d3e","replicas":2,"values":"c8f2830298641267"}`
	copied := store(t, draftOf(web))
	if got := gjson.GetBytes(copied, markPath).Str; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
	const released = `1:{"hub":"hub-1","of":"Deployment.apps shop/web","template":"t","digest":"d","fields":"29d0464d7a097d3e","replicas":2}`
	older := set(t, copied, markPath, fmt.Sprintf("%q", released))
	if Read(deployments, older, hub).Observe(NotAutoscaled).GetDrifted() {
		t.Error("a copy with the released mark has drifted")
	}
	if !Read(deployments, set(t, older, owned, `{}`), hub).Observe(NotAutoscaled).GetDrifted() {
		t.Error("a copy with the released mark has lost its fields, and has not drifted")
	}
}

func TestDrift(t *testing.T) {
	scaled := []string{"spec.replicas", "7", owned, `{"f:spec":{"f:paused":{}}}`}
	for name, c := range map[string]struct {
		rendered string
		edits    []string
		scaling  Autoscaling
		drifted  bool
	}{
		"untouched":                    {rendered: web},
		"another's field and status":   {rendered: web, edits: []string{"spec.extra", "1", "status", `{"replicas":1}`}},
		"fields in another order":      {rendered: web, edits: []string{owned, `{"f:spec":{".":{},"f:paused":{},"f:replicas":{}}}`}},
		"a field taken":                {rendered: web, edits: []string{owned, `{"f:spec":{"f:replicas":{}}}`}, drifted: true},
		"all owners cleared":           {rendered: web, edits: []string{"metadata.managedFields", "[]"}, drifted: true},
		"scaled by hand":               {rendered: web, edits: scaled, drifted: true},
		"scaled by an autoscaler":      {rendered: web, edits: scaled, scaling: Autoscaled},
		"scaled, and retained":         {rendered: retained, edits: scaled},
		"autoscaled, a field taken":    {rendered: web, edits: []string{owned, `{}`}, scaling: Autoscaled, drifted: true},
		"autoscaled, and at zero":      {rendered: web, edits: []string{"spec.replicas", "0"}, scaling: Autoscaled, drifted: true},
		"scaled to zero by KEDA":       {rendered: web, edits: []string{"spec.replicas", "0"}, scaling: AutoscaledFromZero},
		"a value changed by admission": {rendered: web, edits: []string{"spec.paused", "false"}, drifted: true},
	} {
		raw := store(t, draftOf(c.rendered))
		for i := 0; i < len(c.edits); i += 2 {
			raw = set(t, raw, c.edits[i], c.edits[i+1])
		}
		if got := Read(deployments, raw, hub).Observe(c.scaling).GetDrifted(); got != c.drifted {
			t.Errorf("%s: drifted is %v", name, got)
		}
	}
}

func TestAnAutoscalersNumberStandsWhileItDoes(t *testing.T) {
	d := draftOf(web)
	if err := d.Retain(Read(deployments, []byte(`{"spec":{"replicas":7}}`), hub), Autoscaled, nil); err != nil {
		t.Fatal(err)
	}
	o := Read(deployments, store(t, d), hub)
	if h := o.Observe(Autoscaled); h.GetReplicas() != 7 || h.GetDrifted() || !o.Observe(NotAutoscaled).GetDrifted() {
		t.Errorf("with the autoscaler: %v\nwithout: %v", h, o.Observe(NotAutoscaled))
	}
}

func TestRetain(t *testing.T) {
	for _, c := range []struct{ group, kind, rendered, theirs, path, want string }{
		{"apps", "Deployment", web, `{"spec":{"replicas":7}}`, "spec.replicas", "2"},
		{"apps", "Deployment", retained, `{"spec":{"replicas":7}}`, "spec.replicas", "7"},
		{"", "Service", `{"spec":{"healthCheckNodePort":1}}`, `{"spec":{"healthCheckNodePort":2,"clusterIP":"a"}}`, "spec", `{"healthCheckNodePort":2}`},
		{"", "Service", `{"spec":{"clusterIP":"None"}}`, `{"spec":{"clusterIP":"a"}}`, "spec.clusterIP", "None"},
		{"", "PersistentVolume", `{"spec":{"claimRef":{"name":"a"}}}`, `{"spec":{"claimRef":{"name":"a","uid":"u"}}}`, "spec.claimRef.uid", "u"},
		{"", "ServiceAccount", `{"imagePullSecrets":[{"name":"a"}]}`, `{"imagePullSecrets":[{"name":"b"},{"name":"a"}]}`, "imagePullSecrets.#.name", `["a","b"]`},
		{"", "ServiceAccount", `{"kind":"ServiceAccount"}`, `{"imagePullSecrets":[{"name":"b"}]}`, "imagePullSecrets", ""},
		{"", "Pod", `{"spec":{"tolerations":[{"key":"a"}]}}`, `{"spec":{"tolerations":[{"key":"a"},{"key":"b"}]}}`, "spec.tolerations.#.key", `["a","b"]`},
		{"", "PersistentVolumeClaim", `{"spec":{"volumeName":"a"}}`, `{"spec":{"volumeName":"b"}}`, "spec.volumeName", "a"},
		{"", "Pod", `{"spec":{"nodeName":"a"}}`, `{"spec":{"nodeName":"b"}}`, "spec.nodeName", "b"},
		{"", "Secret", `{"type":"Opaque","data":{"a":""}}`, `{"data":{"b":""}}`, "data", `{"a":""}`},
		{"", "Secret", `{"type":"kubernetes.io/service-account-token","data":{"a":""}}`, `{"data":{"b":""}}`, "data", `{"b":""}`},
		{clusterRole.Group, "ClusterRole", `{"rules":[]}`, `{"rules":[{}]}`, "rules", `[]`},
		{clusterRole.Group, "ClusterRole", `{"aggregationRule":{},"rules":[]}`, `{"rules":[{}]}`, "rules", `[{}]`},
	} {
		d := draftOf(c.rendered)
		d.kind = object.Kind{Group: c.group, Kind: c.kind}
		err := d.Retain(Read(&object.Ref{Group: c.group, Kind: c.kind}, []byte(c.theirs), hub), NotAutoscaled, nil)
		if got := gjson.GetBytes(body(t, d), c.path).String(); err != nil || got != c.want {
			t.Errorf("%+v: got %s, %v", c, got, err)
		}
	}
}

func TestAFailingRuleQuotesNoSecret(t *testing.T) {
	failing := func(args ...[]byte) ([]byte, error) { return nil, fmt.Errorf("cannot use %s", args[1]) }
	for kind, quoted := range map[string]bool{"Secret": false, "ConfigMap": true} {
		err := NewDraft(object.Kind{Kind: kind}, []byte(web), api.CopyMark{}).Retain(Read(&object.Ref{Kind: kind}, []byte(`{"data":"hunter2"}`), hub), NotAutoscaled, failing)
		if err == nil || strings.Contains(err.Error(), "hunter2") != quoted {
			t.Errorf("%s: %v", kind, err)
		}
	}
	empty := func(...[]byte) ([]byte, error) { return []byte("null"), nil }
	if err := draftOf(web).Retain(Read(deployments, []byte(web), hub), NotAutoscaled, empty); err == nil {
		t.Error("a rule may return nothing")
	}
}

func TestALargeStatusLosesItsLargestFields(t *testing.T) {
	raw := set(t, store(t, draftOf(web)), "status", fmt.Sprintf(`{"ready":1,"log":%q,"conditions":[]}`, strings.Repeat("x", MaxStatus)))
	if got := string(Read(deployments, raw, hub).Observe(NotAutoscaled).GetStatus()); got != `{"conditions":[],"ready":1}` {
		t.Errorf("got %.100s", got)
	}
}

func TestReleaseKeepsOtherManagers(t *testing.T) {
	raw := set(t, store(t, draftOf(web)), "metadata.managedFields.0.apiVersion", `"apps/v1"`)
	got := gjson.GetBytes(Read(deployments, raw, hub).Release(), "metadata.managedFields.#.[manager,operation,fieldsV1.@keys]").Raw
	if want := `[["kubelet","Update",["f:status"]],["swell-released","Update",["f:other","f:spec"]]]`; got != want {
		t.Errorf("the managers left: %s", got)
	}
}

func TestAnEditOfReplicasUnderAnAutoscaler(t *testing.T) {
	for _, c := range []struct {
		scaling            Autoscaling
		live, edited, want string
	}{
		{Autoscaled, "7", "3", "7"}, {Autoscaled, "7", "0", "0"}, {Autoscaled, "0", "3", "3"},
		{AutoscalerStalled, "7", "2", "7"}, {AutoscalerStalled, "7", "3", "3"},
		{AutoscaledFromZero, "0", "3", "0"}, {AutoscaledFromZero, "7", "0", "7"},
	} {
		have := Read(deployments, set(t, store(t, draftOf(web)), "spec.replicas", c.live), hub)
		d := draftOf(string(set(t, []byte(web), "spec.replicas", c.edited)))
		err := d.Retain(have, c.scaling, nil)
		if got := gjson.GetBytes(body(t, d), "spec.replicas").Raw; err != nil || got != c.want {
			t.Errorf("%+v: got %s, %v", c, got, err)
		}
	}
}

func TestANewerDefaultIsLeftOutForAnOlderMember(t *testing.T) {
	for value, dropped := range map[string]bool{"Cluster": true, "Local": false} {
		d := NewDraft(object.Service, fmt.Appendf(nil, `{"spec":{"internalTrafficPolicy":%q}}`, value), api.CopyMark{})
		if got := d.DropDefaults([]string{".spec.internalTrafficPolicy"}, nil); got != dropped {
			t.Errorf("%s: dropped is %v", value, got)
		}
	}
}
