package plan

import (
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/manifest"
)

// builtin lists what a bare API server with Swell's CRDs serves. A test keeps it true.
//
//go:embed kinds.txt
var builtin string

// Offline returns a hub that serves the built-in kinds and holds nothing.
func Offline(settings *event.Settings, o Options) (*Hub, error) {
	h := newHub(nil, o)
	h.offline = true
	for _, p := range event.Layout(1).Partitions() {
		c, err := core.New(index.NewMemory(), p)
		if err != nil {
			return nil, err
		}
		h.cores = append(h.cores, c)
	}
	catalog := &event.Catalog{Settings: settings}
	for line := range strings.Lines(builtin) {
		f := strings.Fields(line) // Kind.group, resource, scope, and the versions with the preferred one first.
		r := h.resource(schema.ParseGroupKind(f[0]), f[1], f[2] == "Namespaced", f[3:])
		r.Own = api.IsBinding(r.Kind()) || slices.Contains(api.ForDelivery, r.Kind()) && settings.GetDeliver()
		catalog.Resources = append(catalog.Resources, r)
	}
	h.serve(catalog)
	return h, nil
}

func (h *Hub) resource(kind object.Kind, plural string, namespaced bool, versions []string) *event.Resource {
	ref := &object.Ref{Group: kind.Group, Version: versions[0], Kind: kind.Kind, Resource: plural}
	return &event.Resource{Ref: ref, Versions: versions, Namespaced: namespaced, Skipped: h.Skips(ref.GVK())}
}

// serve logs a catalog, and an empty list of each kind that is new in it.
func (h *Hub) serve(catalog *event.Catalog) {
	for _, c := range h.cores {
		log := func(e *event.Event) uint64 {
			h.note(c, c.Apply(event.Entry{Event: e, Position: c.Position() + 1}))
			return c.Position()
		}
		log(catalog.Event())
		for _, r := range catalog.GetResources() {
			if r.Watched() && c.Index.Progress(r.Kind()).GetPhase() == index.Progress_PHASE_UNSPECIFIED {
				epoch := log((&event.Marker{Type: event.Marker_TYPE_LIST, Ref: r.GetRef()}).Event())
				log((&event.Marker{Type: event.Marker_TYPE_LISTED, Ref: r.GetRef(), Epoch: epoch}).Event())
			}
		}
	}
}

func find(catalog *event.Catalog, kind object.Kind) int {
	return slices.IndexFunc(catalog.GetResources(), func(r *event.Resource) bool { return r.Kind() == kind })
}

// learnKinds serves the kinds that the manifests define and, offline, those that they merely use.
func (h *Hub) learnKinds(manifests []manifest.Manifest) error {
	catalog := proto.CloneOf(h.cores[0].Catalog())
	for _, m := range manifests {
		if m.GVK.GroupKind() == event.CRDs.GroupKind() {
			if err := h.define(catalog, gjson.GetBytes(m.JSON, "spec")); err != nil {
				return fmt.Errorf("%s: CustomResourceDefinition %s %w",
					m.Source, gjson.GetBytes(m.JSON, "metadata.name"), err)
			}
		}
	}
	if h.offline {
		h.guess(catalog, manifests)
	}
	catalog.Baseline = max(catalog.GetBaseline(), 1) // A new baseline would invalidate the members' resyncs.
	h.serve(catalog)
	return nil
}

func definedBy(spec gjson.Result) object.Kind {
	return object.Kind{Group: spec.Get("group").Str, Kind: spec.Get("names.kind").Str}
}

func (h *Hub) define(catalog *event.Catalog, spec gjson.Result) error {
	var versions []string
	for _, name := range spec.Get("versions.#(served==true)#.name").Array() {
		versions = append(versions, name.String())
	}
	slices.SortFunc(versions, func(a, b string) int { return version.CompareKubeAwareVersionStrings(b, a) })
	kind, scope := definedBy(spec), spec.Get("scope").Str
	if kind.Group == "" || kind.Kind == "" || scope != "Namespaced" && scope != "Cluster" {
		return errors.New("needs spec.group, spec.names.kind, and a spec.scope of Namespaced or Cluster")
	}
	if versions == nil {
		return nil
	}
	r := h.resource(kind, spec.Get("names.plural").Str, scope == "Namespaced", versions)
	r.Custom = true
	switch i := find(catalog, kind); {
	case i < 0:
		catalog.Resources = append(catalog.Resources, r)
	case catalog.GetResources()[i].Served() &&
		slices.Contains(versions, catalog.GetResources()[i].GetRef().GetVersion()):
		// It stays watched as it is. The order of versions is the hub's.
		known := catalog.GetResources()[i]
		if !slices.Equal(slices.Sorted(slices.Values(known.GetVersions())), slices.Sorted(slices.Values(versions))) {
			known.Versions = versions
		}
	default:
		catalog.Resources[i] = r
	}
	return nil
}

// guess adds each custom kind whose scope can be inferred from its objects. A group that only policies name is
// marked as unknown.
func (h *Hub) guess(catalog *event.Catalog, manifests []manifest.Manifest) {
	for _, m := range manifests {
		namespaced := gjson.GetBytes(m.JSON, "metadata.namespace").Str != ""
		if find(catalog, m.GVK.GroupKind()) < 0 && isCustom(m.GVK.Group) && (namespaced || h.Skips(m.GVK)) {
			plural, _ := meta.UnsafeGuessKindToResource(m.GVK)
			catalog.Resources = append(catalog.Resources,
				h.resource(m.GVK.GroupKind(), plural.Resource, namespaced, []string{m.GVK.Version}))
		}
		if i := find(catalog, m.GVK.GroupKind()); i >= 0 && isCustom(m.GVK.Group) {
			r := catalog.GetResources()[i]
			if !r.GetCustom() && !api.IsInput(r.Kind()) && !slices.Contains(r.GetVersions(), m.GVK.Version) {
				r.Versions = append(r.Versions, m.GVK.Version)
			}
		}
		for _, apiVersion := range gjson.GetBytes(m.JSON, "spec.resourceSelectors.#.apiVersion").Array() {
			group := schema.FromAPIVersionAndKind(apiVersion.Str, "").Group
			if isCustom(group) && !slices.Contains(catalog.GetFailedGroups(), group) {
				catalog.FailedGroups = append(catalog.FailedGroups, group)
			}
		}
	}
}

// isCustom reports whether a CRD could define kinds of a group.
func isCustom(group string) bool {
	for line := range strings.Lines(builtin) {
		if kind, _, _ := strings.Cut(line, " "); schema.ParseGroupKind(kind).Group == group {
			return strings.HasSuffix(group, ".karmada.io") // Swell installs only some of Karmada's kinds.
		}
	}
	return strings.Contains(group, ".")
}

// served returns the resource of a manifest, or says why the hub would refuse it.
func (h *Hub) served(gvk schema.GroupVersionKind) (*event.Resource, error) {
	r := h.cores[0].Resource(gvk.GroupKind())
	switch {
	case !r.Served() && h.offline && isCustom(gvk.Group):
		return nil, fmt.Errorf("it names no namespace, and nothing tells whether %v has one: "+
			"add its CustomResourceDefinition to the files, or give it metadata.namespace", gvk.GroupKind())
	case !r.Served():
		return nil, fmt.Errorf("the hub does not serve kind %s with apiVersion %v, "+
			"and no CustomResourceDefinition among the files defines it", gvk.Kind, gvk.GroupVersion())
	case !slices.Contains(r.GetVersions(), gvk.Version):
		return nil, fmt.Errorf("the hub serves %v in %s, not in %s",
			gvk.GroupKind(), strings.Join(r.GetVersions(), " and "), gvk.Version)
	}
	return r, nil
}
