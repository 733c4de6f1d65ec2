package core_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/swell-io/swell/internal/engine/sim"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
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

// A hub is a simulated one whose watches can lag. Each write takes a second.
type hub struct {
	*sim.Hub
	catalog *event.Catalog
	// unseen holds what the watches have yet to tell.
	unseen []*sim.Object
}

func newHub(catalog *event.Catalog) *hub {
	h := &hub{catalog: catalog}
	watch := func(o *sim.Object, logged bool) {
		if logged {
			h.unseen = append(h.unseen, o)
		}
	}
	h.Hub = &sim.Hub{
		Store: &sim.Memory{Watch: watch}, UIDPrefix: "uid-",
		Now: func() time.Time { return time.Unix(1e9+int64(h.Version), 0) },
	}
	return h
}

func (h *hub) resource(kind object.Kind) *event.Resource {
	return h.catalog.GetResources()[slices.IndexFunc(h.catalog.GetResources(), func(r *event.Resource) bool { return r.Kind() == kind })]
}

func (h *hub) picture() (all []*unstructured.Unstructured) {
	for _, key := range h.Keys() {
		doc := &unstructured.Unstructured{}
		all = append(all, must(doc, doc.UnmarshalJSON(h.Get(key).JSON)))
	}
	return all
}

// patch merges JSON into an object, which it creates if need be.
func (h *hub) patch(key object.Key, patch []byte) {
	must(key, h.Patch(h.resource(key.Kind).GetRef().At(key.Namespace, key.Name), patch))
}

func (h *hub) delete(key object.Key) { must(key, h.Delete(key)) }

// schedule gives each placed binding the clusters that its placement names, and reports whether any changed.
func (h *hub) schedule() bool {
	before := h.Version
	for _, key := range h.Keys(api.ResourceBinding, api.ClusterResourceBinding) {
		body := h.Get(key).Body
		first := gjson.GetBytes(body, "spec.placement.clusterAffinity.clusterNames.0")
		clusters := fmt.Appendf(nil, `"clusters":[{"name":%q}]`, first.Str)
		if first.Exists() && !bytes.Contains(body, slices.Concat([]byte(`"spec":{`), clusters)) {
			h.patch(key, fmt.Appendf(nil, `{"spec":{%s}}`, clusters))
		}
	}
	return h.Version != before
}

// carryOut has a binder carry out a decision, and stop after so many writes as if it had crashed.
func (h *hub) carryOut(d *event.Decision, limit int) (written int, err error) {
	d = proto.CloneOf(d)
	d.Writes = d.Writes[:min(limit, len(d.Writes))]
	outcome, err := (&sim.Binder{Hub: h.Hub}).CarryOut(event.Order{Decision: d})
	return int(outcome.GetWritten()), err
}
