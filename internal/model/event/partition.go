package event

import (
	"hash/fnv"
	"slices"
	"strconv"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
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

// Partitions returns a partition of all kinds for each shard, the global one first.
func (l Layout) Partitions() []Partition { return l.Split(nil) }

// Split returns each shard's partitions: one for each dedicated kind, after one for the rest.
func (l Layout) Split(dedicated []object.Kind) []Partition {
	var all []Partition
	for s := Global; s < Shard(l); s++ {
		for _, share := range Shares(dedicated) {
			all = append(all, Partition{l, s, share})
		}
	}
	return all
}

// Of returns the partition of all kinds that decides about objects in namespace.
func (l Layout) Of(namespace string) Partition {
	return Partition{Layout: l, Shard: l.Shard(namespace)}
}

// A Share is a set of kinds: one that is dedicated, or all but those. The zero Share is all.
type Share struct {
	only   object.Kind
	except *[]object.Kind // A pointer, so that shares can be compared.
}

// Rest names the share of the kinds that are not dedicated.
const Rest = "rest"

// Shares returns the rest, and then a share for each dedicated kind.
func Shares(dedicated []object.Kind) []Share {
	shares := []Share{{}}
	for _, kind := range dedicated {
		shares[0].except = &dedicated
		shares = append(shares, Share{only: kind})
	}
	return shares
}

// Has reports whether kind is in the share.
func (s Share) Has(kind object.Kind) bool {
	if !s.only.Empty() {
		return kind == s.only
	}
	return s.except == nil || !slices.Contains(*s.except, kind)
}

// Only returns the share's kind, if it is a dedicated one.
func (s Share) Only() (object.Kind, bool) { return s.only, !s.only.Empty() }

func (s Share) String() string {
	if s.only.Empty() {
		return Rest
	}
	return s.only.String()
}

// A Partition is the part of the hub that one index decides about. Partitions never talk.
// How a shard's kinds are shared out changes no verdict, so a replay may take them all together.
type Partition struct {
	Layout Layout
	Shard  Shard
	Kinds  Share
}

// String gives "2" or, for a dedicated kind, "2-Deployment.apps".
func (p Partition) String() string {
	if kind, ok := p.Kinds.Only(); ok {
		return p.Shard.String() + "-" + kind.String()
	}
	return p.Shard.String()
}

// Owns reports whether p decides about key.
func (p Partition) Owns(key object.Key) bool {
	return p.Layout.Shard(key.Namespace) == p.Shard && p.Kinds.Has(key.Kind)
}

// Keeps reports whether p's index holds objects of kind: its own, and those that all decisions read.
func (p Partition) Keeps(kind object.Kind) bool { return p.Kinds.Has(kind) || api.IsInput(kind) }

// ShardOf returns the shard in which p reads the objects of kind.
func (p Partition) ShardOf(kind object.Kind) Shard {
	if slices.Contains(api.Global, kind) {
		return Global
	}
	return p.Shard
}

// Reads reports whether e is among the events of p.
func (p Partition) Reads(e *Event) bool {
	switch e.GetBody().(type) {
	case *Event_Marker, *Event_Catalog, *Event_Resync, *Event_Brake, *Event_Tick, *Event_Capacity, *Event_Reservation:
		return true
	}
	key := e.Ref().Key()
	if key.Kind == api.Namespace && e.GetChange() != nil && p.Layout.Shard(key.Name) == p.Shard {
		return true // It has to know when one of its namespaces is being deleted.
	}
	return e.Ref() != nil && p.Keeps(key.Kind) && p.Layout.Shard(key.Namespace) == p.ShardOf(key.Kind)
}
