package index

import (
	"iter"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// These file the bindings of a whole shard, whichever partition owns their templates, since workloads of any kind bear
// on the placement of others in their namespace. No namespace and no cluster has a slash in its name.

// InGroup is the workloads of a namespace that are in a group of a workloadAffinity.
func InGroup(namespace, group string) Range {
	return Range(tableGroup.path().add(namespace + "/" + group))
}

// WorkloadsIn is the workloads of a namespace that are placed on a cluster, or are being evicted from it.
func WorkloadsIn(cluster, namespace string) Range {
	return Range(tableRunning.path().add(cluster + "/" + namespace))
}

// EvictingIn is the other templates of a namespace that are being evicted from a cluster.
func EvictingIn(cluster, namespace string) Range {
	return Range(tableEvicting.path().add(cluster + "/" + namespace))
}

// File adds a binding to one of those three ranges, or takes it out.
func (x *Index) File(r Range, b *api.Binding, filed bool) {
	x.toggle(path(r).key(b.Template()).add(b.Metadata.Name), filed)
}

// BindingsIn yields the bindings in one of them.
func (x *Index) BindingsIn(r Range) iter.Seq[object.Key] {
	return func(yield func(object.Key) bool) {
		for entry := range x.kv.Scan(path(r), nil) {
			p := parts(entry[1:])
			if !yield(object.Key{Kind: api.ScopeOf(p[3]).Binding, Namespace: p[3], Name: p[5]}) {
				return
			}
		}
	}
}
