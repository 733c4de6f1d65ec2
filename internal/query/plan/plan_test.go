package plan

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/query/manifest"
	"github.com/swell-io/swell/internal/testing/logtest"
)

const (
	policy = `
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {namespace: a, name: p}
spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], %s}`
	deployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: a, name: %s}
spec: {template: {spec: {containers: [{name: app, resources: {requests: {cpu: %s}}}]}}, %s}`
	next = "\n---\n"
)

func read(t *testing.T, text string) []manifest.Manifest {
	t.Helper()
	manifests, err := manifest.Read([]string{manifest.Stdin}, false, strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return manifests
}

func against(t *testing.T, log *logtest.Hub) *Hub {
	t.Helper()
	hub, err := New(log.Cores, Options{Namespace: "default", Now: log.Now, Skips: func(schema.GroupVersionKind) bool {
		return false
	}})
	if err != nil {
		t.Fatal(err)
	}
	return hub
}

// summary gives each template's fate and its binding's changed fields, then the warnings; or the error.
func summary(p *Plan, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	var lines []string
	for _, t := range p.Templates {
		words := []string{t.Object.Name, string(t.Action), string(t.State)}
		if t.Binding != nil {
			for _, c := range t.Binding.Changes {
				if strings.HasPrefix(c.Path, "spec.replica") || strings.HasPrefix(c.Path, "spec.placement.") {
					words = append(words, c.Lines()...)
				}
			}
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return strings.Join(append(lines, p.Warnings...), "; ")
}

func TestPlanAgainstALog(t *testing.T) {
	eager, lazy := fmt.Sprintf(policy, ""), fmt.Sprintf(policy, "activationPreference: Lazy")
	lazyEdit := fmt.Sprintf(policy, "activationPreference: Lazy, placement: {clusterAffinity: {clusterNames: [east]}}")
	web := fmt.Sprintf(deployment, "web", "500m", "replicas: 3, revisionHistoryLimit: 10")
	scaled := fmt.Sprintf(deployment, "web", "500m", "replicas: 4")
	for name, c := range map[string]struct {
		policy, manifests string
		deleting          bool
		want              string
	}{
		"defaults, quantities and an autoscaler's replicas are no edit": {eager,
			fmt.Sprintf(deployment, "web", "0.5", ""), false, ""},
		"an edit": {eager, scaled, false, "web updated bound ~ spec.replicas: 3 → 4"},
		"a new workload gets the hub's one replica": {
			eager, fmt.Sprintf(deployment, "new", "1", ""), false,
			`new claimed bound + spec.replicaRequirements.resourceRequest.cpu: "1" + spec.replicas: 1`,
		},
		"a lazy policy's edit waits": {lazy, lazyEdit + next + web, false, "web unchanged bound"},
		"until the template changes": {lazy, scaled + next + lazyEdit, false,
			`web updated bound + spec.placement.clusterAffinity.clusterNames: ["east"] ~ spec.replicas: 3 → 4`},
		"a deleted policy releases": {eager, eager, true, "web released waiting"},
		"a namespace takes all with it": {
			eager, "apiVersion: v1\nkind: Namespace\nmetadata: {name: a}", true,
			"web deleted absent; standard input: Namespace a does not exist",
		},
		"the later of two counts": {eager, scaled + next + web, false,
			"standard input: Deployment a/web is also in standard input, and the later one counts"},
		"a misspelt field": {eager, fmt.Sprintf(policy, "prority: 1"), false,
			"standard input: PropagationPolicy a/p has the unknown field /spec/prority"},
		"a number for a label": {
			eager,
			"apiVersion: v1\nkind: List\nitems: [{apiVersion: v1, kind: Secret, metadata: {name: s, labels: {v: 1}}}]",
			false,
			"error: standard input: Secret s: /metadata/labels/v must be text: put its value in quotes",
		},
		"a version that is not served": {
			eager, strings.Replace(web, "apps/v1", "apps/v1beta1", 1), false,
			"error: standard input: Deployment web: the hub serves Deployment.apps in v1, not in v1beta1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			log := logtest.New(t)
			log.Apply(c.policy + next + web)
			log.Settle()
			hub := against(t, log)
			do := hub.Apply
			if c.deleting {
				do = hub.Delete
			}
			if got := summary(do(t.Context(), read(t, c.manifests))); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}
