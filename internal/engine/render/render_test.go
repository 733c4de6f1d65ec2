package render_test

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/swell-io/swell/internal/engine/render"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

const web = `{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: web, labels: {app: web}}, spec: {replicas: 4, template: {spec: {
	initContainers: [{name: init, image: "init:1"}],
	containers: [{name: app, image: "example.com/shop/app:1", command: [run], args: [-a, -b, -a]}, {name: proxy, image: proxy}]}}}}`

func toJSON(tb testing.TB, text string) []byte {
	tb.Helper()
	doc, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		doc, err = object.Canonical(jsontext.Value(doc))
	}
	if err != nil {
		tb.Fatalf("%s: %v", text, err)
	}
	return doc
}

// logged returns an object as the log has it.
func logged(tb testing.TB, doc []byte) (*object.Meta, []byte) {
	tb.Helper()
	gvk := schema.FromAPIVersionAndKind(gjson.GetBytes(doc, "apiVersion").Str, gjson.GetBytes(doc, "kind").Str)
	meta, body, err := object.Read(&object.Ref{Group: gvk.Group, Version: gvk.Version, Kind: gvk.Kind}, doc, []byte("key"))
	if err != nil {
		tb.Fatal(err)
	}
	return meta, body
}

// policyDoc returns a policy as the hub has it. It is cluster-scoped unless its path names a namespace.
func policyDoc(tb testing.TB, path, spec string) []byte {
	tb.Helper()
	kind, namespace, name := "ClusterOverridePolicy", "", path
	if before, after, ok := strings.Cut(path, "/"); ok {
		kind, namespace, name = "OverridePolicy", before, after
	}
	return toJSON(tb, fmt.Sprintf(`{apiVersion: policy.karmada.io/v1alpha1, kind: %s, metadata: {namespace: %q, name: %q, resourceVersion: "1"}, spec: {%s}}`, kind, namespace, name, spec))
}

func policy(tb testing.TB, path, spec string) *render.Policy {
	tb.Helper()
	doc := policyDoc(tb, path, spec)
	meta, _ := logged(tb, doc)
	return render.ParsePolicy(meta, doc)
}

func rules(places ...uint32) *event.RenderSpec {
	return &event.RenderSpec{Overrides: []*event.Override{{Rules: places}}}
}

// overridden applies one rule with these overriders.
func overridden(tb testing.TB, template, overriders string) ([]byte, error) {
	tb.Helper()
	return render.Object(toJSON(tb, template), rules(0), []*render.Policy{policy(tb, "shop/o", "overrideRules: [{overriders: {"+overriders+"}}]")})
}

// wantField compares the value at a gjson path with YAML, in which null stands for no field.
func wantField(t *testing.T, doc []byte, err error, path, want string) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	got := toJSON(t, cmp.Or(gjson.GetBytes(doc, path).Raw, "null"))
	if !bytes.Equal(got, toJSON(t, want)) {
		t.Errorf("%s: got %s, want %s", path, got, toJSON(t, want))
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

func TestRulesApplyInTheSpecsOrderAfterTheShare(t *testing.T) {
	word := func(w string) string {
		return fmt.Sprintf(`{overriders: {commandOverrider: [{containerName: app, operator: add, value: [%s]}]}}`, w)
	}
	policies := []*render.Policy{
		policy(t, "first", "overrideRules: ["+word("a")+", "+word("skipped")+", "+word("b")+"]"),
		policy(t, "shop/second", "overrideRules: ["+word("c")+", {overriders: {plaintext: [{operator: replace, path: /spec/replicas, value: 9}]}}]"),
	}
	spec := &event.RenderSpec{Replicas: new(int32(1)), Overrides: []*event.Override{{Rules: []uint32{0, 2}}, {Rules: []uint32{0, 1}}}}
	doc, err := render.Object(toJSON(t, web), spec, policies)
	wantField(t, doc, err, "[spec.template.spec.containers.0.command,spec.replicas]", "[[run, a, b, c], 9]")

	_, err = render.Object(toJSON(t, web), spec, policies[:1])
	wantError(t, err, "2 overrides, and 1 policies")
	_, err = render.Object(toJSON(t, web), rules(3), policies[:1])
	wantError(t, err, "ClusterOverridePolicy first has no rule 4")
}

func TestNoErrorQuotesASecret(t *testing.T) {
	const secret = `{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: db}, data: {plain: hunter2, json: '{"hunter2": [', yaml: "hunter2: [", list: '["hunter2"]'}}`
	for _, overriders := range []string{
		`plaintext: [{operator: replace, path: /data/none, value: hunter2}]`,
		`plaintext: [{operator: add, path: /data/plain/deeper, value: hunter2}]`,
		`plaintext: [{operator: add, path: /metadata/labels/a, value: [hunter2]}]`,
		`plaintext: [{operator: add, path: /metadata/name, value: hunter2}]`,
		`plaintext: [{operator: replace, path: "", value: hunter2}]`,
		`fieldOverrider: [{fieldPath: /data/json, json: [{operator: add, subPath: /a, value: hunter2}]}]`,
		`fieldOverrider: [{fieldPath: /data/yaml, yaml: [{operator: add, subPath: /a, value: hunter2}]}]`,
		`fieldOverrider: [{fieldPath: /data/list, json: [{operator: add, subPath: /a, value: hunter2}]}]`,
		`imageOverrider: [{predicate: {path: /data/json}, component: Tag, operator: add, value: hunter2}]`,
		`imageOverrider: [{predicate: {path: /data/plain}, component: Tag, operator: add, value: hunter2!}]`,
	} {
		if _, err := overridden(t, secret, overriders); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got the error %v", overriders, err)
		}
	}
	_, err := render.Object(toJSON(t, secret), &event.RenderSpec{Replicas: new(int32(1)), Revision: `function ReviseReplica(o) error(o.data.plain) end`}, nil)
	if err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a Lua rule gave the error %v", err)
	}
}

func BenchmarkObject(b *testing.B) {
	template := toJSON(b, web)
	policies := []*render.Policy{policy(b, "o", `overriders: {imageOverrider: [{component: Registry, operator: replace, value: east.example.com}]}`)}
	spec := rules(0)
	spec.Replicas = new(int32(2))
	for b.Loop() {
		if _, err := render.Object(template, spec, policies); err != nil {
			b.Fatal(err)
		}
	}
}
