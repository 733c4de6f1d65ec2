package render_test

import (
	"fmt"
	"strings"
	"testing"
)

const (
	containers = "spec.template.spec.containers"
	settings   = `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: settings}, data: {
		app.json: '{"z": 1, "a": [1, 2]}', app.yaml: "db:\n  host: hub\n---\n", two.yaml: "a: 1\n---\nb: 2\n", word: text}}`
	service = `{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: web}, spec: {clusterIP: 10.0.0.1, ports: [{port: 80}]}}`
	cron    = `{apiVersion: batch/v1, kind: CronJob, metadata: {namespace: shop, name: nightly}, spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: app, image: "app:1"}]}}}}}}`
	lonePod = `{apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: one}, spec: {containers: [{name: app, image: "app:1"}]}}`
	retag   = `imageOverrider: [{component: Tag, operator: replace, value: "2"}]`
)

func TestOverriders(t *testing.T) {
	for name, c := range map[string]struct{ template, overriders, path, want string }{
		"image of each container": {web, retag, containers + ".#.image", `["example.com/shop/app:2", "proxy:2"]`},
		"image of no init":        {web, retag, "spec.template.spec.initContainers.0.image", `"init:1"`},
		"image of a pod":          {lonePod, retag, "spec.containers.0.image", `"app:2"`},
		"image of no CronJob":     {cron, retag, "spec.jobTemplate." + containers + ".0.image", `"app:1"`},
		"image by path": {
			web, `imageOverrider: [{predicate: {path: /spec/template/spec/initContainers/0/image}, component: Registry, operator: add, value: r.io}]`,
			"[spec.template.spec.initContainers.0.image," + containers + ".1.image]", `["r.io/init:1", proxy]`,
		},

		"command added":      {web, `commandOverrider: [{containerName: app, operator: add, value: [run, fast]}]`, containers + ".#.command", `[[run, run, fast]]`},
		"command made":       {web, `commandOverrider: [{containerName: proxy, operator: add, value: [serve]}]`, containers + ".#.command", `[[run], [serve]]`},
		"command emptied":    {web, `commandOverrider: [{containerName: app, operator: remove, value: [run]}]`, containers + ".0.command", `null`},
		"command of no such": {web, `commandOverrider: [{containerName: init, operator: add, value: [x]}]`, "spec.template.spec.initContainers.0.command", `null`},
		"args removed":       {web, `argsOverrider: [{containerName: app, operator: remove, value: [-a, -c]}]`, containers + ".0.args", `[-b]`},
		"args of a pod":      {lonePod, `argsOverrider: [{containerName: app, operator: add, value: ["<&>"]}]`, "spec.containers.0.args", `["<&>"]`},

		"labels added":        {web, `labelsOverrider: [{operator: add, value: {app: east, a.io/b: c}}]`, "metadata.labels", `{app: east, a.io/b: c}`},
		"labels replaced":     {web, `labelsOverrider: [{operator: replace, value: {app: east, absent: c}}]`, "metadata.labels", `{app: east}`},
		"labels removed":      {web, `labelsOverrider: [{operator: remove, value: {app: any, absent: ""}}]`, "metadata.labels", `null`},
		"annotations made":    {web, `annotationsOverrider: [{operator: add, value: {a.io/b: c}}]`, "metadata.annotations", `{a.io/b: c}`},
		"annotation, patched": {web, `plaintext: [{operator: add, path: /metadata/annotations/a.io~1b, value: c}]`, "metadata.annotations", `{a.io/b: c}`},

		"JSON field": {
			settings, `fieldOverrider: [{fieldPath: /data/app.json, json: [{operator: add, subPath: /a/-, value: {z: 1, b: 2}}, {operator: remove, subPath: /a/0}]}]`,
			`data.app\.json`, `'{"z": 1, "a": [2, {"b":2,"z":1}]}'`,
		},
		"YAML field": {settings, `fieldOverrider: [{fieldPath: /data/app.yaml, yaml: [{operator: replace, subPath: /db/host, value: east}]}]`, `data.app\.yaml`, `"db:\n  host: east\n---\n"`},
		"YAML field of two documents": {
			settings, `fieldOverrider: [{fieldPath: /data/two.yaml, yaml: [{operator: add, subPath: /c/d, value: "NO"}]}]`,
			`data.two\.yaml`, `"a: 1\nc:\n  d: \"NO\"\n---\nb: 2\n"`,
		},

		"a missing map": {
			web, `plaintext: [{operator: add, path: /spec/template/metadata/annotations/zone, value: west}]`,
			"spec.template.metadata", `{annotations: {zone: west}}`,
		},
		"a missing list": {
			web, `plaintext: [{operator: add, path: /spec/template/spec/containers/-1/env/-, value: {name: A}},
				{operator: add, path: /spec/template/spec/containers/0/env/0, value: {name: B}}]`,
			containers + ".#.env", `[[{name: B}], [{name: A}]]`,
		},
		"a null parent": {
			service, `plaintext: [{operator: add, path: /spec/selector, value: null}, {operator: add, path: /spec/selector/a, value: b}]`,
			"spec.selector", `{a: b}`,
		},
		"numbers as keys": {
			settings, `plaintext: [{operator: remove, path: /data}, {operator: add, path: /data/9000, value: a}, {operator: add, path: /binaryData/0, value: b}]`,
			"[data,binaryData]", `[{"9000": a}, {"0": b}]`,
		},

		"patches in turn": {
			service, `plaintext: [{operator: add, path: /spec/ports/0, value: {port: 1}}, {operator: replace, path: /spec/ports/1/port, value: 2}]`,
			"spec.ports", `[{port: 1}, {port: 2}]`,
		},
		"a pruned field removed":  {service, `plaintext: [{operator: remove, path: /spec/clusterIP}]`, "spec.clusterIP", `null`},
		"a pruned field replaced": {service, `plaintext: [{operator: replace, path: /spec/clusterIP, value: 10.1.0.1}]`, "spec.clusterIP", `10.1.0.1`},
		"the member's own fields": {
			service, `plaintext: [{operator: add, path: /status, value: {a: 1}}, {operator: add, path: /metadata/uid, value: u}]`,
			"[status,metadata]", `[{namespace: shop, name: web}]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			doc, err := overridden(t, c.template, c.overriders)
			wantField(t, doc, err, c.path, c.want)
		})
	}
}

// Each overrider here fails, so the error names the first that runs.
func TestOverridersRunInKarmadasOrder(t *testing.T) {
	faulty := []string{
		`imageOverrider: [{operator: x}]`, `commandOverrider: [{containerName: app, operator: x}]`, `argsOverrider: [{containerName: app, operator: x}]`,
		`labelsOverrider: [{operator: x}]`, `annotationsOverrider: [{operator: x}]`, `fieldOverrider: [{fieldPath: /x}]`, `plaintext: [{operator: x}]`,
	}
	for i, first := range faulty {
		_, err := overridden(t, web, strings.Join(faulty[i:], ", "))
		name, _, _ := strings.Cut(first, ":")
		wantError(t, err, "OverridePolicy shop/o, rule 1: "+name+"[0]: ")
	}
}

func TestFailingOverridesSayWhy(t *testing.T) {
	for want, overriders := range map[string]string{
		`plaintext[1]: cannot replace "/data/none": it does not exist`: `plaintext: [{operator: remove, path: /data/word}, {operator: replace, path: /data/none, value: a}]`,
		`cannot remove "/spec": it does not exist`:                     `plaintext: [{operator: remove, path: /spec}]`,
		`cannot replace "/spec/a": it does not exist`:                  `plaintext: [{operator: replace, path: /spec/a, value: a}]`,
		`cannot add "/data/word/a/b": the path does not fit`:           `plaintext: [{operator: add, path: /data/word/a/b, value: a}]`,
		`cannot add "/l/1/a": the list has no such index`:              `plaintext: [{operator: add, path: /l/-, value: {}}, {operator: add, path: /l/1/a, value: a}]`,
		`the path "data" does not start with a slash`:                  `plaintext: [{operator: remove, path: data}]`,
		`the operator "copy" is not`:                                   `plaintext: [{operator: copy, path: /data}]`,
		`changes the apiVersion, kind, namespace or name`:              `plaintext: [{operator: replace, path: /metadata/namespace, value: kube-system}]`,
		`with strings as labels`:                                       `plaintext: [{operator: add, path: /metadata/labels/n, value: 1}]`,
		`those are Swell's own`:                                        `annotationsOverrider: [{operator: add, value: {swell.io/copy: forged}}]`,
		`"/data" is not a string`:                                      `fieldOverrider: [{fieldPath: /data, json: [{operator: remove, subPath: /a}]}]`,
		`"/data/word" does not hold JSON`:                              `fieldOverrider: [{fieldPath: /data/word, json: [{operator: remove, subPath: /a}]}]`,
		`"/data/word" holds neither a map nor a list`:                  `fieldOverrider: [{fieldPath: /data/word, yaml: [{operator: remove, subPath: /a}]}]`,
		`in "/data/two.yaml": cannot remove "/b": it does not exist`:   `fieldOverrider: [{fieldPath: /data/two.yaml, yaml: [{operator: remove, subPath: /b}]}]`,
		`in "/data/app.json": cannot add "/a/7": the list has no such`: `fieldOverrider: [{fieldPath: /data/app.json, json: [{operator: add, subPath: /a/7, value: 1}]}]`,
		`"/data/image" does not exist`:                                 `imageOverrider: [{predicate: {path: /data/image}, component: Tag, operator: remove}]`,
		`"/data/app.json" does not hold an image reference`:            `imageOverrider: [{predicate: {path: /data/app.json}, component: Tag, operator: remove}]`,
		`neither a tag nor a digest`:                                   `imageOverrider: [{predicate: {path: /data/word}, component: Tag, operator: replace, value: "a b"}]`,
		`OverridePolicy shop/o: its spec cannot be read`:               `plaintext: 7`,
	} {
		_, err := overridden(t, settings, overriders)
		wantError(t, err, want)
	}
}

func TestImageComponents(t *testing.T) {
	digest := "sha256:" + strings.Repeat("a", 64)
	for _, c := range [][4]string{
		{"r.io:5000/a/b:1", "Registry replace", "east.io", "east.io/a/b:1"},
		{"r.io/a/b:1", "Registry add", ":5000", "r.io:5000/a/b:1"},
		{"localhost/b", "Registry remove", "", "b"},
		{"library/b", "Registry replace", "r.io", "r.io/library/b"},
		{"library/b", "Registry remove", "", "library/b"},
		{"r.io/a/b:1", "Repository replace", "c", "r.io/c:1"},
		{"r.io/a:1", "Repository add", "/debug", "r.io/a/debug:1"},
		{"a:1", "Tag add", "-arm", "a:1-arm"},
		{"a", "Tag add", "2", "a:2"},
		{"a:1", "Tag remove", "", "a"},
		{"a:1", "Tag replace", digest, "a@" + digest},
		{"a:1@" + digest, "Tag replace", "2", "a:2"},
		{"a:1@" + digest, "Registry add", "r.io", "r.io/a:1@" + digest},
	} {
		component, operator, _ := strings.Cut(c[1], " ")
		doc, err := overridden(t, strings.Replace(lonePod, "app:1", c[0], 1), fmt.Sprintf(`imageOverrider: [{component: %s, operator: %s, value: %q}]`, component, operator, c[2]))
		wantField(t, doc, err, "spec.containers.0.image", fmt.Sprintf("%q", c[3]))
	}
}
