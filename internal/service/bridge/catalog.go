package bridge

import (
	"cmp"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A catalogBuilder turns each discovery into a catalog. It remembers earlier ones, since one discovery cannot tell a
// kind that was removed from one that is briefly missing.
type catalogBuilder struct {
	config Config
	last   *event.Catalog
	// custom has every kind that a CRD has defined. Such a kind leaves discovery before its CRD is deleted, and counts
	// as removed only after that.
	custom map[object.Kind]*event.Resource
}

func newCatalogBuilder(config Config, last *event.Catalog) *catalogBuilder {
	c := &catalogBuilder{config: config, custom: map[object.Kind]*event.Resource{}}
	c.remember(last)
	return c
}

func (c *catalogBuilder) remember(catalog *event.Catalog) {
	c.last = catalog
	for _, r := range catalog.GetResources() {
		if r.GetCustom() {
			c.custom[r.Kind()] = r
		}
	}
}

// next builds a catalog. The map crds is a crdWatch's snapshot, and nil if CRDs cannot be read.
func (c *catalogBuilder) next(hub string, served kube.Served, crds map[string]bool) *event.Catalog {
	resources := map[object.Kind]*event.Resource{}
	for _, k := range served.Kinds {
		r := &event.Resource{
			Ref: k.Collection, Versions: k.Versions, Namespaced: k.Namespaced, ShortNames: k.ShortNames,
		}
		r.Own, r.Custom = crds[r.CRD().GetName()]
		r.HasStatus = r.GetCustom() && k.HasStatus
		resources[r.Kind()] = r
	}
	// A group whose discovery failed keeps the kinds that it had.
	for _, r := range c.last.GetResources() {
		if r.Served() && slices.Contains(served.FailedGroups, r.Kind().Group) {
			resources[r.Kind()] = proto.CloneOf(r)
		}
	}
	for kind, r := range c.custom {
		if _, defined := crds[r.CRD().GetName()]; resources[kind] == nil && crds != nil && !defined {
			resources[kind] = proto.CloneOf(r)
			resources[kind].Removed = true
		}
	}

	catalog := &event.Catalog{
		Hub: cmp.Or(hub, c.last.GetHub()), Settings: c.config.Settings, FailedGroups: served.FailedGroups,
	}
	catalog.Resources = slices.SortedFunc(maps.Values(resources), func(a, b *event.Resource) int {
		return a.GetRef().Key().Compare(b.GetRef().Key())
	})
	for _, r := range catalog.GetResources() {
		r.Skipped = c.config.Skipped.Skips(r.GetRef().GVK())
	}
	c.remember(catalog)
	return catalog
}
