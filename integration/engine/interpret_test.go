package engine

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/swell-io/swell/integration/rig"
)

// custom defines a kind, and makes an object of it with spec.size 3 and a policy for it in the default namespace.
func custom(hub *rig.Hub, group, version, kind string) {
	name := strings.ToLower(kind)
	hub.Create(
		fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[4]ss.%[1]s}, spec: {
			group: %[1]s, scope: Namespaced, names: {kind: %[3]s, plural: %[4]ss},
			versions: [{name: %[2]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
			group, version, kind, name),
		fmt.Sprintf(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: default, name: %s},
			spec: {resourceSelectors: [{apiVersion: %s/%s, kind: %s}]}}`, name, group, version, kind),
		fmt.Sprintf(`{apiVersion: %s/%s, kind: %s, metadata: {namespace: default, name: one}, spec: {size: 3}}`, group, version, kind),
	)
}

func awaitWarning(t *testing.T, hub *rig.Hub, reason, text string) {
	t.Helper()
	rig.Eventually(t, func() error {
		events := hub.List("Event", "default")
		if slices.ContainsFunc(events, func(e unstructured.Unstructured) bool {
			return e.Object["type"] == "Warning" && e.Object["reason"] == reason && strings.Contains(fmt.Sprint(e.Object["message"]), text)
		}) {
			return nil
		}
		return fmt.Errorf("no Warning %s says %q among %v", reason, text, events)
	})
}

func TestInterpreters(t *testing.T) {
	t.Parallel()
	hub := rig.StartHub(t)

	t.Run("a webhook's answer is logged, and its failure withdraws nothing", func(t *testing.T) {
		var down atomic.Bool
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if down.Load() {
				http.Error(w, "out of order", http.StatusInternalServerError)
				return
			}
			request := gjson.GetBytes(body, "request")
			_ = json.NewEncoder(w).Encode(json.RawMessage(fmt.Sprintf(`{"apiVersion": "config.karmada.io/v1alpha1", "kind": "ResourceInterpreterContext",
				"response": {"uid": %q, "successful": true, "replicas": %d}}`, request.Get("uid").Str, request.Get("object.spec.size").Int())))
		}))
		defer server.Close()
		authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
		hub.Create(fmt.Sprintf(`{apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterWebhookConfiguration, metadata: {name: widgets}, webhooks: [{
			name: widgets.example.com, clientConfig: {url: %q, caBundle: %q}, interpreterContextVersions: [v1alpha1],
			rules: [{operations: [InterpretReplica], apiGroups: [example.com], apiVersions: ["*"], kinds: [Widget]}]}]}`,
			server.URL, base64.StdEncoding.EncodeToString(authority)))
		e := up(t, hub.Front())
		custom(hub, "example.com", "v1", "Widget")
		hub.Await(rig.Bindings, "default/one-widget", "spec.replicas", "3")

		down.Store(true)
		hub.Patch("Widget.example.com", "default/one", `spec: {size: 5}`)
		awaitWarning(t, hub, "GetReplicasFailed", "widgets.example.com")
		hub.Await(rig.Bindings, "default/one-widget", "spec.replicas", "3")
		down.Store(false)
		hub.Await(rig.Bindings, "default/one-widget", "spec.replicas", "5")

		server.Close()
		rig.Swell(t, "replay", "--verify", "--data-dir", e.dir)

		hub.Delete("CustomResourceDefinition.apiextensions.k8s.io", "widgets.example.com")
		hub.AwaitCount(rig.Bindings, "default", 0)
		if strings.Contains(e.Output(), "cannot be read") {
			t.Errorf("a removed CRD was not quiet:\n%s", e.Output())
		}
	})

	t.Run("a third-party kind fails until its rule is loaded", func(t *testing.T) {
		custom(hub, "apps.kruise.io", "v1alpha1", "CloneSet")
		e := up(t, hub.Front())
		awaitWarning(t, hub, "GetReplicasFailed", "--interpreter-rules")
		rig.Must(t, rig.Want("bindings", len(hub.List(rig.Bindings, "default")), 0))

		rules := t.TempDir()
		rig.Must(t, os.WriteFile(filepath.Join(rules, "rule.yaml"), []byte(`
apiVersion: config.karmada.io/v1alpha1
kind: ResourceInterpreterCustomization
metadata: {name: clonesets}
spec:
  target: {apiVersion: apps.kruise.io/v1alpha1, kind: CloneSet}
  customizations:
    replicaResource: {luaScript: "function GetReplicas(o) return o.spec.size, nil end"}
`), 0o600))
		e.Stop()
		e.start(t, "--interpreter-rules", rules)
		hub.Await(rig.Bindings, "default/one-cloneset", "spec.replicas", "3")
	})
}
