package core

import (
	"maps"
	"slices"

	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/api"
)

// indexNeighbours files a binding where others of its namespace look for it, and marks those that its change concerns.
func (a *applier) indexNeighbours(before, after *api.Binding) {
	if before != nil && after != nil && sameNeighbour(before, after) {
		return
	}
	for i, b := range []*api.Binding{before, after} {
		for _, r := range neighbourRanges(b) {
			a.Index.File(r, b, i == 1)
		}
	}
	for _, b := range []*api.Binding{before, after} {
		if b != nil {
			for _, field := range slices.Sorted(maps.Keys(b.Spec.AffinityGroups)) {
				a.sweep(index.InGroup(b.Metadata.Namespace, b.Spec.AffinityGroups[field]))
			}
		}
	}
	if !before.HasPods() {
		return
	}
	namespace := before.Metadata.Namespace
	for _, cluster := range slices.Sorted(maps.Keys(before.Destinations())) {
		waiting := index.EvictingIn(cluster, namespace)
		if a.Index.Count(waiting, 1) > 0 && a.Index.Count(index.WorkloadsIn(cluster, namespace), 1) == 0 {
			a.sweep(waiting)
		}
	}
}

func sameNeighbour(a, b *api.Binding) bool {
	return a.Template() == b.Template() && a.HasPods() == b.HasPods() && slices.Equal(a.Spec.Clusters, b.Spec.Clusters) &&
		slices.Equal(a.Spec.Evictions, b.Spec.Evictions) && maps.Equal(a.Spec.AffinityGroups, b.Spec.AffinityGroups) &&
		a.Meta.GetDeleting() == b.Meta.GetDeleting()
}

// neighbourRanges returns those that a binding, which may be nil, is filed in.
func neighbourRanges(b *api.Binding) (ranges []index.Range) {
	if b == nil || b.Metadata.Namespace == "" || b.Meta.GetDeleting() {
		return nil
	}
	namespace := b.Metadata.Namespace
	for _, group := range b.Spec.AffinityGroups {
		ranges = append(ranges, index.InGroup(namespace, group))
	}
	for _, t := range b.Evicting() {
		if b.HasPods() {
			ranges = append(ranges, index.WorkloadsIn(t.Name, namespace))
		} else {
			ranges = append(ranges, index.EvictingIn(t.Name, namespace))
		}
	}
	if b.HasPods() {
		for _, t := range api.ParseTargets(b.Spec.Clusters) {
			ranges = append(ranges, index.WorkloadsIn(t.Name, namespace))
		}
	}
	return ranges
}
