package rig

import "fmt"

// Kinds, as a Hub's methods name them.
const (
	Bindings        = "ResourceBinding.work.karmada.io"
	ClusterBindings = "ClusterResourceBinding.work.karmada.io"
	Policies        = "PropagationPolicy.policy.karmada.io"
	ClusterPolicies = "ClusterPropagationPolicy.policy.karmada.io"
	Clusters        = "Cluster.cluster.karmada.io"
	Deployments     = "Deployment.apps"
)

// Holder is the gjson path of the name of the namespaced policy that has claimed a template or a binding.
const Holder = `metadata.annotations.propagationpolicy\.karmada\.io/name`

// Condition returns the gjson path of a field of a condition, such as its status or its reason.
func Condition(name, field string) string {
	return fmt.Sprintf(`status.conditions.#(type==%q).%s`, name, field)
}

// Namespace returns a manifest.
func Namespace(name string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %q}}`, name)
}

// ConfigMap returns a manifest.
func ConfigMap(namespace, name string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %q, name: %q}, data: {key: value}}`,
		namespace, name)
}

// VolumeClaim returns the manifest of a PersistentVolumeClaim.
func VolumeClaim(namespace, name string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: %q, name: %q},
		spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`, namespace, name)
}

// Deployment returns a manifest with two replicas and the label app=NAME.
func Deployment(namespace, name string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment,
		metadata: {namespace: %q, name: %[2]q, labels: {app: %[2]q}}, spec: {
		replicas: 2, selector: {matchLabels: {app: %[2]q}},
		template: {metadata: {labels: {app: %[2]q}}, spec: {containers: [{name: app, image: app}]}}}}`,
		namespace, name)
}

// Policy returns the manifest of a policy that selects the Deployments and ConfigMaps of its namespace.
func Policy(namespace, name string) string {
	return fmt.Sprintf(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy,
		metadata: {namespace: %q, name: %q}, spec: {
		resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}, {apiVersion: v1, kind: ConfigMap}]}}`,
		namespace, name)
}
