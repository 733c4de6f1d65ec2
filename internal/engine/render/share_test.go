package render_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/engine/render"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
)

func TestShares(t *testing.T) {
	placed := func(how string) *api.Placement {
		return &api.Placement{ReplicaScheduling: &api.ReplicaScheduling{ReplicaSchedulingType: how}}
	}
	const batch = `{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {parallelism: 4, completions: 10}}`
	for name, c := range map[string]struct {
		template   string
		placement  *api.Placement
		east, west int32
		want       [2]string
	}{
		"divided":          {web, placed("Divided"), 3, 1, [2]string{"[3]", "[1]"}},
		"all and nothing":  {web, placed("Divided"), 4, 0, [2]string{"[4]", "[0]"}},
		"duplicated":       {web, placed("Duplicated"), 4, 4, [2]string{"[4]", "[4]"}},
		"a dependency":     {web, nil, 0, 0, [2]string{"[4]", "[4]"}},
		"a StatefulSet":    {strings.Replace(web, "Deployment", "StatefulSet", 1), placed("Divided"), 3, 1, [2]string{"[3]", "[1]"}},
		"a divided Job":    {batch, placed("Divided"), 3, 1, [2]string{"[3, 8]", "[1, 2]"}},
		"a duplicated Job": {batch, &api.Placement{}, 4, 4, [2]string{"[4, 10]", "[4, 10]"}},
		"a queue's Job":    {strings.Replace(batch, ", completions: 10", "", 1), placed("Divided"), 3, 1, [2]string{"[3]", "[1]"}},
	} {
		t.Run(name, func(t *testing.T) {
			meta, body := logged(t, toJSON(t, c.template))
			targets := []api.TargetCluster{{Name: "east", Replicas: c.east}, {Name: "west", Replicas: c.west}}
			specs := render.Specs(&api.Binding{Spec: api.Fields{Replicas: 4}}, meta.Key().Kind, body, c.placement, targets, true)
			for i, target := range targets {
				doc, err := render.Object(body, specs[target.Name], nil)
				wantField(t, doc, err, "[spec.replicas,spec.parallelism,spec.completions]", c.want[i])
			}
		})
	}
}

func TestReviseReplicaRule(t *testing.T) {
	widget := toJSON(t, `{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {size: 4, scratch: {}}}`)
	revised := func(body string) ([]byte, error) {
		return render.Object(widget, &event.RenderSpec{Replicas: new(int32(1)), Revision: fmt.Sprintf("function ReviseReplica(o, n) %s return o end", body)}, nil)
	}
	doc, err := revised("o.spec.size = n")
	wantField(t, doc, err, "[spec,metadata]", `[{size: 1, scratch: {}}, {name: w}]`)
	_, err = revised(`o.metadata.name = "other"`)
	wantError(t, err, "the ReviseReplica rule: it changes the apiVersion")
	_, err = revised(`error("too few")`)
	wantError(t, err, "too few")
	_, err = render.Object(widget, &event.RenderSpec{Replicas: new(int32(1))}, nil)
	wantError(t, err, "Widget.example.com has no ReviseReplica rule")
}
