package selector

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// These tell the objects that users wrote from those that programs made. Each reads the object's logged body only
// if it has to.

// MadeByHub reports whether the hub, or Swell, made an object for the hub's own use. A member has its own object of
// that name or needs none, so only a selector with the object's kind and name takes it.
func MadeByHub(m *object.Meta, body func() []byte) bool {
	key, labels := m.Key(), m.GetLabels()
	switch key.Kind.Group {
	case "":
		return madeByHubInCore(key)
	case "apps", "batch":
		return key.Path() == "kube-system/swell-probe"
	case "discovery.k8s.io":
		return key.Path() == apiServerService
	case "rbac.authorization.k8s.io":
		// The label alone does not do, since manifests of add-ons copy it.
		bootstrap := labels["kubernetes.io/bootstrapping"] == "rbac-defaults" &&
			(strings.HasPrefix(key.Name, "system:") || slices.Contains(bootstrapRoles, key.Name))
		// Swell's chart names the rights of its services NAMESPACE:RELEASE-SERVICE.
		swells := labels["app.kubernetes.io/name"] == "swell" &&
			(strings.Contains(key.Name, ":") || slices.Contains(installedRoles, key.Name))
		return bootstrap || swells
	case "scheduling.k8s.io":
		return key.Kind == api.PriorityClass && strings.HasPrefix(key.Name, "system-") // The prefix is reserved.
	case "flowcontrol.apiserver.k8s.io":
		return annotation(body(), "apf.kubernetes.io/autoupdate-spec").Str == "true"
	case "admissionregistration.k8s.io":
		return key.Name == "deletion-protection.swell.io"
	case "apiregistration.k8s.io":
		return labels["kube-aggregator.kubernetes.io/automanaged"] != ""
	case "apiextensions.k8s.io":
		return labels[api.OwnCRDLabel] != "" || strings.HasSuffix(key.Name, ".karmada.io")
	case "networking.k8s.io":
		return key.Kind.Kind == "ServiceCIDR" && key.Name == "kubernetes" ||
			key.Kind.Kind == "IPAddress" && labels["ipaddress.kubernetes.io/managed-by"] == "ipallocator.k8s.io"
	case "certificates.k8s.io":
		return strings.HasPrefix(key.Name, "kubernetes.io:kube-apiserver-serving:")
	case "coordination.k8s.io":
		return key.Namespace == "kube-system" && key.Kind.Kind == "LeaseCandidate" // Leases are never propagated.
	}
	return key.Kind.Group == "internal.apiserver.k8s.io"
}

const apiServerService = "default/kubernetes"

var (
	bootstrapRoles = []string{"cluster-admin", "admin", "edit", "view", "extension-apiserver-authentication-reader"}
	// installedRoles are those of `swell install`.
	installedRoles = []string{"swell-view", "swell-edit", "swell-fleet-view", api.ConsoleLocation.Name}
	hubNamespaces  = []string{
		"default", "kube-system", "kube-public", "kube-node-lease", "karmada-system", "karmada-cluster",
	}
	hubConfigMaps = []string{
		"kube-system/extension-apiserver-authentication", "kube-public/cluster-info",
		"kube-system/kube-apiserver-legacy-service-account-token-tracking", api.ConsoleLocation.Path(),
	}
)

func madeByHubInCore(key object.Key) bool {
	switch key.Kind.Kind {
	case "Service", "Endpoints":
		return key.Namespace == "default" && key.Path() == apiServerService
	case "Namespace":
		return slices.Contains(hubNamespaces, key.Name) || strings.HasPrefix(key.Name, "karmada-es-")
	case "ConfigMap":
		return strings.HasPrefix(key.Namespace, "kube-") && slices.Contains(hubConfigMaps, key.Path())
	case "Secret":
		return key.Namespace == "kube-system" && strings.HasPrefix(key.Name, "bootstrap-token-")
	}
	return false
}

// Derived says, in a clause, why a selector that names no kind leaves an object out; "" if it does not.
// These are Helm's release records, and what a member's own controllers make there.
func Derived(m *object.Meta, body func() []byte) string {
	key, labels, logged := m.Key(), m.GetLabels(), body()
	owner := gjson.GetBytes(logged, "metadata").Get("ownerReferences.#(controller==true)")
	switch kind := key.Kind.String(); {
	case (kind == "Secret" || kind == "ConfigMap") && strings.HasPrefix(key.Name, "sh.helm.release.v1."),
		kind == "Secret" && gjson.GetBytes(logged, "type").Str == "helm.sh/release.v1":
		return "it is Helm's record of a release"
	case owner.Exists():
		return "its controller, " + owner.Get("kind").Str + " " + owner.Get("name").Str + ", made it"
	case slices.Contains(inEveryNamespace[kind], key.Name):
		return "each cluster makes its own in every namespace"
	case slices.Contains(clusterRecords, kind):
		return "objects of its kind describe one cluster"
	case kind == "Endpoints" && isManagedEndpoints(labels, logged),
		kind == "EndpointSlice.discovery.k8s.io" &&
			slices.Contains(sliceControllers, labels["endpointslice.kubernetes.io/managed-by"]):
		return "a controller made it from its Service"
	case kind == "PersistentVolume" && annotation(logged, "pv.kubernetes.io/provisioned-by").Exists():
		return "a provisioner made it for a claim"
	}
	return ""
}

var (
	inEveryNamespace = map[string][]string{
		"ServiceAccount": {"default"},
		"ConfigMap":      {"kube-root-ca.crt", "openshift-service-ca.crt", "istio-ca-root-cert"},
	}
	// clusterRecords lacks Events and Leases, which are never propagated.
	clusterRecords = []string{
		"Node", "ControllerRevision.apps", "CSINode.storage.k8s.io", "CSIStorageCapacity.storage.k8s.io",
		"VolumeAttachment.storage.k8s.io", "ResourceSlice.resource.k8s.io", "IPAddress.networking.k8s.io",
		"CertificateSigningRequest.certificates.k8s.io", "PodCertificateRequest.certificates.k8s.io",
		"LeaseCandidate.coordination.k8s.io",
	}
	sliceControllers = []string{"endpointslice-controller.k8s.io", "endpointslicemirroring-controller.k8s.io"}
)

// isManagedEndpoints looks for the traces of the endpoints controller, which sets no owner.
// The label managed-by came with Kubernetes 1.33.
func isManagedEndpoints(labels map[string]string, body []byte) bool {
	_, headless := labels["service.kubernetes.io/headless"]
	return labels["endpoints.kubernetes.io/managed-by"] != "" || headless ||
		annotation(body, "endpoints.kubernetes.io/last-change-trigger-time").Exists()
}

func annotation(body []byte, key string) gjson.Result {
	return gjson.GetBytes(body, "metadata").Get("annotations." + gjson.Escape(key))
}
