package render_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/sjson"

	"github.com/swell-io/swell/internal/engine/render"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// annotatedDoc returns a policy for Deployments with one annotation and one rule.
func annotatedDoc(t *testing.T, annotation, value, overriders string) []byte {
	t.Helper()
	doc := policyDoc(t, "shop/o", "resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], overrideRules: [{overriders: {"+overriders+"}}]")
	doc, err := sjson.SetBytes(doc, "metadata.annotations", map[string]string{annotation: value})
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func annotated(t *testing.T, annotation, value, overriders string) *render.Policy {
	t.Helper()
	return render.ParsePolicy(logged(t, annotatedDoc(t, annotation, value, overriders)))
}

func TestAllContainersReachesEveryKindWithAPodTemplate(t *testing.T) {
	const (
		pod        = `{initContainers: [{name: setup, image: "setup:1"}, {name: bare}], containers: [{name: app, image: "app:1"}]}`
		inTemplate = "spec.template.spec"
		overriders = retag + `, argsOverrider: [{containerName: setup, operator: add, value: [-v]}]`
	)
	for kind, c := range map[string]struct{ podSpec, left string }{
		"v1 Pod":                       {"spec", "[] [setup]"},
		"v1 PodTemplate":               {"template.spec", "[app] [setup]"},
		"v1 ReplicationController":     {inTemplate, "[app] [setup]"},
		"apps/v1 Deployment":           {inTemplate, "[] [setup]"},
		"apps/v1 ReplicaSet":           {inTemplate, "[] [setup]"},
		"apps/v1 StatefulSet":          {inTemplate, "[] [setup]"},
		"apps/v1 DaemonSet":            {inTemplate, "[] [setup]"},
		"batch/v1 Job":                 {inTemplate, "[] [setup]"},
		"batch/v1 CronJob":             {"spec.jobTemplate." + inTemplate, "[app] [setup]"},
		"argoproj.io/v1alpha1 Rollout": {inTemplate, "[app] [setup]"},
	} {
		t.Run(kind, func(t *testing.T) {
			apiVersion, name, _ := strings.Cut(kind, " ")
			head := toJSON(t, fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {name: w}}`, apiVersion, name))
			template, err := sjson.SetRawBytes(head, c.podSpec, toJSON(t, pod))
			if err != nil {
				t.Fatal(err)
			}
			containers := render.ContainersOf(object.Kind{Kind: name}, template)
			fields := c.podSpec + ".[initContainers.#.image,initContainers.#.args,containers.0.image]"

			all := []*render.Policy{annotated(t, render.AllContainersAnnotation, "true", overriders)}
			doc, err := render.Object(template, rules(0), all)
			wantField(t, doc, err, fields, `[["setup:2"], [[-v]], "app:2"]`)
			if left := containers.Left(rules(0), all)[0]; left != nil {
				t.Errorf("it is said to leave %v", left)
			}

			usual, image := []*render.Policy{annotated(t, render.AllContainersAnnotation, "false", overriders)}, "app:2"
			if strings.Contains(c.left, "app") {
				image = "app:1"
			}
			doc, err = render.Object(template, rules(0), usual)
			wantField(t, doc, err, fields, fmt.Sprintf(`[["setup:1"], [], %q]`, image))
			if left := containers.Left(rules(0), usual)[0]; fmt.Sprint(left.Containers, left.InitContainers) != c.left {
				t.Errorf("it is said to leave %v", left)
			}
		})
	}
}

func TestAContainerThatAnotherRuleReachesIsNotLeft(t *testing.T) {
	const byPath = `imageOverrider: [{predicate: {path: /spec/template/spec/initContainers/0/image}, component: Tag, operator: remove}]`
	containers := render.ContainersOf(object.Kind{Kind: "Deployment"}, toJSON(t, web))
	usual := annotated(t, render.AllContainersAnnotation, "false", retag)
	redacted := render.ParsePolicy(logged(t, policyDoc(t, "o", "overriders: {}")))
	spec := &event.RenderSpec{Overrides: []*event.Override{{Rules: []uint32{0}}, {Rules: []uint32{0}}}}
	for other, want := range map[*render.Policy]string{
		annotated(t, render.AllContainersAnnotation, "true", retag):   "<nil> <nil>",
		annotated(t, render.AllContainersAnnotation, "false", byPath): "<nil> <nil>",
		annotated(t, render.AllContainersAnnotation, "true", ""):      "&{[] [init] false} <nil>",
		redacted: "&{[] [init] false} &{[] [init] true}",
	} {
		left := containers.Left(spec, []*render.Policy{usual, other})
		if got := fmt.Sprint(left[0], left[1]); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAnAnnotationIsTrueOrFalse(t *testing.T) {
	wantError(t, annotated(t, render.AllContainersAnnotation, "yes", retag).Fault,
		`its annotation swell.io/all-containers is neither "true" nor "false"`)
}
