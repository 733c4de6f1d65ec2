package install

import (
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

func parse(t *testing.T, text string) (o fields) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &o); err != nil {
		t.Fatal(err)
	}
	return o
}

func expectRefusal(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("error = %v, want %q", err, want)
	}
}

func testEnvelopeSchema(t *testing.T, client dynamic.Interface, kind object.Kind) {
	t.Helper()
	gvk, namespace, withNamespace := kind.WithVersion(api.EnvelopeVersion), "default", ""
	if kind == api.ClusterEnvelope {
		namespace, withNamespace = "", "put one with a namespace in an Envelope"
	}
	resource, _ := meta.UnsafeGuessKindToResource(gvk)
	hub := client.Resource(resource).Namespace(namespace)
	create := func(wrapped string) (*unstructured.Unstructured, error) {
		o := &unstructured.Unstructured{Object: fields{"spec": fields{"object": parse(t, wrapped)}}}
		o.SetGroupVersionKind(gvk)
		o.SetGenerateName("envelope-")
		return hub.Create(t.Context(), o, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict})
	}
	for wrapped, refused := range map[string]string{
		`{apiVersion: v1, kind: Secret, metadata: {name: a}}`:                        "a Secret cannot be wrapped",
		`{apiVersion: core/v1, kind: secret, metadata: {name: a}}`:                   "a Secret cannot be wrapped",
		`{apiVersion: vault.example.com/v1, kind: Secret, metadata: {name: a}}`:      "",
		`{apiVersion: v1, kind: List, metadata: {name: a}, items: [{kind: Secret}]}`: "no list",
		`{apiVersion: swell.io/v1alpha1, kind: Envelope, metadata: {name: a}}`:       "another envelope",
		`{apiVersion: v1, kind: Service, metadata: {generateName: a}}`:               "metadata.name: Required",
		`{kind: Service, metadata: {name: a}}`:                                       "apiVersion: Required",
		`{apiVersion: v1, kind: Service, metadata: {name: a, namespace: default}}`:   withNamespace,
	} {
		_, err := create(wrapped)
		expectRefusal(t, err, refused)
	}

	const widget = `{apiVersion: example.com/v1, kind: Widget, metadata: {name: "a:b", labels: {c: d}}, spec: {e: [f]}}`
	o, err := create(widget)
	if err != nil {
		t.Fatal(err)
	}
	o.Object["status"] = fields{"any": "thing"}
	if o, err = hub.UpdateStatus(t.Context(), o, metav1.UpdateOptions{}); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(o.Object["spec"], fields{"object": parse(t, widget)}) || len(o.Object["status"].(fields)) != 1 {
		t.Errorf("the hub stored %v", o.Object)
	}
	for edit, refused := range map[[2]string]string{
		{"/v1", "/v2"}: "", {"[f]", "[g]"}: "",
		{"example.com/", ""}: "cannot be changed", {"Widget", "Gadget"}: "cannot be changed", {"a:b", "c"}: "cannot be changed",
	} {
		o.Object["spec"] = fields{"object": parse(t, strings.Replace(widget, edit[0], edit[1], 1))}
		_, err := hub.Update(t.Context(), o, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
		expectRefusal(t, err, refused)
	}
}
