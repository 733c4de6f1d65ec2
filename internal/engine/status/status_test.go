package status_test

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/swell-io/swell/internal/engine/interpret"
	"github.com/swell-io/swell/internal/engine/status"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func toJSON(t *testing.T, text string) []byte {
	t.Helper()
	doc, err := yaml.YAMLToJSON([]byte(text))
	must(t, err)
	doc, err = object.Canonical(jsontext.Value(doc))
	must(t, err)
	return doc
}

// wantField compares the value at a gjson path with YAML, in which null stands for no field.
func wantField(t *testing.T, doc []byte, path, want string) {
	t.Helper()
	if got := toJSON(t, cmp.Or(gjson.GetBytes(doc, path).Raw, "null")); !bytes.Equal(got, toJSON(t, want)) {
		t.Errorf("%s: got %s, want %s", path, got, toJSON(t, want))
	}
}

// running returns a current copy of generation 1.
func running(t *testing.T, replicas int32, reported string) status.Copy {
	t.Helper()
	return status.Copy{Applied: true, Current: true, Generation: 1, Replicas: &replicas, Status: toJSON(t, reported)}
}

// summed returns a template's status and the entries, for copies in east, west and north.
func summed(t *testing.T, template []byte, r status.Rules, copies ...status.Copy) ([]byte, []api.ClusterStatus) {
	t.Helper()
	gvk := schema.FromAPIVersionAndKind(gjson.GetBytes(template, "apiVersion").Str, gjson.GetBytes(template, "kind").Str)
	meta, body, err := object.Read(&object.Ref{Group: gvk.Group, Version: gvk.Version, Kind: gvk.Kind}, template, nil)
	must(t, err)
	var entries []api.ClusterStatus
	for i, c := range copies {
		c.Cluster, c.Object = []string{"east", "west", "north"}[i], body
		entry, err := status.Entry(gvk.GroupKind(), c, meta.GetGeneration(), r)
		must(t, err)
		entries = append(entries, entry)
	}
	sum, err := status.Sum(meta, body, entries, r)
	must(t, err)
	reversed := slices.Clone(entries)
	slices.Reverse(reversed)
	if again, _ := status.Sum(meta, body, reversed, r); !bytes.Equal(sum, again) {
		t.Errorf("the order of the entries turns %s into %s", sum, again)
	}
	return sum, entries
}

func TestHealth(t *testing.T) {
	const address = `{loadBalancer: {ingress: [{ip: 192.0.2.1}]}}`
	for _, c := range [][3]string{
		{"Deployment.apps", `{observedGeneration: 1, updatedReplicas: 2, availableReplicas: 2}`, status.Healthy},
		{"Deployment.apps", `{observedGeneration: 0, updatedReplicas: 2, availableReplicas: 2}`, status.Unhealthy},
		{"Deployment.apps", `{observedGeneration: 1, updatedReplicas: 1, availableReplicas: 2}`, status.Unhealthy},
		{"Deployment.apps", `{observedGeneration: 1, updatedReplicas: 2, availableReplicas: 1}`, status.Unhealthy},
		{"Deployment.apps", `null`, status.Unhealthy},
		{"StatefulSet.apps", `{observedGeneration: 1, updatedReplicas: 2, availableReplicas: 2}`, status.Healthy},
		{"StatefulSet.apps", `{observedGeneration: 1, updatedReplicas: 2}`, status.Unhealthy},
		{"ReplicaSet.apps", `{observedGeneration: 1, availableReplicas: 2}`, status.Healthy},
		{"ReplicaSet.apps", `{observedGeneration: 1, availableReplicas: 1}`, status.Unhealthy},
		{"DaemonSet.apps", `{observedGeneration: 1, desiredNumberScheduled: 3, updatedNumberScheduled: 3, numberAvailable: 3}`, status.Healthy},
		{"DaemonSet.apps", `{observedGeneration: 1, desiredNumberScheduled: 3, updatedNumberScheduled: 2, numberAvailable: 3}`, status.Unhealthy},
		{"Service", address, status.Healthy},
		{"Service", `{loadBalancer: {}}`, status.Unhealthy},
		{"Ingress.networking.k8s.io", address, status.Healthy},
		{"Ingress.networking.k8s.io", `{loadBalancer: {ingress: [{}]}}`, status.Unhealthy},
		{"PersistentVolumeClaim", `{phase: Bound}`, status.Healthy},
		{"PersistentVolumeClaim", `{phase: Pending}`, status.Unhealthy},
		{"Pod", `{phase: Succeeded}`, status.Healthy},
		{"Pod", `{phase: Running, conditions: [{type: Ready, status: "True"}]}`, status.Healthy},
		{"Pod", `{phase: Running, conditions: [{type: Initialized, status: "True"}]}`, status.Unhealthy},
		{"PodDisruptionBudget.policy", `{currentHealthy: 2, desiredHealthy: 2}`, status.Healthy},
		{"PodDisruptionBudget.policy", `{currentHealthy: 1, desiredHealthy: 2}`, status.Unhealthy},
		{"ConfigMap", `null`, status.Healthy},
	} {
		copied := running(t, 2, c[1])
		copied.Object = []byte(`{"spec":{"type":"LoadBalancer"}}`)
		if entry, err := status.Entry(schema.ParseGroupKind(c[0]), copied, 1, status.Rules{}); err != nil || entry.Health != c[2] {
			t.Errorf("%s with %s: got %s (%v), want %s", c[0], c[1], entry.Health, err, c[2])
		}
	}
}

func TestRefusedCopyKeepsItsStatusAndHasNoHealth(t *testing.T) {
	c := running(t, 1, `{ready: 1}`)
	c.Applied, c.Message = false, "forbidden"
	sum, entries := summed(t, []byte(widget), status.Rules{}, c, status.Copy{Message: "unreachable"})
	wantField(t, sum, "@this", "null")
	doc, err := status.Binding(&api.Binding{}, nil, entries, true)
	must(t, err)
	wantField(t, doc, "aggregatedStatus", `[{clusterName: east, appliedMessage: forbidden, health: Unknown, status: {ready: 1}}, {clusterName: west, appliedMessage: unreachable, health: Unknown}]`)
}

func TestBindingConditions(t *testing.T) {
	applied, refused := api.ClusterStatus{ClusterName: "west", Applied: true}, api.ClusterStatus{ClusterName: "east"}
	const path = `[schedulerObservedGeneration,schedulerObservingAffinityName,conditions.#.status,conditions.#.reason,conditions.@reverse.0.message]`
	for want, c := range map[string]struct {
		placed  *status.Placed
		entries []api.ClusterStatus
		current bool
	}{
		`[7, first, ["True", "True"], [Success, FullyAppliedSuccess], It is applied in every member.]`: {&status.Placed{Scheduled: true, Affinity: "first"}, []api.ClusterStatus{applied}, true},
		`[["False", "False"], [NoClusterFit, FullyAppliedFailed], It is placed in no member.]`:         {&status.Placed{Reason: "NoClusterFit"}, nil, true},
		`[["False"], [FullyAppliedFailed], A member runs an earlier version.]`:                         {nil, []api.ClusterStatus{applied}, false},
		`[["False"], [FullyAppliedFailed], "It is not applied in east, east, east, east, east and 2 more: see status.aggregatedStatus."]`: {
			nil, append(slices.Repeat([]api.ClusterStatus{refused}, 7), applied), true,
		},
	} {
		doc, err := status.Binding(&api.Binding{Meta: &object.Meta{Generation: 7}}, c.placed, c.entries, c.current)
		must(t, err)
		wantField(t, doc, path, want)
	}
}

const widget = `{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w", "generation": 5}, "spec": {"replicas": 3}}`

func TestLuaRulesGetKarmadasArguments(t *testing.T) {
	r := status.Rules{
		Reflect: interpret.Compile(api.InterpretStatus, `function ReflectStatus(o)
			return {ready = o.status and o.status.ready, own = o.metadata.generation, of = tonumber(o.metadata.annotations["resourcetemplate.karmada.io/generation"])} end`),
		Health: interpret.Compile(api.InterpretHealth, `function InterpretHealth(o) return o.status.ready == o.spec.replicas end`),
		Aggregate: interpret.Compile(api.AggregateStatus, `function AggregateStatus(o, items)
			o.status = {generation = o.metadata.generation, nowhere = items == nil, lines = {}}
			for i, item in ipairs(items or {}) do
				o.status.lines[i] = table.concat({item.clusterName, tostring(item.applied), item.health, item.status.ready or "-", item.status.own, item.status.of}, " ")
			end
			return o end`),
	}
	behind := running(t, 1, `{ready: 0}`)
	behind.Current = false
	sum, _ := summed(t, []byte(widget), r, running(t, 2, `{ready: 2, noise: 1}`), behind, running(t, 1, "null"))
	wantField(t, sum, "@this", `{generation: 5, nowhere: false, lines: [east true Healthy 2 1 5, north true Unknown - 1 5, west true Unhealthy 0 1 4]}`)
	sum, _ = summed(t, []byte(widget), r)
	wantField(t, sum, "@this", `{generation: 5, nowhere: true}`)
}

func TestFaultyRulesAreNamedAndLeaveAnEntry(t *testing.T) {
	c := running(t, 1, `{ready: 1}`)
	c.Object = []byte(widget)
	for name, r := range map[string]status.Rules{
		"ReflectStatus":   {Reflect: interpret.Compile(api.InterpretStatus, "return")},
		"InterpretHealth": {Health: interpret.Compile(api.InterpretHealth, "return")},
		"AggregateStatus": {Aggregate: interpret.Compile(api.AggregateStatus, "return")},
	} {
		entry, err := status.Entry(object.Kind{Kind: "Widget"}, c, 1, r)
		_, sumErr := status.Sum(&object.Meta{Ref: &object.Ref{}}, c.Object, []api.ClusterStatus{entry}, r)
		if got := fmt.Sprint(cmp.Or(err, sumErr)); !entry.Applied || !strings.HasPrefix(got, "the "+name+" rule: ") {
			t.Errorf("%s: got %v, %s", name, entry, got)
		}
	}
}

func TestFinished(t *testing.T) {
	for reported, want := range map[string]bool{
		`{conditions: [{type: Complete, status: "True"}]}`:      true,
		`{conditions: [{type: Failed, status: "True"}]}`:        true,
		`{conditions: [{type: Failed, status: "False"}]}`:       false,
		`{conditions: [{type: FailureTarget, status: "True"}]}`: false,
		`{succeeded: 1}`: false,
	} {
		if doc := toJSON(t, reported); status.Finished(object.Kind{Group: "batch", Kind: "Job"}, doc) != want || status.Finished(object.Kind{Kind: "Pod"}, doc) {
			t.Errorf("%s: want %v for a Job, and false for a Pod", reported, want)
		}
	}
}
