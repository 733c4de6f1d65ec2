package wrap

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

const (
	webhook = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: admit, uid: "1",
		labels: {app: web}, annotations: {helm.sh/hook: pre-install, note: kept}}, status: {}}`
	converted = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: levers.example.com}, spec: {
		group: example.com, scope: Namespaced, names: {kind: Lever}, conversion: {strategy: Webhook},
		versions: [{name: v1, served: true, storage: false}, {name: v2, served: true, storage: true}]}}`
)

func lever(version, annotations string) string {
	return `{apiVersion: example.com/` + version + `, kind: Lever, metadata: {name: one, annotations: {` + annotations + `}}}`
}

func TestAll(t *testing.T) {
	for name, c := range map[string]struct {
		manifests     []string
		kinds, except []string
		// field is a gjson path in the list of results, and want its value or a part of the error.
		field, want string
	}{
		"an envelope has the labels, and the annotations that tools read at the hub": {
			manifests: []string{webhook}, field: "0.[kind,metadata]",
			want: `["ClusterEnvelope",{"annotations":{"helm.sh/hook":"pre-install"},"labels":{"app":"web"},"name":"validatingwebhookconfiguration-admit"}]`,
		},
		"the object loses only what a server sets": {
			manifests: []string{webhook}, field: "0.spec.object.[metadata,status]",
			want: `[{"annotations":{"helm.sh/hook":"pre-install","note":"kept"},"labels":{"app":"web"},"name":"admit"}]`,
		},
		"the hub gets a CRD without its webhook, in one version": {
			manifests: []string{converted}, field: "[0.spec.object.spec.conversion,1.spec.conversion,1.spec.versions.#.served]",
			want: `[{"strategy":"Webhook"},[false,true]]`,
		},
		"objects of its other versions are wrapped, wherever the CRD stands": {
			manifests: []string{lever("v1", ""), lever("v2", ""), converted}, field: "#.kind",
			want: `["Envelope","Lever","ClusterEnvelope","CustomResourceDefinition"]`,
		},
		"an exception": {
			manifests: []string{webhook}, except: []string{"validatingwebhookconfiguration"}, field: "0.metadata.uid", want: `"1"`,
		},
		"the annotation beats the flag": {
			manifests: []string{lever("v1", `swell.io/wrap: "false"`)}, kinds: []string{"Lever"}, field: "0.kind", want: `"Lever"`,
		},
		"a name that no envelope can have": {
			manifests: []string{`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: "system:reader", namespace: shop}}`},
			kinds:     []string{"Role"}, field: "0.metadata", want: `{"name":"role-system-reader-7dbcb6b8","namespace":"shop"}`,
		},
		"a given scope":     {manifests: []string{lever("v1", "")}, kinds: []string{"Lever=Cluster"}, field: "0.kind", want: `"ClusterEnvelope"`},
		"an unknown scope":  {manifests: []string{lever("v1", "")}, kinds: []string{"Lever"}, want: "--kind Lever.example.com=Namespaced"},
		"a bare true":       {manifests: []string{lever("v1", "swell.io/wrap: true")}, want: "in quotes"},
		"a Secret":          {manifests: []string{`{apiVersion: v1, kind: Secret, metadata: {name: s}}`}, kinds: []string{"Secret"}, want: "is logged"},
		"a number as label": {manifests: []string{strings.Replace(webhook, "app: web", "app: 1", 1)}, want: "must be text"},
	} {
		t.Run(name, func(t *testing.T) {
			var o Options
			o.Kinds, _ = ParseKindNames(c.kinds)
			o.Except, _ = ParseKindNames(c.except)
			var objects []*unstructured.Unstructured
			for _, manifest := range c.manifests {
				one := &unstructured.Unstructured{}
				if err := yaml.Unmarshal([]byte(manifest), one); err != nil {
					t.Fatal(err)
				}
				objects = append(objects, one)
			}
			once, err := All(objects, o)
			if err != nil || c.field == "" {
				if err == nil || c.field != "" || !strings.Contains(err.Error(), c.want) {
					t.Fatalf("got the error %v, want %s", err, c.want)
				}
				return
			}
			if got := gjson.Get(encode(t, once), c.field).Raw; got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
			if twice, err := All(once, o); err != nil || encode(t, twice) != encode(t, once) {
				t.Errorf("wrapping the result gives %s, %v", encode(t, twice), err)
			}
		})
	}
}

func encode(t *testing.T, objects []*unstructured.Unstructured) string {
	t.Helper()
	text, err := json.Marshal(objects)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
