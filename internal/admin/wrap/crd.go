package wrap

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// hubCRDOwner is the value of api.ClaimedByLabel on a CRD that only the hub gets. No policy claims an object with
// that label.
const hubCRDOwner = "envelope"

// A definition is a CustomResourceDefinition.
type definition struct{ *unstructured.Unstructured }

func asCRD(o *unstructured.Unstructured) (definition, bool) {
	return definition{o}, kindOf(o) == event.CRDs.GroupKind()
}

func isHubCRD(o *unstructured.Unstructured) bool {
	return kindOf(o) == event.CRDs.GroupKind() && o.GetLabels()[api.ClaimedByLabel] == hubCRDOwner
}

// text returns a field of the spec. The hub reports one that is missing or has another type.
func (d definition) text(path ...string) string {
	value, _, _ := unstructured.NestedString(d.Object, append([]string{"spec"}, path...)...)
	return value
}

func (d definition) defines() object.Kind {
	return object.Kind{Group: d.text("group"), Kind: d.text("names", "kind")}
}

func (d definition) hasWebhook() bool { return d.text("conversion", "strategy") == "Webhook" }

// versions returns the entries of spec.versions themselves, and no copies.
func (d definition) versions() (all []map[string]any) {
	field, _, _ := unstructured.NestedFieldNoCopy(d.Object, "spec", "versions")
	entries, _ := field.([]any)
	for _, entry := range entries {
		if version, ok := entry.(map[string]any); ok {
			all = append(all, version)
		}
	}
	return all
}

// hubVersion returns the storage version or, if that is not served, the first one that is.
func (d definition) hubVersion() (name string) {
	for _, version := range d.versions() {
		if version["served"] == true && (name == "" || version["storage"] == true) {
			name, _ = version["name"].(string)
		}
	}
	return name
}

// forHub returns the CRD that lets the hub store objects of the kind, while members get the original from its envelope.
//
// It has no conversion webhook, and then serves one version only. An API server without the webhook converts by
// changing apiVersion alone, so members would get one version's fields under the name of another.
func (d definition) forHub() *unstructured.Unstructured {
	hub := definition{d.DeepCopy()}
	labels := hub.GetLabels()
	if labels == nil {
		labels = map[string]string{}
	}
	labels[api.ClaimedByLabel] = hubCRDOwner
	hub.SetLabels(labels)
	unstructured.RemoveNestedField(hub.Object, "metadata", "annotations", Annotation)
	if served := d.hubVersion(); d.hasWebhook() && served != "" {
		for _, version := range hub.versions() {
			version["served"], version["storage"] = version["name"] == served, version["name"] == served
		}
	}
	unstructured.RemoveNestedField(hub.Object, "spec", "conversion")
	return hub.Unstructured
}
