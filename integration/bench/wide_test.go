package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/swell-io/swell/integration/rig"
)

// BenchmarkWidePolicy has one cluster policy bind every workload, and times a user's edits meanwhile.
func BenchmarkWidePolicy(b *testing.B) {
	for range b.N {
		bindWidely(b)
	}
	b.ReportMetric(0, "ns/op")
}

// BenchmarkDependencies then schedules the workloads, so that the ConfigMaps and claims follow them, and restarts Swell.
func BenchmarkDependencies(b *testing.B) {
	for range b.N {
		t := bindWidely(b)
		t.each(t.workloads(), func(i int) error {
			namespace, name := workload(i)
			_, err := t.patch(rig.Bindings, namespace, name+"-deployment", `{"spec": {"clusters": [{"name": "east", "replicas": 2}]}}`)
			return err
		})
		needed := (t.configMaps/namespaces + t.claims/namespaces) * namespaces
		t.bindings.await(func() bool { return t.bindings.count() > t.workloads()+needed })
		for before := -1.0; before != t.writes(); t.quiet() {
			before = t.writes()
			time.Sleep(5 * time.Second) // A shared dependency's binding is written at a gentle pace.
		}
		t.report(float64(needed), "dependencies")
		t.restart("restart", 7)
	}
	b.ReportMetric(0, "ns/op")
}

func bindWidely(b *testing.B) *trial {
	b.Helper()
	t := load(b, true).swell()
	// The edited Deployment shares its kind and its partition with the mass.
	rig.Must(b, t.create(deployment("edited", t.teams*namespaces, "")))
	rig.Must(b, t.create(policy("apps/v1", "Deployment", "team", t.teams*namespaces)))
	t.start()
	t.bindings.await(func() bool { return t.bindings.count() == 1 })
	t.quiet()

	began := time.Now()
	t.Create(`{apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: all},
			spec: {propagateDeps: true, resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], placement: ` + placement + `}}`)
	var edits []float64
	for ; t.bindings.count() <= t.workloads() && time.Since(began) < patience; time.Sleep(time.Second) {
		edits = append(edits, t.bindings.time(namespace(0)+"/edited-deployment", func() error {
			_, err := t.patch(rig.Deployments, namespace(0), "edited", fmt.Sprintf(`{"spec": {"replicas": %d}}`, len(edits)+3))
			return err
		}))
	}
	t.report(time.Since(began).Seconds(), "wide_s")
	t.reportLatency("edit", edits)
	return t
}
