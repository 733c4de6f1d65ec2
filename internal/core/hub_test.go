package core_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/tidwall/sjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/object"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var (
	deployment  = object.Kind{Group: "apps", Kind: "Deployment"}
	configMap   = object.Kind{Kind: "ConfigMap"}
	clusterRole = object.Kind{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}
	widget      = object.Kind{Group: "example.com", Kind: "Widget"}
	otherWidget = object.Kind{Group: "other.io", Kind: "Widget"}
)

// newCatalog lists the kinds in the order in which the bridge does: what decisions read comes first.
func newCatalog(settings *event.Settings) *event.Catalog {
	c := &event.Catalog{Hub: "hub", Settings: settings}
	add := func(version string, namespaced bool, kinds ...object.Kind) {
		for _, k := range kinds {
			karmada := strings.HasSuffix(k.Group, "karmada.io")
			c.Resources = append(c.Resources, &event.Resource{
				Ref:      &object.Ref{Group: k.Group, Version: version, Kind: k.Kind, Resource: strings.ToLower(k.Kind) + "s"},
				Versions: []string{version}, Namespaced: namespaced, Skipped: karmada, Own: karmada,
			})
		}
	}
	add("v1alpha1", true, api.PropagationPolicy, api.OverridePolicy)
	add("v1alpha1", false, api.ClusterPropagationPolicy, api.ClusterOverridePolicy, api.Customization, api.WebhookConfiguration)
	add("v1alpha2", true, api.ResourceBinding)
	add("v1alpha2", false, api.ClusterResourceBinding)
	add("v1", false, api.PriorityClass, clusterRole)
	add("v1", true, deployment, configMap, object.Secret, widget, otherWidget, object.Kind{Group: "apps.kruise.io", Kind: "CloneSet"})
	return c
}

// A state is one version of an object. It is never changed.
type state struct {
	doc     *unstructured.Unstructured
	meta    *object.Meta
	body    []byte
	deleted bool
}

// A hub does what an API server does for Swell: versions, generations, finalizers and watches.
// It has no garbage collector, and each write takes a second.
type hub struct {
	catalog *event.Catalog
	objects map[object.Key]*state
	version int
	// unseen holds what the watches have yet to tell.
	unseen []*state
}

func (h *hub) resource(kind object.Kind) *event.Resource {
	return h.catalog.GetResources()[slices.IndexFunc(h.catalog.GetResources(), func(r *event.Resource) bool { return r.Kind() == kind })]
}

func (h *hub) keys(kinds ...object.Kind) []object.Key {
	return slices.DeleteFunc(slices.SortedFunc(maps.Keys(h.objects), object.Key.Compare), func(k object.Key) bool {
		return kinds != nil && !slices.Contains(kinds, k.Kind)
	})
}

func (h *hub) picture() (all []*unstructured.Unstructured) {
	for _, key := range h.keys() {
		all = append(all, h.objects[key].doc)
	}
	return all
}

func (h *hub) meta(key object.Key) *object.Meta {
	if s := h.objects[key]; s != nil {
		return s.meta
	}
	return nil
}

func (h *hub) now() metav1.Time { return metav1.NewTime(time.Unix(1e9+int64(h.version), 0)) }

// patch merges JSON into an object, which it creates if need be.
func (h *hub) patch(key object.Key, patch []byte) {
	old := &unstructured.Unstructured{}
	if s := h.objects[key]; s != nil {
		old = s.doc
	} else {
		old.SetGroupVersionKind(h.resource(key.Kind).GetRef().GVK())
		old.SetNamespace(key.Namespace)
		old.SetName(key.Name)
		old.SetUID(types.UID(fmt.Sprint("uid-", h.version+1)))
		old.SetCreationTimestamp(h.now())
	}
	doc := &unstructured.Unstructured{}
	if err := doc.UnmarshalJSON(must(jsonpatch.MergePatch(must(old.MarshalJSON()), patch))); err != nil {
		panic(err)
	}
	if !reflect.DeepEqual(old.Object["spec"], doc.Object["spec"]) {
		doc.SetGeneration(old.GetGeneration() + 1)
	}
	h.store(key, doc, doc.GetDeletionTimestamp() != nil && len(doc.GetFinalizers()) == 0)
}

func (h *hub) delete(key object.Key) {
	if s := h.objects[key]; s != nil && !s.meta.GetDeleting() {
		doc := s.doc.DeepCopy()
		doc.SetDeletionTimestamp(new(h.now()))
		h.store(key, doc, len(doc.GetFinalizers()) == 0)
	}
}

func (h *hub) store(key object.Key, doc *unstructured.Unstructured, deleted bool) {
	h.version++
	doc.SetResourceVersion(strconv.Itoa(h.version))
	meta, body, err := object.Read(h.resource(key.Kind).GetRef(), must(doc.MarshalJSON()), []byte("key"))
	s := &state{doc, must(meta, err), body, deleted}
	if deleted || meta.GetFingerprint() != h.meta(key).GetFingerprint() {
		h.unseen = append(h.unseen, s)
	}
	if h.objects[key] = s; deleted {
		delete(h.objects, key)
	}
}

// schedule gives each placed binding the clusters that its placement names, and reports whether any changed.
func (h *hub) schedule() bool {
	before := h.version
	for _, key := range h.keys(api.ResourceBinding, api.ClusterResourceBinding) {
		s := h.objects[key]
		names, _, _ := unstructured.NestedStringSlice(s.doc.Object, "spec", "placement", "clusterAffinity", "clusterNames")
		if len(names) == 0 {
			continue
		}
		if clusters := fmt.Appendf(nil, `"clusters":[{"name":%q}]`, names[0]); !bytes.Contains(s.body, slices.Concat([]byte(`"spec":{`), clusters)) {
			h.patch(key, fmt.Appendf(nil, `{"spec":{%s}}`, clusters))
		}
	}
	return h.version != before
}

var errStale = errors.New("stale")

// carryOut does what the binder does, but stops after so many writes, as if it had crashed.
func (h *hub) carryOut(d *event.Decision, limit int) (written int, err error) {
	check := func(a *event.Assumption) error {
		if a.GetRef().GetResource() != "" && !a.Holds(h.meta(a.GetRef().Key())) {
			return fmt.Errorf("%w: %s is not as assumed", errStale, api.Title(a.GetRef().Key()))
		}
		return nil
	}
	for _, a := range append(slices.Clone(d.GetCauses()), d.GetPolicy(), d.GetSubject()) {
		if err := check(a); err != nil {
			return 0, err
		}
	}
	for _, c := range d.GetVacancy().GetCollections() {
		for _, key := range h.keys(c.GroupKind()) {
			if (c.GetNamespace() == "" || c.GetNamespace() == key.Namespace) && h.meta(key).GetLabels()[d.GetVacancy().GetLabel()] == d.GetVacancy().GetValue() {
				return 0, fmt.Errorf("%w: %s still bears the claim", errStale, api.Title(key))
			}
		}
	}
	for _, w := range d.GetWrites()[:min(limit, len(d.GetWrites()))] {
		if err := check(w.GetTarget()); err != nil {
			return written, err
		}
		key, body := w.GetTarget().GetRef().Key(), w.GetBody()
		if w.GetStamp() {
			body = must(sjson.SetBytes(body, "spec.resource.resourceVersion", h.meta(d.Key()).GetResourceVersion()))
		}
		if written++; w.GetVerb() == event.Write_VERB_DELETE {
			h.delete(key)
		} else {
			h.patch(key, body)
		}
	}
	return written, nil
}
