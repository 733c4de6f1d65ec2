// Package bench measures engines from outside, on a real hub. It reads /proc, so it needs Linux.
package bench

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/admin/install"
	"github.com/swell-io/swell/internal/testing/testhub"
)

var (
	scale = flag.Float64("scale", 0.1, "1 is 65,000 Deployments, 6,500 policies, 25,000 ConfigMaps and 3,000 claims")
	crds  = flag.String("crds", "", "absolute path of a folder of Karmada's CRDs, to use instead of Swell's own")
)

const namespaces, teamSize = 9, 10

// A fleet has the shape of the hub in karmada-io/karmada#7175: workloads in a few large
// namespaces, and ConfigMaps and claims that no policy selects.
type fleet struct {
	*rig.Hub
	b                         *testing.B
	teams, configMaps, claims int
	bindings                  *bindings
}

// load starts a hub with the fleet's templates. With mounts, each team's workloads name their share of the
// ConfigMaps and claims.
func load(b *testing.B, mounts bool) *fleet {
	b.Helper()
	f := &fleet{b: b, teams: int(6500 * *scale), configMaps: int(25000 * *scale), claims: int(3000 * *scale)}
	if *crds == "" {
		f.Hub = rig.StartHub(b)
	} else {
		f.Hub = rig.Wrap(b, testhub.Start(b))
		_, err := install.From(b.Context(), f.Config, os.DirFS(*crds))
		rig.Must(b, err)
	}
	for i := range namespaces {
		f.Create(rig.Namespace(namespace(i)))
	}
	f.each(f.workloads(), func(i int) error {
		volumes := ""
		if team := i / teamSize; mounts {
			volumes = fmt.Sprintf(`{"name": "config", "configMap": {"name": "config-%d"}}, {"name": "data", "persistentVolumeClaim": {"claimName": "data-%d"}}`,
				sameNamespace(team, i, f.configMaps), sameNamespace(team, i, f.claims))
		}
		return f.create(deployment(fmt.Sprint("app-", i), i/teamSize, volumes))
	})
	f.each(f.configMaps, func(i int) error {
		return f.create(fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": %q, "name": "config-%d", "labels": {"config": "%[2]d"}},
			"data": {"app.properties": "port=8080\ntimeout=30s\nreplica=%[2]d"}}`, namespace(i), i))
	})
	f.each(f.claims, func(i int) error {
		return f.create(fmt.Sprintf(`{"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"namespace": %q, "name": "data-%d"},
			"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}`, namespace(i), i))
	})
	f.bindings = watchBindings(b, f.Config)
	return f
}

func (f *fleet) workloads() int { return f.teams * teamSize }

func namespace(i int) string { return fmt.Sprint("fleet-", i%namespaces) }

// sameNamespace picks for a team's workload one of n numbered objects that is in the team's namespace.
func sameNamespace(team, workload, n int) int {
	return (team/namespaces*teamSize+workload%teamSize)%(n/namespaces)*namespaces + team%namespaces
}

// workload returns the namespace and name of a Deployment.
func workload(i int) (string, string) { return namespace(i / teamSize), fmt.Sprint("app-", i) }

func deployment(name string, team int, volumes string) string {
	return fmt.Sprintf(`{"apiVersion": "apps/v1", "kind": "Deployment",
		"metadata": {"namespace": %q, "name": %q, "labels": {"app": %[2]q, "team": "%d", "tier": "web"}},
		"spec": {"replicas": 2, "selector": {"matchLabels": {"app": "x"}}, "template": {"metadata": {"labels": {"app": "x"}}, "spec": {"volumes": [%s],
			"containers": [{"name": "app", "image": "%[2]s:1.0", "ports": [{"containerPort": 8080}],
				"env": [{"name": "LOG_LEVEL", "value": "info"}, {"name": "SERVICE", "value": %[2]q}], "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}}}]}}}}`,
		namespace(team), name, team, volumes)
}

const placement = `{"clusterAffinity": {"clusterNames": ["east", "west"]}}`

// policy selects the objects of a kind whose label has the value i. It is written as Karmada's webhook would leave it.
func policy(apiVersion, kind, label string, i int) string {
	return fmt.Sprintf(`{"apiVersion": "policy.karmada.io/v1alpha1", "kind": "PropagationPolicy",
		"metadata": {"namespace": %q, "name": "%s-%d", "labels": {"propagationpolicy.karmada.io/permanent-id": "id-%[2]s-%[3]d"}},
		"spec": {"resourceSelectors": [{"apiVersion": %q, "kind": %q, "namespace": %[1]q, "labelSelector": {"matchLabels": {%[2]q: "%[3]d"}}}], "placement": %[6]s}}`,
		namespace(i), label, i, apiVersion, kind, placement)
}

// each calls do for 0 to n-1, from as many goroutines as an engine has workers.
func (f *fleet) each(n int, do func(i int) error) {
	f.b.Helper()
	var group errgroup.Group
	group.SetLimit(32)
	for i := range n {
		group.Go(func() error { return do(i) })
	}
	rig.Must(f.b, group.Wait())
}

func (f *fleet) create(manifest string) error {
	var o unstructured.Unstructured
	if err := o.UnmarshalJSON([]byte(manifest)); err != nil {
		return err
	}
	_, err := f.Resource(o.GroupVersionKind().GroupKind().String(), o.GetNamespace()).Create(f.b.Context(), &o, metav1.CreateOptions{})
	return err
}

func (f *fleet) patch(kind, namespace, name, patch string) (*unstructured.Unstructured, error) {
	return f.Resource(kind, namespace).Patch(f.b.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
}
