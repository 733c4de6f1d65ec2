package takeover

import (
	"fmt"
	"strings"

	"github.com/swell-io/swell/integration/rig"
)

const (
	configMaps   = "ConfigMap"
	clusterRoles = "ClusterRole.rbac.authorization.k8s.io"
	scalers      = "HorizontalPodAutoscaler.autoscaling"
	cloneSets    = "CloneSet.apps.kruise.io"
	definitions  = "CustomResourceDefinition.apiextensions.k8s.io"
	works        = "Work.work.karmada.io"
)

var members = []string{"member1", "member2"}

// longName is too long for Karmada's name of a ServiceAccount's binding, and short enough for that of a Work.
var longName = strings.Repeat("long", 60)

// looseCRD returns the manifest of a namespaced kind that takes any content.
func looseCRD(group, kind string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[3]ss.%[1]s},
		spec: {group: %[1]s, scope: Namespaced, names: {kind: %[2]s, plural: %[3]ss}, versions: [
			{name: v1alpha1, served: true, storage: true, subresources: {status: {}},
				schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
		group, kind, strings.ToLower(kind))
}

// prepare adds what must be there before Karmada starts or a recording is loaded.
func prepare(hub *rig.Hub) {
	hub.Create(looseCRD("apps.kruise.io", "CloneSet"))
	hub.Resource(cloneSets, "")
	for _, name := range members {
		hub.Create(rig.Namespace("karmada-es-" + name))
	}
}

func policy(name, member, spec string) string {
	return fmt.Sprintf(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: shop, name: %s},
		spec: {placement: {clusterAffinity: {clusterNames: [%s]}}, %s}}`, name, member, spec)
}

func moveTo(member string) string {
	return `spec: {placement: {clusterAffinity: {clusterNames: [` + member + `]}}}`
}

func tier(name string) string {
	return `resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, labelSelector: {matchLabels: {tier: ` + name + `}}}]`
}

func deployment(name, tier, volumes string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: %s, labels: {tier: %s}}, spec: {
		replicas: 2, selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}},
		spec: {containers: [{name: app, image: "app:1", resources: {requests: {cpu: 100m}}}], volumes: [%[3]s]}}}}`, name, tier, volumes)
}

func image(tag string) string {
	return `spec: {template: {spec: {containers: [{name: app, image: "app:` + tag + `", resources: {requests: {cpu: 100m}}}]}}}`
}

func file(name string) string {
	return `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: ` + name + `, labels: {kind: file}}, data: {key: value}}`
}

func role(name string) string {
	return fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %q, labels: {team: shop}}}`, name)
}

// openShop has Karmada settle a hub with one object for each way in which Swell could differ, and some for which it
// must not.
func (s *story) openShop() {
	s.t.Helper()
	s.Create(rig.Namespace("shop"), rig.ConfigMap("shop", "settings"), rig.ConfigMap("shop", "dormant"),
		`{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: token}, stringData: {key: value}}`,
		policy("web", "member1", "propagateDeps: true, "+tier("web")),
		policy("batch", "member2", tier("batch")),
		policy("lazy", "member1", "activationPreference: Lazy, "+tier("lazy")),
		policy("scalers", "member1", "resourceSelectors: [{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler}]"),
		policy("rest", "member1", `resourceSelectors: [{apiVersion: v1, kind: ConfigMap, labelSelector: {matchLabels: {kind: file}}},
			{apiVersion: v1, kind: ServiceAccount}, {apiVersion: v1, kind: Service}, {apiVersion: apps.kruise.io/v1alpha1, kind: CloneSet}]`),
		`{apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: roles}, spec: {placement: {clusterAffinity: {clusterNames: [member1]}},
			resourceSelectors: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, labelSelector: {matchLabels: {team: shop}}}]}}`,
		`{apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {namespace: shop, name: region}, spec: {
			resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: settings}],
			overrideRules: [{overriders: {plaintext: [{path: /data/region, operator: add, value: east}]}}]}}`,
		role("shop:reader"))
	s.awaitWork(clusterRoles, "shop:reader", "member1", "kind", "ClusterRole")

	s.Create(role("shop.reader"), file("steady"), file("synced"),
		deployment("web", "web", "{name: a, configMap: {name: settings}}, {name: b, secret: {secretName: token}}"),
		deployment("drifter", "web", ""), deployment("sleeper", "lazy", ""), deployment("napper", "lazy", ""),
		`{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: shop, name: `+longName+`}}`,
		`{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: door}, spec: {ports: [{port: 80}]}}`,
		`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {namespace: shop, name: web}, spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`,
		`{apiVersion: apps.kruise.io/v1alpha1, kind: CloneSet, metadata: {namespace: shop, name: clones}, spec: {replicas: 3, template: {spec: {containers: [{name: app, image: app}]}}}}`)
	for _, name := range workloads {
		s.awaitWork(rig.Deployments, "shop/"+name, "member1", "spec.replicas", "2")
	}
	s.Patch(rig.Deployments, "shop/drifter", `{metadata: {labels: {tier: batch}}, spec: {replicas: 7}}`) // Karmada passes on no edit from here on.
	s.Patch(rig.Policies, "shop/lazy", moveTo("member2"))
	s.Create(policy("dormant", "member1", "activationPreference: Lazy, resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: dormant}]"))

	s.Await(configMaps, "shop/dormant", rig.Holder, "dormant")
	s.Await("ServiceAccount", "shop/"+longName, rig.Holder, "rest")
	s.Await(clusterRoles, "shop.reader", `metadata.annotations.clusterpropagationpolicy\.karmada\.io/name`, "roles")
	s.awaitWork(configMaps, "shop/settings", "member1", "data.region", "east")
	for kind, name := range map[string]string{"Secret": "token", "Service": "door", cloneSets: "clones", configMaps: "synced"} {
		s.awaitWork(kind, "shop/"+name, "member1", "metadata.name", name)
	}
	s.awaitQuiet()
	s.writeStatus(1)
}

var workloads = []string{"web", "drifter", "sleeper", "napper"}

// writeStatus leaves each workload's binding naming an older resourceVersion.
func (s *story) writeStatus(replicas int) {
	s.t.Helper()
	for _, name := range workloads {
		s.Patch(rig.Deployments, "shop/"+name, fmt.Sprint("status: {replicas: ", replicas, "}"), "status")
	}
}
