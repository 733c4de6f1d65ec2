package takeover

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/engine/bind"
	"github.com/swell-io/swell/internal/model/object"
)

// A standIn does as much of Karmada's scheduler and binding controller as the story needs. Like the
// latter, it renders a binding once for each generation, from a cache of templates that may be behind.
type standIn struct {
	t   *testing.T
	hub *rig.Hub

	mu       sync.Mutex
	rendered map[types.UID]int64
	cache    map[types.UID]unstructured.Unstructured // Nil unless the watch is delayed.
}

// newStandIn takes the Works that the hub has for rendered.
func newStandIn(t *testing.T, hub *rig.Hub) *standIn {
	t.Helper()
	s := &standIn{t: t, hub: hub, rendered: map[types.UID]int64{}}
	for _, b := range append(hub.List(rig.Bindings, ""), hub.List(rig.ClusterBindings, "")...) {
		s.rendered[b.GetUID()] = b.GetGeneration()
	}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { wait.UntilWithContext(t.Context(), s.pass, 100*time.Millisecond) })
	return s
}

// pass leaves what fails to the next one.
func (s *standIn) pass(ctx context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, kind := range []string{rig.Bindings, rig.ClusterBindings} {
		list, err := s.hub.Resource(kind, "").List(ctx, metav1.ListOptions{})
		if err != nil {
			return
		}
		for _, b := range list.Items {
			if s.rendered[b.GetUID()] != b.GetGeneration() && s.sync(ctx, kind, &b) == nil {
				s.rendered[b.GetUID()] = b.GetGeneration()
			}
		}
	}
}

func (s *standIn) sync(ctx context.Context, kind string, b *unstructured.Unstructured) error {
	raw, err := b.MarshalJSON()
	if err != nil {
		return err
	}
	spec := gjson.GetBytes(raw, "spec")
	if member := spec.Get("placement.clusterAffinity.clusterNames.0").Str; member != spec.Get("clusters.0.name").Str {
		patch := fmt.Appendf(nil, `{"spec": {"clusters": [{"name": %q}]}}`, member)
		_, err := s.hub.Resource(kind, b.GetNamespace()).Patch(ctx, b.GetName(), types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "karmada-scheduler"})
		return err
	}
	key := object.Key{
		Kind:      schema.FromAPIVersionAndKind(spec.Get("resource.apiVersion").Str, spec.Get("resource.kind").Str).GroupKind(),
		Namespace: b.GetNamespace(), Name: spec.Get("resource.name").Str,
	}
	for _, member := range members {
		if b.GetDeletionTimestamp() == nil && strings.Contains(spec.Get("[clusters,requiredBy]").Raw, member) {
			err = s.render(ctx, key, member)
		} else if err = s.hub.Resource(works, "karmada-es-"+member).Delete(ctx, bind.WorkName(key), metav1.DeleteOptions{}); apierrors.IsNotFound(err) {
			err = nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *standIn) render(ctx context.Context, key object.Key, member string) error {
	template, err := s.hub.Resource(key.Kind.String(), key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if cached, ok := s.cache[template.GetUID()]; ok {
		template = &cached
	}
	manifest, err := template.MarshalJSON()
	if generation := template.GetGeneration(); err == nil && generation > 0 {
		manifest, err = sjson.SetBytes(manifest, `metadata.annotations.resourcetemplate\.karmada\.io/generation`, fmt.Sprint(generation))
	}
	if err != nil {
		return err
	}
	work := &unstructured.Unstructured{}
	if err := json.Unmarshal(fmt.Appendf(nil, `{"apiVersion": "work.karmada.io/v1alpha1", "kind": "Work", "metadata": {"name": %q},
		"spec": {"workload": {"manifests": [%s]}}}`, bind.WorkName(key), manifest), work); err != nil {
		return err
	}
	_, err = s.hub.Resource(works, "karmada-es-"+member).Apply(ctx, work.GetName(), work, metav1.ApplyOptions{FieldManager: "stand-in", Force: true})
	return err
}

func (s *standIn) silence() {}

// restore does what a detector that starts does first: it has a binding name its template's resourceVersion.
func (s *standIn) restore() {
	version, err := s.hub.Field(rig.Deployments, "shop/web", "metadata.resourceVersion")
	rig.Must(s.t, err)
	_, err = s.hub.Resource(rig.Bindings, "shop").Patch(s.t.Context(), "web-deployment", types.MergePatchType,
		fmt.Appendf(nil, `{"spec": {"resource": {"resourceVersion": %q}}}`, version), metav1.PatchOptions{FieldManager: "karmada-controller-manager"})
	rig.Must(s.t, err)
}

func (s *standIn) delayTemplates() (catchUp func()) {
	use := func(cache map[types.UID]unstructured.Unstructured) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.cache = cache
	}
	cache := map[types.UID]unstructured.Unstructured{}
	for _, o := range contents(s.hub) {
		cache[o.GetUID()] = o
	}
	use(cache)
	return func() { use(nil) }
}
