// Package wrap puts objects into envelopes, so that a hub stores them without acting on them.
//
// It works on manifests alone and asks no server. Wrapping its own output changes nothing.
package wrap

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// Annotation on an object, "true" or "false", says whether to wrap it, whatever its kind.
const Annotation = "swell.io/wrap"

const admissionGroup, flowControlGroup = "admissionregistration.k8s.io", "flowcontrol.apiserver.k8s.io"

// ActingKinds change the behaviour of any API server that stores them. All are cluster-scoped. So does a CRD with a
// conversion webhook, which is wrapped too.
var ActingKinds = []object.Kind{
	{Group: "apiregistration.k8s.io", Kind: "APIService"},
	{Group: admissionGroup, Kind: "MutatingWebhookConfiguration"},
	{Group: admissionGroup, Kind: "ValidatingWebhookConfiguration"},
	{Group: admissionGroup, Kind: "MutatingAdmissionPolicy"},
	{Group: admissionGroup, Kind: "MutatingAdmissionPolicyBinding"},
	{Group: admissionGroup, Kind: "ValidatingAdmissionPolicy"},
	{Group: admissionGroup, Kind: "ValidatingAdmissionPolicyBinding"},
	{Group: flowControlGroup, Kind: "FlowSchema"},
	{Group: flowControlGroup, Kind: "PriorityLevelConfiguration"},
	{Group: "networking.k8s.io", Kind: "ServiceCIDR"},
	{Group: "networking.k8s.io", Kind: "IPAddress"},
}

// Options change which objects are wrapped.
type Options struct {
	// Kinds are wrapped beside ActingKinds, and those in Except are not.
	Kinds, Except []KindName
	// Scopes says of the built-in kinds whether they are namespaced.
	Scopes map[object.Kind]bool
}

type wrapper struct {
	Options
	// hubVersions has the one version that the hub will serve, of each kind whose CRD has a conversion webhook.
	hubVersions map[object.Kind]string
}

// All returns the objects in their order, with an envelope in place of each that is to be wrapped. The envelope of a
// CRD with a conversion webhook is followed by a CRD that only the hub gets.
func All(objects []*unstructured.Unstructured, o Options) ([]*unstructured.Unstructured, error) {
	w := wrapper{Options: o, hubVersions: map[object.Kind]string{}}
	w.Scopes = map[object.Kind]bool{}
	maps.Copy(w.Scopes, o.Scopes)
	for _, kind := range append([]object.Kind{event.CRDs.GroupKind()}, ActingKinds...) {
		w.Scopes[kind] = false
	}
	for _, one := range objects {
		w.learn(one)
	}
	var result []*unstructured.Unstructured
	for _, one := range objects {
		replacements, err := w.replace(one)
		if err != nil {
			return nil, fmt.Errorf("cannot wrap %s %q: %w", one.GetKind(), one.GetName(), err)
		}
		result = append(result, replacements...)
	}
	return result, nil
}

func kindOf(o *unstructured.Unstructured) object.Kind { return o.GroupVersionKind().GroupKind() }

// learn notes what a CRD says of its kind.
func (w *wrapper) learn(o *unstructured.Unstructured) {
	crd, ok := asCRD(o)
	if !ok {
		return
	}
	w.Scopes[crd.defines()] = crd.text("scope") == "Namespaced"
	if wanted, _ := w.wants(o); wanted && crd.hasWebhook() { // replace reports the error.
		w.hubVersions[crd.defines()] = crd.hubVersion()
	}
}

func (w *wrapper) wants(o *unstructured.Unstructured) (bool, error) {
	kind := kindOf(o)
	if value, given, _ := unstructured.NestedFieldNoCopy(o.Object, "metadata", "annotations", Annotation); given {
		text, _ := value.(string)
		wanted, err := strconv.ParseBool(text)
		if err != nil {
			return false, fmt.Errorf(`its annotation %s must be "true" or "false", in quotes`, Annotation)
		}
		return wanted && !api.IsEnvelope(kind), nil
	}
	names := func(n KindName) bool { return n.Matches(kind) }
	switch {
	case api.IsEnvelope(kind), isHubCRD(o), slices.ContainsFunc(w.Except, names):
		return false, nil
	case slices.Contains(ActingKinds, kind), slices.ContainsFunc(w.Kinds, names):
		return true, nil
	}
	if version, limited := w.hubVersions[kind]; limited {
		return o.GroupVersionKind().Version != version, nil
	}
	crd, ok := asCRD(o)
	return ok && crd.hasWebhook(), nil
}

func (w *wrapper) replace(o *unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	wanted, err := w.wants(o)
	if !wanted {
		return []*unstructured.Unstructured{o}, err
	}
	if kindOf(o) == object.Secret {
		return nil, errors.New("an envelope's content is logged, so a Secret is propagated as it is")
	}
	namespaced, err := w.isNamespaced(o)
	if err != nil {
		return nil, err
	}
	wrapped, err := envelope(o, namespaced)
	if err != nil {
		return nil, err
	}
	if crd, ok := asCRD(o); ok {
		return []*unstructured.Unstructured{wrapped, crd.forHub()}, nil
	}
	return []*unstructured.Unstructured{wrapped}, nil
}

func (w *wrapper) isNamespaced(o *unstructured.Unstructured) (bool, error) {
	kind := kindOf(o)
	if namespaced, known := w.Scopes[kind]; known {
		return namespaced, nil
	}
	for _, name := range w.Kinds {
		if name.Matches(kind) && name.Scope != "" {
			return name.Scope == namespacedScope, nil
		}
	}
	if o.GetNamespace() != "" {
		return true, nil
	}
	return false, fmt.Errorf("it names no namespace, and nothing tells whether its kind has one: "+
		"give --kind %v=Namespaced or --kind %[1]v=Cluster", kind)
}
