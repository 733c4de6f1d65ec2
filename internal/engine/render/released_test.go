package render_test

import (
	"fmt"
	"testing"

	"github.com/swell-io/swell/internal/engine/render"
)

// The texts here are those that the first release rendered.
func TestWhichReformattedCopiesMayStay(t *testing.T) {
	const (
		configMap = `{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {key: %q}}`
		service   = `{apiVersion: v1, kind: Service, metadata: {name: s, annotations: {key: %q}}}`
		workload  = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: d}, spec: {template: {metadata: {annotations: {key: %q}}}}}`
		custom    = `{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {key: %q}}`
		respelled = "v: 1.10\nc: NO\n"
	)
	fields := map[string][2]string{
		configMap: {"/data/key", "data.key"}, service: {"/metadata/annotations/key", "metadata.annotations.key"},
		workload: {"/spec/template/metadata/annotations/key", "spec.template.metadata.annotations.key"},
		custom:   {"/spec/key", "spec.key"},
	}
	for name, c := range map[string]struct{ template, format, text, want string }{
		"JSON":                    {configMap, "json", `{"z": 1.10, "a": "<"}`, `{"z":1.10,"a":"\u003c","new":1}`},
		"YAML with its values":    {configMap, "yaml", "# c\nz: &a {b: c}\nd: {<<: *a}\n---\n", "d:\n  b: c\nnew: 1\nz:\n  b: c\n"},
		"other values":            {configMap, "yaml", respelled, ""},
		"in an annotation":        {service, "yaml", respelled, ""},
		"in a pod template":       {workload, "yaml", respelled, "c: false\nnew: 1\nv: 1.1\n"},
		"in a custom kind":        {custom, "yaml", respelled, "c: false\nnew: 1\nv: 1.1\n"},
		"several documents, once": {workload, "yaml", "a: 1\n---\nb: 1\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			field := fields[c.template]
			p := policy(t, "o", fmt.Sprintf(`overriders: {fieldOverrider: [{fieldPath: %s, %s: [{operator: add, subPath: /new, value: 1}]}]}`, field[0], c.format))
			doc := render.Reformatted(toJSON(t, fmt.Sprintf(c.template, c.text)), rules(0), []*render.Policy{p})
			if c.want != "" {
				wantField(t, doc, nil, field[1], fmt.Sprintf("%q", c.want))
			} else if doc != nil {
				t.Errorf("%s may stay", doc)
			}
		})
	}
}
