package oracle

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// like reports whether text matches a pattern with * and ?. An empty pattern matches all.
func like(text, pattern string) bool {
	expression := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
	matched, _ := regexp.MatchString("^"+expression+"$", text) // It was quoted.
	return pattern == "" || matched
}

// wild reports whether r has a wildcard or a namespace pattern.
func (r reference) wild() bool { return strings.ContainsAny(r.APIVersion+r.Kind+r.Namespace, "*?") }

// spelled returns r with t's own group, version, kind and namespace wherever it has a wildcard that fits.
func (r reference) spelled(t *Object) reference {
	gvk := t.GroupVersionKind()
	switch group, version, _ := strings.Cut(r.APIVersion, "/"); {
	case r.APIVersion == "*", version == "*" && (group == "*" || group == gvk.Group):
		r.APIVersion = t.GetAPIVersion()
	case group == "*":
		r.APIVersion = strings.TrimPrefix(gvk.Group+"/"+version, "/")
	}
	if r.Kind == "*" {
		r.Kind = gvk.Kind
	}
	if r.Namespace != "" && t.GetNamespace() != "" && like(t.GetNamespace(), r.Namespace) {
		r.Namespace = t.GetNamespace()
	}
	return r
}

// score ranks a selector for t, in any version of its kind. It is mismatch for one that may not take t.
func (h *hub) score(s reference, t *Object) int {
	match := s.spelled(t).match(t)
	switch {
	case match == mismatch, s.wild() && !h.settings.GetDeliver(),
		h.own(t) && (match != byName || s.Kind == "*"), s.Kind == "*" && derived(t):
		return mismatch
	case s.Kind != "*":
		return 100 * match
	case strings.HasPrefix(s.APIVersion, "*"):
		return 10 * match
	}
	return 10*match + 1
}

// excludes reports whether policy p excludes t, by its field or by its annotation.
func excludes(p, t *Object) bool {
	var annotated []reference
	_ = json.Unmarshal([]byte(p.GetAnnotations()["swell.io/excluded-resources"]), &annotated) // It is valid, or absent.
	return slices.ContainsFunc(append(annotated, field[[]reference](p, "spec", "excludedResources")...),
		func(r reference) bool {
			named := like(t.GetName(), r.Name)
			if r.APIVersion == "" {
				r.APIVersion = "*"
			}
			if r.Kind == "" {
				r.Kind = "*"
			}
			r.Name = ""
			return named && r.spelled(t).match(t) != mismatch
		})
}

// hubsOwn matches the titles of what a hub and Swell make for the hub, where the name tells.
var hubsOwn = regexp.MustCompile(`^(` + strings.Join([]string{
	`(Service|Endpoints|EndpointSlice\S+) default/kubernetes`,
	`Namespace (default|kube-(system|public|node-lease)|karmada-(system|cluster|es-.*))`,
	`PriorityClass\S+ system-.*`,
	`ServiceCIDR\S+ kubernetes`,
	`CustomResourceDefinition\S+ .*\.karmada\.io`,
	`ConfigMap kube-system/kube-apiserver-legacy-service-account-token-tracking`,
}, "|") + `)$`)

var bootstrapRole = regexp.MustCompile(`^(system:.*|(cluster-)?admin|edit|view|extension-apiserver-.*)$`)

// own reports whether t is one of the objects of a bare hub, or has a member's credentials.
func (h *hub) own(t *Object) bool {
	labels := t.GetLabels()
	isCredential := func(cluster *Object) bool {
		secret := field[reference](cluster, "spec", "secretRef")
		return title(t) == "Secret "+secret.Namespace+"/"+secret.Name
	}
	return hubsOwn.MatchString(title(t)) || slices.ContainsFunc(h.clusters, isCredential) ||
		labels["kubernetes.io/bootstrapping"] == "rbac-defaults" && strings.Contains(t.GetKind(), "Role") &&
			bootstrapRole.MatchString(t.GetName()) ||
		labels["swell.io/crd"] != "" || labels["kube-aggregator.kubernetes.io/automanaged"] != "" ||
		labels["ipaddress.kubernetes.io/managed-by"] == "ipallocator.k8s.io" ||
		t.GetAnnotations()["apf.kubernetes.io/autoupdate-spec"] == "true"
}

// derived reports whether Helm or a controller made t.
func derived(t *Object) bool {
	name := t.GetKind() + " " + t.GetName()
	return metav1.GetControllerOf(t) != nil || name == "ServiceAccount default" || name == "ConfigMap kube-root-ca.crt" ||
		field[string](t, "type") == "helm.sh/release.v1" || strings.HasPrefix(t.GetName(), "sh.helm.release.v1.") ||
		t.GetLabels()["endpoints.kubernetes.io/managed-by"] != "" ||
		strings.HasSuffix(t.GetLabels()["endpointslice.kubernetes.io/managed-by"], "-controller.k8s.io")
}
