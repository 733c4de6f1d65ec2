package install

import (
	"fmt"
	"os"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/testing/testhub"
)

type fields = map[string]any

type specCase struct {
	Spec    fields `json:"spec"`
	Refused string `json:"refused"`
}

func services() []any { return []any{fields{"apiVersion": "v1", "kind": "Service"}} }

// policy returns a policy of any kind, and the client for it.
func policy(client dynamic.Interface, kind string, spec fields) (*unstructured.Unstructured, dynamic.ResourceInterface) {
	o := &unstructured.Unstructured{Object: fields{
		"apiVersion": "policy.karmada.io/v1alpha1", "kind": kind, "metadata": fields{"generateName": "policy-"}, "spec": spec,
	}}
	if !strings.HasPrefix(kind, "Cluster") {
		o.SetNamespace("default")
	}
	resource, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
	return o, client.Resource(resource).Namespace(o.GetNamespace())
}

func (c specCase) try(t *testing.T, client dynamic.Interface, kind string) {
	t.Helper()
	o, hub := policy(client, kind, c.Spec)
	switch _, err := hub.Create(t.Context(), o, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict}); {
	case c.Refused == "" && err != nil:
		t.Errorf("a valid %s was refused: %v", kind, err)
	case c.Refused != "" && (!apierrors.IsInvalid(err) || !strings.Contains(err.Error(), c.Refused)):
		t.Errorf("%s: error = %v, want one with %q", kind, err, c.Refused)
	}
}

func TestPolicySchemas(t *testing.T) {
	t.Parallel()
	hub := testhub.Start(t)
	expectActions(t, hub, Created, nil)
	client := dynamic.NewForConfigOrDie(hub.Config)

	var table struct {
		Propagation map[string]specCase `json:"propagation"`
		Override    map[string]specCase `json:"override"`
	}
	text, err := os.ReadFile("testdata/policies.yaml")
	if err == nil {
		err = yaml.UnmarshalStrict(text, &table)
	}
	if err != nil {
		t.Fatal(err)
	}
	table.Propagation["the most selectors fit the budget for CEL"] = specCase{Spec: fields{"resourceSelectors": manySelectors(5000)}}
	table.Propagation["too many selectors"] = specCase{Spec: fields{"resourceSelectors": manySelectors(5001)}, Refused: "at most 5000"}

	for name, c := range table.Propagation {
		if c.Spec["resourceSelectors"] == nil {
			c.Spec["resourceSelectors"] = services()
		}
		t.Run("propagation/"+name, func(t *testing.T) {
			for _, scope := range api.Scopes {
				c.try(t, client, scope.Policy.Kind)
			}
		})
	}
	for name, c := range table.Override {
		t.Run("override/"+name, func(t *testing.T) {
			for _, scope := range api.Scopes {
				c.try(t, client, scope.Override.Kind)
			}
		})
	}
	t.Run("Envelope", func(t *testing.T) { testEnvelopeSchema(t, client, api.Envelope) })
	t.Run("ClusterEnvelope", func(t *testing.T) { testEnvelopeSchema(t, client, api.ClusterEnvelope) })
	t.Run("the scheduler has a default and never changes", func(t *testing.T) {
		o, hub := policy(client, api.PropagationPolicy.Kind, fields{"resourceSelectors": services()})
		o, err := hub.Create(t.Context(), o, metav1.CreateOptions{})
		if err != nil {
			t.Fatal(err)
		}
		patch := func(text string) error {
			_, err := hub.Patch(t.Context(), o.GetName(), types.MergePatchType, []byte(text), metav1.PatchOptions{})
			return err
		}
		if err := patch(`{"spec": {"priority": 1, "schedulerName": "default-scheduler"}}`); err != nil {
			t.Error(err)
		}
		if err := patch(`{"spec": {"schedulerName": "other"}}`); err == nil || !strings.Contains(err.Error(), "cannot be changed") {
			t.Errorf("error = %v", err)
		}
	})
}

func manySelectors(n int) []any {
	selectors := make([]any, n)
	for i := range selectors {
		selectors[i] = fields{"apiVersion": "v1", "kind": "Service", "labelSelector": fields{"matchLabels": fields{"app": fmt.Sprint("app-", i)}}}
	}
	return selectors
}
