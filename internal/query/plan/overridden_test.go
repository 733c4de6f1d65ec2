package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/testing/logtest"
)

func TestAPlanShowsWhatVariablesGive(t *testing.T) {
	const (
		configMaps = `{apiVersion: v1, kind: ConfigMap}`
		on         = `swell.io/variables: "true"`
	)
	policy := func(annotations, selector, value string) string {
		return fmt.Sprintf(`{apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {namespace: shop, name: o, annotations: {%s}},
  spec: {resourceSelectors: [%s], overriders: {plaintext: [{operator: add, path: /data/env, value: %q}]}}}`, annotations, selector, value)
	}
	named := policy(on, configMaps, "${cluster.labels.env}")
	for name, c := range map[string]struct{ atHub, manifest, want string }{
		"a new policy":   {configMap("a"), named, `update a + data.env: "prod"`},
		"a new template": {named, configMap("a"), `create a + data.env: "prod"`},
		"a label":        {named + next + configMap("a"), fmt.Sprintf(cluster, "east", "test"), `update a ~ data.env: "prod" → "test"`},
		"the annotation goes": {
			named + next + configMap("a"), policy("", configMaps, "${cluster.labels.env}"),
			`update a ~ data.env: "prod" → "${cluster.labels.env}"`,
		},
		"a missing label": {
			configMap("a"), policy(on, configMaps, "${cluster.labels.tier}"),
			`withhold a OverridePolicy shop/o, rule 1: plaintext[0]: ${cluster.labels.tier} has no value: the Cluster has no label "tier"`,
		},
		"a policy that may reach a Secret": {configMap("a"), policy(on, "", "${cluster.name}"), `update a + data.env: "east"`},
		"such a policy fails": {
			configMap("a"), policy(on, "", "${cluster.region}"),
			`withhold a OverridePolicy shop/o, rule 1: plaintext[0]: ${cluster.region} has no value: the Cluster has no spec.region`,
		},
		"such a policy is at the hub": {policy(on, "", "${cluster.name}"), configMap("a"), `create a cluster.labels.env=prod, cluster.name=east`},
	} {
		t.Run(name, func(t *testing.T) {
			log := logtest.New(t)
			log.Deliver()
			log.Join("east", "metadata: {labels: {env: prod}}")
			log.Apply(allConfigMaps + next + c.atHub)
			log.Settle()
			p, err := against(t, log).Apply(t.Context(), read(t, documents(c.manifest)))
			if err != nil || len(p.Templates) != 1 || len(p.Templates[0].Copies) != 1 {
				t.Fatalf("got %+v, %v", p, err)
			}
			one := p.Templates[0].Copies[0]
			shown := one.Reason
			for _, change := range append(one.Changes, one.Overridden...) {
				shown += strings.Join(change.Lines(), "")
			}
			if shown == "" {
				shown = one.VariableList()
			}
			if got := fmt.Sprint(one.Verb, " ", p.Templates[0].Object.Name, " ", shown); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}
