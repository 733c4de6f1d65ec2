package render_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/engine/render"
	"github.com/swell-io/swell/internal/model/api"
)

func member(t *testing.T, spec string) *api.Member {
	t.Helper()
	m, err := api.ParseMember(toJSON(t, `{metadata: {name: east, labels: {example.com/country: "NO", empty: ""}}, spec: {`+spec+`}}`))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func renderFor(t *testing.T, m *api.Member, template string, p *render.Policy) ([]byte, error) {
	t.Helper()
	spec := rules(0)
	spec.Variables, _ = p.Variables([]uint32{0}, m)
	return render.Object(toJSON(t, template), spec, []*render.Policy{p})
}

func TestVariablesInEveryOverrider(t *testing.T) {
	m := member(t, "provider: aws, region: eu, zones: [eu-a]")
	for _, c := range []struct{ template, overriders, path, want string }{
		{lonePod, `imageOverrider: [{component: Registry, operator: add, value: "${cluster.region}.example"}]`, "spec.containers.0.image", `"eu.example/app:1"`},
		{lonePod, `commandOverrider: [{containerName: app, operator: add, value: ["${cluster.provider}"]}]`, "spec.containers.0.command", `[aws]`},
		{
			lonePod, `argsOverrider: [{containerName: app, operator: add, value: ["${cluster.name}.${cluster.zone}", "$${HOME} $HOME $(POD) $$"]}]`,
			"spec.containers.0.args", `[east.eu-a, "${HOME} $HOME $(POD) $$"]`,
		},
		{lonePod, `labelsOverrider: [{operator: add, value: {a: "x${cluster.labels.empty}"}}]`, "metadata.labels", `{a: x}`},
		{lonePod, `annotationsOverrider: [{operator: add, value: {a: "${cluster.zones}"}}]`, "metadata.annotations", `{a: eu-a}`},
		{
			lonePod, `plaintext: [{operator: add, path: /spec/a, value: {"${cluster.name}": [1, "<\"${cluster.region}"]}}]`,
			"spec.a", `{east: [1, "<\"eu"]}`,
		},
		{
			settings, `fieldOverrider: [{fieldPath: /data/app.yaml, yaml: [{operator: replace, subPath: /db/host, value: "${cluster.labels.example.com/country}"}]},
				{fieldPath: /data/app.json, json: [{operator: replace, subPath: /z, value: "${cluster.name}"}]}]`,
			`data.[app\.yaml,app\.json]`, `["db:\n  host: \"NO\"\n---\n", '{"z":"east", "a": [1, 2]}']`,
		},
	} {
		p := annotated(t, render.VariablesAnnotation, "true", c.overriders)
		// The policy is shared, so an earlier rendering must leave no trace in it.
		_, _ = renderFor(t, member(t, "provider: x, region: x, zone: x"), c.template, p)
		doc, err := renderFor(t, m, c.template, p)
		wantField(t, doc, err, c.path, c.want)
	}
}

func annotating(value string) string {
	return fmt.Sprintf(`annotationsOverrider: [{operator: add, value: {a: %q}}]`, value)
}

func TestVariablesAreOptIn(t *testing.T) {
	const value = "${cluster.name} $${x} ${"
	doc, err := overridden(t, lonePod, annotating(value))
	wantField(t, doc, err, "metadata.annotations.a", fmt.Sprintf("%q", value))
}

func TestAVariableWithoutAValueSaysWhy(t *testing.T) {
	for value, want := range map[string]string{
		"${cluster.labels.tier}": `rule 1: annotationsOverrider[0]: ${cluster.labels.tier} has no value: the Cluster has no label "tier"`,
		"${cluster.region}":      "the Cluster has no spec.region",
		"${cluster.zone}":        "the Cluster has no zone, or several",
		"${cluster.nmae}":        "${cluster.nmae} is unknown: the variables are cluster.name,",
		"a${hunter2}":            "a value has an unknown variable",
		"a${hunter2":             "a value has ${ without }",
	} {
		_, err := renderFor(t, member(t, "zones: [a, b]"), lonePod, annotated(t, render.VariablesAnnotation, "true", annotating(value)))
		wantError(t, err, want)
		if strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%v quotes a value", err)
		}
	}
}

func TestVariablesStayWithinTheLimits(t *testing.T) {
	p := annotated(t, render.VariablesAnnotation, "true", annotating(strings.Repeat("${cluster.zones}", 10_000)))
	_, err := renderFor(t, member(t, "zones: ["+repeated("zone", 100_000)+"]"), lonePod, p)
	wantError(t, err, "limit of 3 MiB")
}
