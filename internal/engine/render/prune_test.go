package render_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/engine/render"
	"github.com/swell-io/swell/internal/testing/testhub"
)

func TestOnlyPortableMetadataTravels(t *testing.T) {
	doc, err := render.Object(toJSON(t, `{apiVersion: v1, kind: ConfigMap, status: {a: 1}, data: {a: b}, metadata: {
		namespace: shop, name: a, generateName: a, uid: u, resourceVersion: "1", generation: 2, creationTimestamp: "2026-01-01T00:00:00Z",
		finalizers: [a.io/b], ownerReferences: [{name: o}], managedFields: [{manager: m}],
		labels: {app: a, propagationpolicy.karmada.io/permanent-id: p, resourcetemplate.karmada.io/retain-replicas: "true"},
		annotations: {propagationpolicy.karmada.io/name: p, swell.io/digest: d, kubectl.kubernetes.io/last-applied-configuration: "{}"}}}`), nil, nil)
	wantField(t, doc, err, "@this", `{apiVersion: v1, kind: ConfigMap, data: {a: b}, metadata: {namespace: shop, name: a, labels: {app: a, resourcetemplate.karmada.io/retain-replicas: "true"}}}`)
	for _, broken := range []string{``, `[]`, `{"kind":"A"}`} {
		_, err := render.Object([]byte(broken), nil, nil)
		wantError(t, err, "not a Kubernetes object")
	}
}

// One API server plays both parts: a copy is applied under another name, beside its template, so that
// whatever the server allots or generates for one object would be refused in the other.
func TestAnAPIServerTakesTheCopies(t *testing.T) {
	hub := rig.Wrap(t, testhub.Start(t))
	const (
		pods     = `template: {metadata: {labels: {app: a}}, spec: {restartPolicy: %s, containers: [{name: a, image: a}]}}`
		selector = `selector: {matchLabels: {app: a}}, `
		storage  = `accessModes: [ReadWriteOnce], `
	)
	always, never := fmt.Sprintf(pods, "Always"), fmt.Sprintf(pods, "Never")
	for i, c := range []struct{ kind, metadata, content, path, want string }{
		{"v1 Service", "", `spec: {ports: [{port: 80}]}`, "[spec.clusterIP,spec.clusterIPs]", "[]"},
		{"v1 Service", "", `spec: {clusterIP: None}`, "spec.clusterIP", "None"},
		{"batch/v1 Job", "", `spec: {ttlSecondsAfterFinished: 1, ` + never + `}`, "[spec.selector,spec.ttlSecondsAfterFinished,spec.template.metadata.labels,metadata.labels]", "[{app: a}, {app: a}]"},
		{"batch/v1 Job", "", `spec: {manualSelector: true, ` + selector + never + `}`, "spec.selector", "{matchLabels: {app: a}}"},
		{"apps/v1 Deployment", `annotations: {deployment.kubernetes.io/revision: "3", own: a}`, `spec: {` + selector + always + `}`, "metadata.annotations", "{own: a}"},
		{"apps/v1 DaemonSet", "", `spec: {` + selector + always + `}`, "metadata.annotations", "null"},
		{"apps/v1 StatefulSet", "", `spec: {volumeClaimTemplates: [{metadata: {name: a}, spec: {` + storage + `resources: {requests: {storage: 1Gi}}}}], ` + selector + always + `}`, "spec.replicas", "1"},
		{"v1 Pod", "", `spec: {containers: [{name: a, image: a}]}`, "[spec.priority,spec.preemptionPolicy]", "[]"},
		{
			"v1 PersistentVolumeClaim", `annotations: {pv.kubernetes.io/bound-by-controller: "yes", pv.kubernetes.io/bind-completed: "yes", volume.kubernetes.io/selected-node: a}`,
			`spec: {volumeName: v, ` + storage + `resources: {requests: {storage: 1Gi}}}`, "[spec.volumeName,metadata.annotations]", "[]",
		},
		{"v1 PersistentVolumeClaim", "", `spec: {volumeName: v, ` + storage + `resources: {requests: {storage: 1Gi}}}`, "spec.volumeName", "v"},
		{
			"v1 PersistentVolume", "", `spec: {claimRef: {namespace: a, name: b, uid: u, resourceVersion: "1"}, ` + storage + `capacity: {storage: 1Gi}, hostPath: {path: /a}}`,
			"spec.claimRef", "{namespace: a, name: b}",
		},
		{"v1 ServiceAccount", "", `secrets: [{name: NAME-token-a}, {name: NAME-token-b}, {name: own}]`, "secrets", "[{name: own}]"},
		{
			"v1 Secret", `annotations: {kubernetes.io/service-account.name: a, kubernetes.io/service-account.uid: u}`, `type: kubernetes.io/service-account-token, data: {token: YQ==}`,
			"[data,metadata.annotations]", "[{kubernetes.io/service-account.name: a}]",
		},
		{"v1 Secret", "", `stringData: {key: a}`, "data", "{key: YQ==}"},
		{"v1 Namespace", "", "", "spec", "null"},
		{
			"rbac.authorization.k8s.io/v1 ClusterRole", "", `aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]`,
			"rules", "null",
		},
	} {
		t.Run(c.kind, func(t *testing.T) {
			apiVersion, kind, _ := strings.Cut(c.kind, " ")
			name, namespace, hub := fmt.Sprint("template-", i), "default", hub.For(t)
			if kind == "PersistentVolume" || kind == "Namespace" || kind == "ClusterRole" {
				namespace = ""
			}
			manifest := fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {namespace: %q, name: NAME, %s}, %s}`, apiVersion, kind, namespace, c.metadata, c.content)
			manifest = strings.ReplaceAll(manifest, "NAME", name)
			hub.Create(manifest)
			meta, _ := logged(t, toJSON(t, manifest))
			stored, err := hub.Field(meta.Key().Kind.String(), namespace+"/"+name, "@this")
			rig.Must(t, err)

			doc, err := render.Object([]byte(stored), nil, nil)
			wantField(t, doc, err, c.path, c.want)
			_, body := logged(t, []byte(stored))
			if fromLog, err := render.Object(body, nil, nil); kind != "Secret" && !bytes.Equal(fromLog, doc) {
				t.Errorf("the log gives %s (%v), and the hub %s", fromLog, err, doc)
			}
			if bytes.Contains(doc, []byte(gjson.Get(stored, "metadata.uid").Str)) {
				t.Errorf("the template's UID is in %s", doc)
			}

			doc, err = sjson.SetBytes(doc, "metadata.name", name+"-copy")
			rig.Must(t, err)
			for range 2 { // An update meets the checks of immutable fields.
				_, err := hub.Resource(meta.Key().Kind.String(), namespace).Patch(t.Context(), name+"-copy", types.ApplyPatchType, doc, metav1.PatchOptions{FieldManager: "swell", FieldValidation: "Strict"})
				rig.Must(t, err)
			}
		})
	}
}
