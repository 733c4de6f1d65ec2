package event

import "github.com/swell-io/swell/internal/model/api"

// Enablements returns the status of a cluster that serves these kinds, in all their versions.
func Enablements(resources []*Resource) (all []api.Enablement) {
	for _, r := range resources {
		for _, version := range r.GetVersions() {
			all = append(all, api.Enablement{
				GroupVersion: r.Kind().WithVersion(version).GroupVersion().String(),
				Resources:    []api.ServedKind{{Name: r.GetRef().GetResource(), Kind: r.Kind().Kind}},
			})
		}
	}
	return all
}
