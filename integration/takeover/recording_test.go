package takeover

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/swell-io/swell/integration/rig"
)

// recorded lists the kinds of a recording, in the order in which they can be created.
var recorded = []string{
	"Namespace", configMaps, "Secret", "ServiceAccount", "Service", rig.Deployments, scalers, cloneSets, clusterRoles,
	rig.Policies, rig.ClusterPolicies, "OverridePolicy.policy.karmada.io", rig.Bindings, rig.ClusterBindings, works,
}

// contents returns the objects that a test or Karmada has made.
func contents(hub *rig.Hub) (all []unstructured.Unstructured) {
	for _, kind := range recorded {
		all = append(all, slices.DeleteFunc(hub.List(kind, ""), func(o unstructured.Unstructured) bool {
			home := cmp.Or(o.GetNamespace(), o.GetName())
			return kind != works && (home == "default" || strings.HasPrefix(home, "kube-") || strings.HasPrefix(home, "karmada-")) ||
				o.GetLabels()["kubernetes.io/bootstrapping"] != ""
		})...)
	}
	return all
}

// record writes a hub's objects to a file, one a line, if that was asked for.
func record(t *testing.T, hub *rig.Hub, name string) {
	t.Helper()
	if !*renew {
		return
	}
	var text []byte
	for _, o := range contents(hub) {
		o.SetManagedFields(nil)
		line, err := json.Marshal(o.Object)
		rig.Must(t, err)
		text = append(append(text, line...), '\n')
	}
	rig.Must(t, os.WriteFile(filepath.Join("testdata", name), text, 0o600))
}

// load starts a hub that holds a recording. Objects get new UIDs and resourceVersions there, so
// bindings are made to name those: the present version where they did, and else an older one.
func load(t *testing.T, name string) *rig.Hub {
	t.Helper()
	hub := rig.StartHub(t)
	prepare(hub)
	hub.Create(looseCRD("work.karmada.io", "Work"))
	rig.Eventually(t, func() error { _, err := hub.Kubectl("get", "works"); return err })
	hub = rig.Wrap(t, hub.Hub) // A client does not learn of a group's new version.
	for _, crd := range []string{"resourcebindings.work", "clusterresourcebindings.work", "propagationpolicies.policy", "clusterpropagationpolicies.policy", "clusters.cluster"} {
		hub.Patch(definitions, crd+".karmada.io", `metadata: {annotations: {controller-gen.kubebuilder.io/version: karmada}}`)
	}

	text, err := os.ReadFile(filepath.Join("testdata", name))
	rig.Must(t, err)
	var uids []string
	versions := map[string]string{}
	for line := range strings.Lines(string(text)) {
		var o unstructured.Unstructured
		rig.Must(t, o.UnmarshalJSON([]byte(strings.NewReplacer(uids...).Replace(line))))
		if version, bound, _ := unstructured.NestedString(o.Object, "spec", "resource", "resourceVersion"); bound {
			rig.Must(t, unstructured.SetNestedField(o.Object, cmp.Or(versions[version], "1"), "spec", "resource", "resourceVersion"))
		}
		uid, version := o.GetUID(), o.GetResourceVersion()
		o.SetUID("")
		o.SetResourceVersion("")
		created, err := hub.Resource(o.GroupVersionKind().GroupKind().String(), o.GetNamespace()).Create(t.Context(), &o, metav1.CreateOptions{})
		rig.Must(t, err)
		uids, versions[version] = append(uids, string(uid), string(created.GetUID())), created.GetResourceVersion()
	}
	return hub
}
