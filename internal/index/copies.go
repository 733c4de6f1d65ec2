package index

import (
	"iter"
	"maps"
	"slices"

	"github.com/swell-io/swell/internal/object"
)

// Member says how much is known of a cluster; nil if nothing. It must not be changed.
func (x *Index) Member(cluster string) *Member { return x.members[cluster] }

// Members returns, in order, the clusters of which a courier has spoken.
func (x *Index) Members() []string { return slices.Sorted(maps.Keys(x.members)) }

// SetMember records a cluster's state or, given nil, forgets it.
func (x *Index) SetMember(cluster string, m *Member) {
	entry := tableMember.path().add(cluster)
	if m == nil {
		delete(x.members, cluster)
		x.drop(entry)
		return
	}
	x.members[cluster] = m
	x.save(entry, m)
}

// Told reports whether the index holds every copy in the member, at least as it was last seen.
func (m *Member) Told() bool {
	return m.GetPhase() == Member_PHASE_KNOWN || m.GetPhase() == Member_PHASE_AWAY
}

// Copy returns the last that was heard of a template in a cluster, or nil.
func (x *Index) Copy(key object.Key, cluster string) *Copy {
	return get[Copy](x, tableCopy.key(key).add(cluster))
}

// Copies yields the same for every cluster, in order.
func (x *Index) Copies(key object.Key) iter.Seq2[string, *Copy] {
	return func(yield func(string, *Copy) bool) {
		prefix := tableCopy.key(key)
		for entry, value := range x.kv.Scan(prefix, nil) {
			c := &Copy{}
			if x.decode(value, c); !yield(parts(entry[len(prefix):])[0], c) {
				return
			}
		}
	}
}

// SetCopy replaces an entry. One with neither a holding nor a receipt is dropped.
func (x *Index) SetCopy(key object.Key, cluster string, c *Copy) {
	entry, mirror := tableCopy.key(key).add(cluster), tableHolder.path().add(cluster).key(key)
	had, has := x.has(entry), c.GetHolding() != nil || c.GetReceipt() != nil
	if has {
		x.save(entry, c)
	} else if had {
		x.kv.Delete(entry)
	}
	if had != has {
		x.toggle(mirror, has)
	}
}

// Copied is the templates of a kind, present or not, once for each cluster that has spoken of them.
func Copied(kind object.Kind) Range { return CopiedIn(kind, "") }

// CopiedIn is Copied in one namespace or, given none, in all.
func CopiedIn(kind object.Kind, namespace string) Range {
	return Range(tableCopy.kind(kind).within(namespace))
}

// CopyKey is the key under which a cluster's reports on a template are remembered, so that those of many
// members do not bury the template's own history. No object's name has a slash.
func CopyKey(template object.Key, cluster string) object.Key {
	template.Name += "/" + cluster
	return template
}

// CopiedTo is the templates, present or not, of which a cluster has spoken.
func CopiedTo(cluster string) Range { return Range(tableHolder.path().add(cluster)) }
