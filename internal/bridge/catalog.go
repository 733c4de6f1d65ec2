package bridge

import (
	"cmp"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/kube"
	"github.com/swell-io/swell/internal/object"
)

// A cataloger turns each discovery into a catalog, remembering what one discovery cannot tell.
type cataloger struct {
	config Config
	last   *event.Catalog
	// A kind leaves discovery before its CRD goes, so it must be remembered to be known as removed.
	custom map[object.Kind]*event.Resource
}

func newCataloger(config Config, last *event.Catalog) *cataloger {
	c := &cataloger{config: config, custom: map[object.Kind]*event.Resource{}}
	c.remember(last)
	return c
}

func (c *cataloger) remember(catalog *event.Catalog) {
	c.last = catalog
	for _, r := range catalog.GetResources() {
		if r.GetCustom() {
			c.custom[r.Kind()] = r
		}
	}
}

// next builds a catalog. Crds says of each CRD's name whether it is Swell's own, and is nil if they cannot be read.
func (c *cataloger) next(hub string, served kube.Served, crds map[string]bool) *event.Catalog {
	resources := map[object.Kind]*event.Resource{}
	for _, k := range served.Kinds {
		r := &event.Resource{Ref: k.Collection, Versions: k.Versions, Namespaced: k.Namespaced, ShortNames: k.ShortNames}
		r.Own, r.Custom = crds[r.CRD().GetName()]
		resources[r.Kind()] = r
	}
	// A failed discovery is no news about its group.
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

	catalog := &event.Catalog{Hub: cmp.Or(hub, c.last.GetHub()), Settings: c.config.Settings, FailedGroups: served.FailedGroups}
	catalog.Resources = slices.SortedFunc(maps.Values(resources), func(a, b *event.Resource) int {
		return a.GetRef().Key().Compare(b.GetRef().Key())
	})
	for _, r := range catalog.GetResources() {
		r.Skipped = c.config.Skipped.Skips(r.GetRef().GVK())
	}
	c.remember(catalog)
	return catalog
}
