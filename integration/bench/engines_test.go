package bench

import (
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/swell-io/swell/integration/rig"
)

var peer = flag.String("peer", "", "the command of an engine to compare with; it is given KUBECONFIG and DATA_DIR")

// BenchmarkEngines gives Swell, the peer and a bare client each a hub of its own with the same fleet.
func BenchmarkEngines(b *testing.B) {
	withTeams := func(name string, measure func(*fleet)) {
		b.Run(name, func(b *testing.B) {
			for range b.N {
				f := load(b, false)
				f.each(f.teams, func(i int) error { return f.create(policy("apps/v1", "Deployment", "team", i)) })
				measure(f)
			}
			b.ReportMetric(0, "ns/op")
		})
	}
	withTeams("swell", func(f *fleet) { f.swell().run() })
	if *peer != "" {
		withTeams("peer", func(f *fleet) { (&trial{fleet: f, command: *peer, dir: f.b.TempDir()}).run() })
	}
	withTeams("limit", (*fleet).bindBare)
}

func (t *trial) run() {
	t.start()
	t.bindings.await(func() bool { return t.bindings.count() >= t.workloads() })
	t.report(time.Since(t.began).Seconds(), "cold_s")
	t.account("cold")

	var templates, policies []float64
	for i := range 21 {
		name, team := fmt.Sprint("probe-", i), i*7%t.teams
		templates = append(templates, t.bindings.time(namespace(team)+"/"+name+"-deployment", func() error { return t.create(deployment(name, team, "")) }))
		time.Sleep(50 * time.Millisecond)
		policies = append(policies, t.bindings.time(fmt.Sprint(namespace(i), "/config-", i, "-configmap"), func() error { return t.create(policy("v1", "ConfigMap", "config", i)) }))
		time.Sleep(50 * time.Millisecond)
	}
	t.reportLatency("template", templates)
	t.reportLatency("policy", policies)
	t.quiet()

	t.restart("restart", 7)
	// For an engine that keeps nothing, a restart is a rebuild.
	if kept, _ := os.ReadDir(t.dir); len(kept) > 0 {
		t.dir = t.b.TempDir()
		t.restart("rebuild", 8)
	}
}

// bindBare makes the claim and the binding of every workload, and does nothing else.
func (f *fleet) bindBare() {
	began := time.Now()
	f.each(f.workloads(), func(i int) error {
		namespace, name := workload(i)
		claim := fmt.Sprintf(`"labels": {"propagationpolicy.karmada.io/permanent-id": "id-team-%d"},
			"annotations": {"propagationpolicy.karmada.io/name": "team-%[1]d", "propagationpolicy.karmada.io/namespace": %q}`, i/teamSize, namespace)
		claimed, err := f.patch(rig.Deployments, namespace, name, `{"metadata": {`+claim+`}}`)
		if err != nil {
			return err
		}
		template := fmt.Sprintf(`"apiVersion": "apps/v1", "kind": "Deployment", "name": %q, "uid": %q`, name, claimed.GetUID())
		return f.create(fmt.Sprintf(`{"apiVersion": "work.karmada.io/v1alpha2", "kind": "ResourceBinding",
			"metadata": {"namespace": %q, "name": "%s-deployment", %s, "finalizers": ["karmada.io/binding-controller"],
				"ownerReferences": [{%s, "controller": true, "blockOwnerDeletion": true}]},
			"spec": {"resource": {%[4]s, "namespace": %[1]q, "resourceVersion": %[5]q}, "replicas": 2, "schedulerName": "default-scheduler",
				"replicaRequirements": {"resourceRequest": {"cpu": "100m", "memory": "128Mi"}}, "placement": %s}}`,
			namespace, name, claim, template, claimed.GetResourceVersion(), placement))
	})
	f.b.ReportMetric(time.Since(began).Seconds(), "cold_s")
}
