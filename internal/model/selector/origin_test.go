package selector_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/selector"
)

// logged reads "KIND.GROUP YAML" as the bridge would.
func logged(t *testing.T, text string) (*object.Meta, func() []byte) {
	t.Helper()
	name, document, _ := strings.Cut(text, " ")
	kind := schema.ParseGroupKind(name)
	raw, err := yaml.YAMLToJSON([]byte(document))
	if err != nil {
		t.Fatal(err)
	}
	meta, body, err := object.Read(&object.Ref{Group: kind.Group, Version: "v1", Kind: kind.Kind}, raw, []byte("key"))
	if err != nil {
		t.Fatal(err)
	}
	return meta, func() []byte { return body }
}

// The delivery tests hold the rule against all that a real hub has. These are what other hubs add, and lookalikes.
func TestMadeByHub(t *testing.T) {
	const role = "ClusterRole.rbac.authorization.k8s.io "
	for text, want := range map[string]bool{
		`Endpoints {metadata: {namespace: default, name: kubernetes}}`:                                        true,
		`EndpointSlice.discovery.k8s.io {metadata: {namespace: default, name: kubernetes}}`:                   true,
		`Service {metadata: {namespace: shop, name: kubernetes}}`:                                             false,
		`ConfigMap {metadata: {namespace: default, name: kubernetes}}`:                                        false,
		`ConfigMap {metadata: {namespace: kube-public, name: cluster-info}}`:                                  true,
		`Secret {metadata: {namespace: kube-system, name: bootstrap-token-abcdef}}`:                           true,
		`Job.batch {metadata: {namespace: kube-system, name: swell-probe}}`:                                   true,
		`Namespace {metadata: {name: karmada-es-east}}`:                                                       true,
		role + `{metadata: {name: "swell:swell-bridge", labels: {app.kubernetes.io/name: swell}}}`:            true,
		role + `{metadata: {name: swell-edit, labels: {app.kubernetes.io/name: swell}}}`:                      true,
		role + `{metadata: {name: swell-edit}}`:                                                               false,
		`ConfigMap {metadata: {namespace: kube-public, name: swell-console}}`:                                 true,
		role + `{metadata: {name: "system:metrics-server"}}`:                                                  false,
		role + `{metadata: {name: coredns, labels: {kubernetes.io/bootstrapping: rbac-defaults}}}`:            false,
		`CustomResourceDefinition.apiextensions.k8s.io {metadata: {name: works.work.karmada.io}}`:             true,
		`CustomResourceDefinition.apiextensions.k8s.io {metadata: {name: issuers.cert-manager.io}}`:           false,
		`APIService.apiregistration.k8s.io {metadata: {name: v1beta1.metrics.k8s.io}}`:                        false,
		`FlowSchema.flowcontrol.apiserver.k8s.io {metadata: {name: mine}}`:                                    false,
		`PriorityClass.scheduling.k8s.io {metadata: {name: urgent}}`:                                          false,
		`StorageVersion.internal.apiserver.k8s.io {metadata: {name: apps.deployments}}`:                       true,
		`ClusterTrustBundle.certificates.k8s.io {metadata: {name: "kubernetes.io:kube-apiserver-serving:1"}}`: true,
	} {
		if got := selector.MadeByHub(logged(t, text)); got != want {
			t.Errorf("%s: got %t", text, got)
		}
	}
}

func TestDerived(t *testing.T) {
	const slice = "EndpointSlice.discovery.k8s.io "
	for text, want := range map[string]string{
		`Secret {metadata: {name: a}, type: helm.sh/release.v1}`:                                                           "Helm",
		`ConfigMap {metadata: {name: sh.helm.release.v1.a.v2}}`:                                                            "Helm",
		`Secret {metadata: {name: a, labels: {app.kubernetes.io/managed-by: Helm}}}`:                                       "",
		`Secret {metadata: {name: a, ownerReferences: [{kind: A, name: x}, {kind: B, name: z, controller: true}]}}`:        "B z",
		`Pod {metadata: {name: a, ownerReferences: [{kind: A, name: x, controller: false}]}}`:                              "",
		`ServiceAccount {metadata: {name: default}}`:                                                                       "every namespace",
		`ServiceAccount {metadata: {name: web}}`:                                                                           "",
		`ConfigMap {metadata: {name: kube-root-ca.crt}}`:                                                                   "every namespace",
		`Endpoints {metadata: {name: a, annotations: {endpoints.kubernetes.io/last-change-trigger-time: t}}}`:              "its Service",
		`Endpoints {metadata: {name: a, labels: {service.kubernetes.io/headless: ""}}}`:                                    "its Service",
		`Endpoints {metadata: {name: a}}`:                                                                                  "",
		slice + `{metadata: {name: a, labels: {endpointslice.kubernetes.io/managed-by: endpointslice-controller.k8s.io}}}`: "its Service",
		slice + `{metadata: {name: a, labels: {endpointslice.kubernetes.io/managed-by: staff}}}`:                           "",
		`PersistentVolume {metadata: {name: a, annotations: {pv.kubernetes.io/provisioned-by: csi}}}`:                      "provisioner",
		`PersistentVolume {metadata: {name: a}}`:                                                                           "",
		`Node {metadata: {name: a}}`:                                                                                       "one cluster",
		`Envelope.swell.io {metadata: {name: default}}`:                                                                    "",
	} {
		if got := selector.Derived(logged(t, text)); (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestAnExclusionThatCouldMissIsRefused(t *testing.T) {
	for excluded, want := range map[string]string{
		`[{}]`:                     "excludedResources[0] is invalid: it is empty",
		`[{labelSelector: {}}]`:    "it is empty",
		`[{apiVersion: apps}]`:     "has no group",
		`[{kind: "Config*"}]`:      "a whole group, version or kind",
		`[{name: a}, {name: "["}]`: "excludedResources[1] is invalid: the name pattern",
		`[{namespace: "a*["}]`:     "the namespace pattern",
		"[" + strings.Repeat("{name: a},", selector.MaxExclusions+1) + "]": "257 exclusions",
	} {
		meta, body := logged(t, `ClusterPropagationPolicy {metadata: {name: p}, spec: {excludedResources: `+excluded+`}}`)
		if p := selector.CompilePolicy(meta, body()); p.Active() || !strings.Contains(p.Fault.Error(), want) {
			t.Errorf("%.60s has the fault %v, want %s", excluded, p.Fault, want)
		}
	}
}
