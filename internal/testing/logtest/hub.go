// Package logtest makes logs for tests and benchmarks: the real core decides, against a hub in memory.
// The same steps always give the same log, times included.
package logtest

import (
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/engine/sim"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// Layout is that of every log made here.
const Layout event.Layout = 4

// Start is when a log begins. Each message takes a millisecond.
var Start = time.Date(2026, 1, 31, 9, 0, 0, 0, time.UTC)

// A Hub stands in for a bridge, a log and a matcher. Package sim carries out its decisions.
type Hub struct {
	Events    []event.Entry
	Decisions []event.Order
	Now       time.Time
	// Cores have applied every event.
	Cores []*core.Core
	// Binder carries out the decisions. Its Hub is the API server.
	Binder *sim.Binder
	// Members are those that have joined, by name.
	Members map[string]*Member

	tb      testing.TB
	catalog *event.Catalog
	objects *sim.Memory
	epochs  map[object.Kind]*event.Marker
	dirty   map[object.Key]bool
}

// New returns an empty hub whose log holds a baseline.
func New(tb testing.TB) *Hub {
	tb.Helper()
	h := &Hub{
		Now: Start, tb: tb, catalog: &event.Catalog{Hub: "hub", Settings: event.DefaultSettings(), Resources: resources()},
		epochs: map[object.Kind]*event.Marker{}, dirty: map[object.Key]bool{}, Members: map[string]*Member{},
	}
	h.objects = &sim.Memory{Watch: h.watch}
	h.Binder = &sim.Binder{Hub: &sim.Hub{Store: h.objects, UIDPrefix: "uid-", Now: func() time.Time { return h.Now }}}
	for _, p := range Layout.Partitions() {
		c, err := core.New(&index.Scratch{}, p)
		h.must(err)
		h.Cores = append(h.Cores, c)
	}
	h.Relist()
	return h
}

func resource(kind, version, plural string, namespaced bool, short ...string) *event.Resource {
	k := schema.ParseGroupKind(kind)
	return &event.Resource{
		Ref: &object.Ref{Group: k.Group, Version: version, Kind: k.Kind, Resource: plural}, Versions: []string{version},
		Namespaced: namespaced, ShortNames: short, Skipped: strings.HasSuffix(k.Group, ".karmada.io"), Own: api.IsBinding(k),
		Custom: strings.HasSuffix(k.Group, ".karmada.io") || k.Group == "example.com",
	}
}

func resources() []*event.Resource {
	var all []*event.Resource
	add := func(kind, version, plural string, namespaced bool, short ...string) {
		all = append(all, resource(kind, version, plural, namespaced, short...))
	}
	add("ConfigMap", "v1", "configmaps", true, "cm")
	add("Namespace", "v1", "namespaces", false, "ns")
	add("Secret", "v1", "secrets", true)
	add("Deployment.apps", "v1", "deployments", true, "deploy")
	add("ClusterRole.rbac.authorization.k8s.io", "v1", "clusterroles", false)
	add("Widget.example.com", "v1", "widgets", true)
	add(event.CRDs.GroupKind().String(), "v1", event.CRDs.GetResource(), false, "crd")
	add(api.PriorityClass.String(), "v1", "priorityclasses", false, "pc")
	add(api.PropagationPolicy.String(), "v1alpha1", "propagationpolicies", true, "pp")
	add(api.ClusterPropagationPolicy.String(), "v1alpha1", "clusterpropagationpolicies", false, "cpp")
	add(api.OverridePolicy.String(), "v1alpha1", "overridepolicies", true, "op")
	add(api.ResourceBinding.String(), "v1alpha2", "resourcebindings", true, "rb")
	add(api.ClusterResourceBinding.String(), "v1alpha2", "clusterresourcebindings", false, "crb")
	add(api.Customization.String(), "v1alpha1", "resourceinterpretercustomizations", false, "ric")
	add(api.WebhookConfiguration.String(), "v1alpha1", "resourceinterpreterwebhookconfigurations", false)
	return all
}

func (h *Hub) must(err error) {
	if err != nil {
		h.tb.Helper()
		h.tb.Fatal(err)
	}
}

// Position returns that of the last event.
func (h *Hub) Position() uint64 { return uint64(len(h.Events)) }

// Apply creates or replaces the objects of a YAML stream, without deciding. An object keeps Karmada's and Swell's
// marks.
func (h *Hub) Apply(documents string) {
	for document := range strings.SplitSeq(documents, "\n---\n") {
		raw, err := yaml.YAMLToJSON([]byte(document))
		h.must(err)
		h.ApplyJSON(raw)
	}
}

// ApplyJSON is Apply for one object.
func (h *Hub) ApplyJSON(raw []byte) {
	fields := gjson.GetManyBytes(raw, "apiVersion", "kind", "metadata.namespace", "metadata.name")
	key := object.Key{
		Kind: schema.FromAPIVersionAndKind(fields[0].Str, fields[1].Str).GroupKind(), Namespace: fields[2].Str,
		Name: fields[3].Str,
	}
	if old := h.objects.Get(key); old != nil {
		for _, set := range []string{"metadata.labels", "metadata.annotations"} {
			for name, value := range gjson.GetBytes(old.JSON, set).Map() {
				if object.IsMark(name) {
					raw = h.set(raw, set+"."+gjson.Escape(name), value.Raw)
				}
			}
		}
	}
	h.must(h.Binder.Hub.Replace(h.ref(key), raw))
}

// Patch makes a JSON merge patch, without deciding.
func (h *Hub) Patch(key object.Key, patch string) {
	h.must(h.Binder.Hub.Patch(h.ref(key), []byte(patch)))
}

// Delete removes an object at once, without deciding.
func (h *Hub) Delete(key object.Key) { h.must(h.Binder.Hub.Erase(key)) }

// Lose removes an object without a trace in the log, as if Swell were down.
func (h *Hub) Lose(key object.Key) { h.objects.Lose(key) }

func (h *Hub) ref(key object.Key) *object.Ref {
	epoch, served := h.epochs[key.Kind]
	if !served {
		h.tb.Fatalf("the hub does not serve %v", key)
	}
	return epoch.GetRef().At(key.Namespace, key.Name)
}

func (h *Hub) set(raw []byte, path, value string) []byte {
	raw, err := sjson.SetRawBytes(raw, path, []byte(value))
	h.must(err)
	return raw
}
