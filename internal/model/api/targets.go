package api

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// ParseTargets reads a binding's list of clusters. Its schema rules out one that cannot be read.
func ParseTargets(clusters jsontext.Value) (targets []TargetCluster) {
	if clusters == nil || json.Unmarshal(clusters, &targets) != nil {
		return nil
	}
	return targets
}

// A Destination is a binding's reason to have a copy in a cluster.
type Destination struct {
	// Placed is set if its own placement chose the cluster, and Replicas is then its share.
	Placed   bool
	Replicas int32
	// RequiredBy names the bindings whose workloads need it there.
	RequiredBy []string
}

// Destinations returns where the template belongs, by cluster. A nil binding has none.
func (b *Binding) Destinations() map[string]*Destination {
	if b == nil {
		return nil
	}
	all := map[string]*Destination{}
	for _, t := range ParseTargets(b.Spec.Clusters) {
		all[t.Name] = &Destination{Placed: true, Replicas: t.Replicas}
	}
	// Thousands of workloads may require one template, mostly in the same clusters, so parse each list once.
	parsed := map[string][]TargetCluster{}
	for _, r := range b.Spec.RequiredBy {
		targets, ok := parsed[string(r.Clusters)]
		if !ok {
			targets = ParseTargets(r.Clusters)
			parsed[string(r.Clusters)] = targets
		}
		for _, t := range targets {
			if all[t.Name] == nil {
				all[t.Name] = &Destination{}
			}
			all[t.Name].RequiredBy = append(all[t.Name].RequiredBy, r.Name)
		}
	}
	return all
}

// Suspended reports whether delivery to a cluster is paused.
func (b *Binding) Suspended(cluster string) bool {
	names := gjson.GetBytes(b.Spec.Suspension["dispatchingOnClusters"], "clusterNames").Array()
	return string(b.Spec.Suspension["dispatching"]) == "true" ||
		slices.ContainsFunc(names, func(n gjson.Result) bool { return n.Str == cluster })
}

// Preserves reports whether copies outlive the binding. It is false for a nil binding.
func (b *Binding) Preserves() bool { return b != nil && b.Spec.Preserve != nil && *b.Spec.Preserve }

// Finished returns the last status of a Job that has finished in a cluster; nil if it has not.
func (b *Binding) Finished(cluster string) []byte {
	for _, entry := range gjson.GetBytes(b.Status, "aggregatedStatus").Array() {
		if entry.Get("clusterName").Str == cluster {
			return []byte(entry.Get("status").Raw)
		}
	}
	return nil
}

// Leaving returns the members in the binding's LeavingAnnotation. A nil binding has none.
func (b *Binding) Leaving() []string {
	if b == nil || b.Metadata.Annotations[LeavingAnnotation] == "" {
		return nil
	}
	names, _ := Unversioned(b.Metadata.Annotations[LeavingAnnotation]) // One that cannot be read names nobody.
	return strings.FieldsFunc(names, func(r rune) bool { return r == ',' })
}

// SetLeaving replaces them.
func (b *Binding) SetLeaving(clusters []string) {
	delete(b.Metadata.Annotations, LeavingAnnotation)
	if len(clusters) > 0 {
		b.Metadata.Annotations[LeavingAnnotation] = Versioned(strings.Join(clusters, ","))
	}
}
