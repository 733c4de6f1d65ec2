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
	// Evicting is set if the placement has left the cluster, and the copy stays until its eviction ends.
	Evicting bool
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
	for _, t := range b.Evicting() {
		if all[t.Name] == nil {
			all[t.Name] = &Destination{Evicting: true}
		}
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
func (b *Binding) Leaving() []string { return b.List(LeavingAnnotation) }

// Mark returns the value of one of Swell's annotations, without its version. It is "" for a nil binding, and for a
// value that cannot be read.
func (b *Binding) Mark(annotation string) string {
	if b == nil || b.Metadata.Annotations[annotation] == "" {
		return ""
	}
	value, _ := Unversioned(b.Metadata.Annotations[annotation])
	return value
}

// SetMark sets one of them or, given "", removes it.
func (b *Binding) SetMark(annotation, value string) {
	delete(b.Metadata.Annotations, annotation)
	if value != "" {
		b.Metadata.Annotations[annotation] = Versioned(value)
	}
}

// List is Mark for a value that is a list.
func (b *Binding) List(annotation string) []string {
	if mark := b.Mark(annotation); mark != "" {
		return strings.Split(mark, ",")
	}
	return nil
}

// SetList is SetMark for a list.
func (b *Binding) SetList(annotation string, items []string) {
	b.SetMark(annotation, strings.Join(items, ","))
}

// HasPods reports whether the binding is a workload's.
func (b *Binding) HasPods() bool {
	return b != nil && (b.Spec.Replicas > 0 || b.Spec.ReplicaRequirements != nil || b.Spec.Components != nil)
}

// AffinityGroup returns the group that the workload stays with; "" for none.
func (b *Binding) AffinityGroup() string { return b.Spec.AffinityGroups["affinityGroup"] }

// AntiAffinityGroup returns the group that it avoids; "" for none.
func (b *Binding) AntiAffinityGroup() string { return b.Spec.AffinityGroups["antiAffinityGroup"] }
