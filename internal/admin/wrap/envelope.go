package wrap

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// toolPrefixes start the annotations that Helm, Argo CD and Flux read at the hub: hooks, waves and pruning.
var toolPrefixes = []string{
	"helm.sh/", "argocd.argoproj.io/", "kustomize.toolkit.fluxcd.io/", "helm.toolkit.fluxcd.io/", postRenderPrefix,
}

// postRenderPrefix starts the annotation by which Helm 4 finds an object's file again. Helm removes it only from the
// outer object.
const postRenderPrefix = "postrenderer.helm.sh/"

// serverFields are the metadata that `kubectl get` shows and that a manifest does not have.
var serverFields = []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"}

// envelope returns the envelope of an object. It has the object's labels, so that the same policy selects it.
func envelope(o *unstructured.Unstructured, namespaced bool) (*unstructured.Unstructured, error) {
	if o.GetName() == "" {
		return nil, errors.New("it needs metadata.name")
	}
	labels, err := textMap(o, "labels")
	if err != nil {
		return nil, err
	}
	annotations, err := textMap(o, "annotations")
	if err != nil {
		return nil, err
	}
	delete(annotations, Annotation)

	inner := o.DeepCopy()
	delete(inner.Object, "status")
	// The namespace is the envelope's alone, so that `helm -n` and Kustomize can still set it.
	for _, field := range append([]string{"namespace"}, serverFields...) {
		unstructured.RemoveNestedField(inner.Object, "metadata", field)
	}
	inner.SetAnnotations(keep(annotations, func(key string) bool { return !strings.HasPrefix(key, postRenderPrefix) }))

	outer := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"object": inner.Object}}}
	outer.SetGroupVersionKind(api.ClusterEnvelope.WithVersion(api.EnvelopeVersion))
	if namespaced {
		outer.SetKind(api.Envelope.Kind)
		outer.SetNamespace(o.GetNamespace())
	}
	outer.SetName(envelopeName(kindOf(o), o.GetName()))
	outer.SetLabels(labels)
	outer.SetAnnotations(keep(annotations, isReadAtHub))
	return outer, nil
}

func isReadAtHub(key string) bool {
	return object.IsMark(key) || slices.ContainsFunc(toolPrefixes, func(p string) bool { return strings.HasPrefix(key, p) })
}

// textMap returns an object's labels or annotations. Unstructured's own methods drop them all if one is not text.
func textMap(o *unstructured.Unstructured, field string) (map[string]string, error) {
	entries, _, err := unstructured.NestedNullCoercingStringMap(o.Object, "metadata", field)
	if err != nil {
		return nil, fmt.Errorf("each of its %s must be text, so put numbers, true and false in quotes: %w", field, err)
	}
	return entries, nil
}

// keep returns the entries with a wanted key; nil if there are none.
func keep(all map[string]string, wanted func(key string) bool) map[string]string {
	kept := maps.Clone(all)
	maps.DeleteFunc(kept, func(key, _ string) bool { return !wanted(key) })
	if len(kept) == 0 {
		return nil
	}
	return kept
}

// maxName leaves room for a hash, and for the kind that a binding's name ends with.
const maxName = 200

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// envelopeName returns KIND-NAME. A hash follows if that is no valid name, as for "system:reader", or if another
// group may have a kind of that name. The names must never change: Helm would delete the old envelope, and its copies.
func envelopeName(kind object.Kind, name string) string {
	plain := strings.ToLower(kind.Kind) + "-" + name
	builtIn := !strings.Contains(kind.Group, ".") || strings.HasSuffix(kind.Group, ".k8s.io")
	if builtIn && len(plain) <= maxName && len(validation.IsDNS1123Subdomain(plain)) == 0 {
		return plain
	}
	safe := notInName.ReplaceAllString(strings.ToLower(plain), "-")
	sum := sha256.Sum256([]byte(kind.String() + "/" + name))
	return fmt.Sprintf("%s-%x", strings.Trim(safe[:min(len(safe), maxName)], "-"), sum[:4])
}
