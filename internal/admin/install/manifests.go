package install

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/swell-io/swell/internal/model/api"
)

// A manifest is one of the objects in this package's YAML files, with the client of its resource.
type manifest struct {
	*unstructured.Unstructured
	hub dynamic.ResourceInterface
}

func manifests(config *rest.Config, files ...string) (all []manifest, err error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // Requests go one at a time, so the default limit would only add pauses.
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	for text := range strings.SplitSeq(strings.Join(files, "\n---\n"), "\n---\n") {
		o := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(text), o); err != nil {
			return nil, err
		}
		resource, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
		all = append(all, manifest{o, client.Resource(resource).Namespace(o.GetNamespace())})
	}
	return all, nil
}

// title names the object as kubectl does.
func (m manifest) title() string { return strings.ToLower(m.GetKind()) + "/" + m.GetName() }

// get returns nil if the hub has no such object, or does not show it. A write then meets the same error.
func (m manifest) get(ctx context.Context) *unstructured.Unstructured {
	o, _ := m.hub.Get(ctx, m.GetName(), metav1.GetOptions{})
	return o
}

// apply writes the object over before, which is what get returned.
func (m manifest) apply(ctx context.Context, before *unstructured.Unstructured) (Action, error) {
	options := metav1.ApplyOptions{FieldManager: api.FieldManager, Force: true}
	after, err := m.hub.Apply(ctx, m.GetName(), m.Unstructured, options)
	switch {
	case err != nil:
		return "", err
	case before == nil:
		return Created, nil
	case before.GetResourceVersion() == after.GetResourceVersion():
		return Unchanged, nil
	case before.GetGeneration() > 0 && before.GetGeneration() == after.GetGeneration():
		return Unchanged, nil // Only its status has changed meanwhile.
	}
	return Upgraded, nil
}
