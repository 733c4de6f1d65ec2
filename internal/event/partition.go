package event

import (
	"hash/fnv"
	"slices"
	"strconv"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/object"
)

// A Shard is a group of namespaces, numbered from 0.
type Shard int32

// Global is the shard of cluster-scoped objects.
const Global Shard = -1

func (s Shard) String() string {
	if s == Global {
		return "global"
	}
	return strconv.Itoa(int(s))
}

// A Layout is the number of shards that namespaces are spread over.
type Layout int32

// Shard returns a namespace's shard. The hash, FNV-1a, is part of the log's format.
func (l Layout) Shard(namespace string) Shard {
	if namespace == "" {
		return Global
	}
	h := fnv.New32a()
	_, _ = h.Write([]byte(namespace))
	return Shard(int64(h.Sum32()) % int64(l))
}

// Partitions returns every partition, the global one first.
func (l Layout) Partitions() []Partition {
	var all []Partition
	for s := Global; s < Shard(l); s++ {
		all = append(all, Partition{l, s})
	}
	return all
}

// Of returns the partition that decides about objects in namespace.
func (l Layout) Of(namespace string) Partition { return Partition{l, l.Shard(namespace)} }

// A Partition is the part of the hub that one index decides about. Partitions never talk.
type Partition struct {
	Layout Layout
	Shard  Shard
}

func (p Partition) String() string { return p.Shard.String() }

// Owns reports whether p decides about key.
func (p Partition) Owns(key object.Key) bool { return p.Layout.Shard(key.Namespace) == p.Shard }

// ShardOf returns the shard in which p reads the objects of kind.
func (p Partition) ShardOf(kind object.Kind) Shard {
	if slices.Contains(api.Global, kind) {
		return Global
	}
	return p.Shard
}

// Reads reports whether e is among the events of p.
func (p Partition) Reads(e *Event) bool {
	if e.GetMarker() != nil || e.GetCatalog() != nil {
		return true
	}
	key := e.Ref().Key()
	return p.Layout.Shard(key.Namespace) == p.ShardOf(key.Kind)
}
