package status_test

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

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
	return status.Copy{Applied: true, Generation: 1, Replicas: &replicas, Status: toJSON(t, reported)}
}

// templateOf reads a template as the log has it.
func templateOf(t *testing.T, doc []byte) *status.Template {
	t.Helper()
	gvk := schema.FromAPIVersionAndKind(gjson.GetBytes(doc, "apiVersion").Str, gjson.GetBytes(doc, "kind").Str)
	meta, body, err := object.Read(&object.Ref{Group: gvk.Group, Version: gvk.Version, Kind: gvk.Kind}, doc, nil)
	must(t, err)
	return &status.Template{Kind: gvk.GroupKind(), Generation: meta.GetGeneration(), Body: body}
}

var clusters = []string{"east", "west", "north"}

// summed returns a template's status and its members, for copies in east, west and north.
func summed(t *testing.T, template *status.Template, copies ...status.Copy) ([]byte, []status.Member) {
	t.Helper()
	var members []status.Member
	for i, c := range copies {
		c.Cluster = clusters[i]
		if c.Object == nil {
			c.Object = template.Body
		}
		m, err := template.Judge(c)
		must(t, err)
		members = append(members, m)
	}
	sum, err := template.Status(members)
	must(t, err)
	reversed := slices.Clone(members)
	slices.Reverse(reversed)
	if again, _ := template.Status(reversed); !bytes.Equal(sum, again) {
		t.Errorf("the order of the members turns %s into %s", sum, again)
	}
	return sum, members
}

// behind returns the copy as one of an earlier version.
func behind(c status.Copy) status.Copy {
	c.Applied, c.Behind, c.Message = false, true, "it is on its way"
	return c
}

// silent is a copy in a member that does not answer.
var silent = status.Copy{SilentSince: time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC), Unknown: true}

func TestRefusedCopyKeepsItsStatusAndHasNoHealth(t *testing.T) {
	c := running(t, 1, `{ready: 1}`)
	c.Applied, c.Message = false, "forbidden"
	sum, members := summed(t, templateOf(t, []byte(widget)), c, status.Copy{Message: "unreachable"})
	wantField(t, sum, "@this", "null")
	doc, err := status.Binding(&api.Binding{}, nil, members)
	must(t, err)
	wantField(t, doc, "aggregatedStatus", `[{clusterName: east, appliedMessage: forbidden, health: Unknown, status: {ready: 1}}, {clusterName: west, appliedMessage: unreachable, health: Unknown}]`)
}

func TestBindingConditions(t *testing.T) {
	applied, refused := status.Copy{Applied: true}, status.Copy{}
	edited := status.Copy{SilentSince: silent.SilentSince}
	const path = `[schedulerObservedGeneration,schedulerObservingAffinityName,conditions.#.status,conditions.#.reason,conditions.@reverse.0.message,conditions.1.observedGeneration]`
	for want, c := range map[string]struct {
		placed *status.Placed
		copies []status.Copy
	}{
		`[7, first, ["True", "True"], [Success, FullyAppliedSuccess], It is applied in every member., 7]`:       {&status.Placed{Scheduled: true, Affinity: "first"}, []status.Copy{applied}},
		`[["False", "False"], [NoClusterFit, FullyAppliedFailed], It is placed in no member.]`:                  {&status.Placed{Reason: "NoClusterFit"}, nil},
		`[["False"], [FullyAppliedFailed], A member runs an earlier version.]`:                                  {nil, []status.Copy{behind(applied)}},
		`[[Unknown], [MemberUnreachable], "Its state in m1 is unknown: no answer since 2026-01-01T12:00:00Z."]`: {nil, []status.Copy{applied, silent}},
		`[["False"], [FullyAppliedFailed], "It is not applied in m0: see status.aggregatedStatus."]`:            {nil, []status.Copy{edited, silent}},
		`[["False"], [FullyAppliedFailed], "It is not applied in m0, m1, m2, m3, m4 and 2 more: see status.aggregatedStatus."]`: {
			nil, append(slices.Repeat([]status.Copy{refused}, 7), applied),
		},
	} {
		var members []status.Member
		for i, one := range c.copies {
			one.Cluster = fmt.Sprint("m", i)
			m, err := (&status.Template{}).Judge(one)
			must(t, err)
			members = append(members, m)
		}
		doc, err := status.Binding(&api.Binding{Meta: &object.Meta{Generation: 7}}, c.placed, members)
		must(t, err)
		wantField(t, doc, path, want)
	}
}

func TestStampKeepsTheTimeOfAConditionThatStays(t *testing.T) {
	current := toJSON(t, `conditions: [{type: A, status: "True", lastTransitionTime: then}, {type: B, status: "True", lastTransitionTime: then}]`)
	next := toJSON(t, `conditions: [{type: B, status: "False", lastTransitionTime: null}, {type: A, status: "True", lastTransitionTime: null},
  {type: C, status: "True", lastTransitionTime: own}, {type: D, status: "True"}]`)
	stamped, err := status.Stamp(current, next, silent.SilentSince)
	must(t, err)
	wantField(t, stamped, "conditions.#.lastTransitionTime", `["2026-01-01T12:00:00Z", then, own]`)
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
	template := templateOf(t, []byte(widget))
	template.Rules = r
	sum, _ := summed(t, template, running(t, 2, `{ready: 2, noise: 1}`), behind(running(t, 1, `{ready: 1}`)), running(t, 1, "null"))
	wantField(t, sum, "@this", `{generation: 5, nowhere: false, lines: [east true Healthy 2 1 5, north true Unknown - 1 5, west nil Unknown 1 1 4]}`)
	sum, _ = summed(t, template)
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
		template := &status.Template{Kind: object.Kind{Kind: "Widget"}, Generation: 1, Body: c.Object, Rules: r}
		m, err := template.Judge(c)
		_, sumErr := template.Status([]status.Member{m})
		if got := fmt.Sprint(cmp.Or(err, sumErr)); !m.Entry.Applied || !strings.HasPrefix(got, "the "+name+" rule: ") {
			t.Errorf("%s: got %v, %s", name, m.Entry, got)
		}
	}
}

func TestOnlyANewDeploymentThatNoControllerHasSeenIsLeftWithoutAStatus(t *testing.T) {
	const fresh = `{apiVersion: apps/v1, kind: Deployment, metadata: {generation: 2}, spec: {replicas: 2}, status: {}}`
	unseen := status.Copy{Cluster: "east", Applied: true, Generation: 1, Replicas: new(int32(2))}
	with := func(change func(*status.Copy)) []status.Copy {
		other := unseen
		other.Cluster = "west"
		change(&other)
		return []status.Copy{unseen, other}
	}
	seen := unseen
	seen.Status = []byte(`{"observedGeneration":1}`)
	for name, c := range map[string]struct {
		template string
		copies   []status.Copy
		want     bool
	}{
		"unseen everywhere":    {fresh, with(func(*status.Copy) {}), true},
		"it has an old status": {strings.Replace(fresh, "status: {}", "status: {readyReplicas: 2}", 1), []status.Copy{unseen}, false},
		"it is a StatefulSet":  {strings.Replace(fresh, "Deployment", "StatefulSet", 1), []status.Copy{unseen}, false},
		"seen, without a pod":  {fresh, []status.Copy{seen}, false},
		"placed nowhere":       {fresh, nil, false},
		"a pod is counted":     {fresh, with(func(c *status.Copy) { c.Status = []byte(`{"observedGeneration":1,"replicas":2}`) }), false},
		"a member refuses it":  {fresh, with(func(c *status.Copy) { c.Applied = false }), false},
		"a member is silent":   {fresh, with(func(c *status.Copy) { c.SilentSince = time.Unix(1, 0) }), false},
	} {
		doc := toJSON(t, c.template)
		for _, scaled := range []bool{false, true} {
			template := templateOf(t, doc)
			template.Scaled = scaled
			if sum, _ := summed(t, template, c.copies...); status.IsPremature(template.Kind, doc, sum) != c.want {
				t.Errorf("%s, scaled %v: premature is %v of %s", name, scaled, !c.want, sum)
			}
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
