package index

import (
	"iter"
	"maps"
	"slices"

	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/fleet"
	"github.com/swell-io/swell/internal/model/object"
)

// Member says how much is known of a cluster; nil if nothing. It must not be changed.
func (x *Index) Member(cluster string) *fleet.Member { return x.members[cluster] }

// Members returns, in order, the clusters on which a courier has reported.
func (x *Index) Members() []string { return slices.Sorted(maps.Keys(x.members)) }

// SetMember records a cluster's state or, given nil, forgets it.
func (x *Index) SetMember(cluster string, m *fleet.Member) {
	entry := tableMember.path().add(cluster)
	if m == nil {
		delete(x.members, cluster)
		x.drop(entry)
		return
	}
	x.members[cluster] = m
	x.save(entry, m)
}

// Copy returns what is known of a template in a cluster, or nil.
func (x *Index) Copy(key object.Key, cluster string) *fleet.Copy {
	return get[fleet.Copy](x, tableCopy.key(key).add(cluster))
}

// Copies yields the same for every cluster, in order.
func (x *Index) Copies(key object.Key) iter.Seq2[string, *fleet.Copy] {
	return func(yield func(string, *fleet.Copy) bool) {
		prefix := tableCopy.key(key)
		for entry, value := range x.kv.Scan(prefix, nil) {
			c := &fleet.Copy{}
			if x.decode(value, c); !yield(parts(entry[len(prefix):])[0], c) {
				return
			}
		}
	}
}

// HasCopies reports whether any cluster has reported on a template.
func (x *Index) HasCopies(key object.Key) bool { return x.count(tableCopy.key(key), 1) > 0 }

// SetCopy replaces an entry. An empty one is dropped.
func (x *Index) SetCopy(key object.Key, cluster string, c *fleet.Copy) {
	entry, mirror := tableCopy.key(key).add(cluster), tableHolder.path().add(cluster).key(key)
	had, has := x.has(entry), !c.Empty()
	if has {
		x.save(entry, c)
	} else if had {
		x.kv.Delete(entry)
	}
	if had != has {
		x.toggle(mirror, has)
	}
}

// Copied is the templates of a kind, present or not, once for each cluster that has reported on them.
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

// CopiedTo is the templates, present or not, on which a cluster has reported.
func CopiedTo(cluster string) Range { return Range(tableHolder.path().add(cluster)) }

// HeldIn is the templates, of every partition, whose removal from a cluster waits for approval.
func HeldIn(cluster string) Range { return Range(tableHeld.path().add(cluster)) }

// HeldOfKind narrows HeldIn to a kind.
func HeldOfKind(cluster string, kind object.Kind) Range {
	return Range(path(HeldIn(cluster)).add(kind.Group, kind.Kind))
}

// SetHold adds a template to those or, given no hold, takes it out.
func (x *Index) SetHold(cluster string, key object.Key, hold event.Hold) {
	if entry := tableHeld.path().add(cluster).key(key); hold == event.Hold_HOLD_UNSPECIFIED {
		x.drop(entry)
	} else {
		x.kv.Set(entry, []byte{byte(hold)})
	}
}

// Hold says why a template is among them, if it is.
func (x *Index) Hold(cluster string, key object.Key) event.Hold {
	if value, _ := x.kv.Get(tableHeld.path().add(cluster).key(key)); len(value) == 1 {
		return event.Hold(value[0])
	}
	return event.Hold_HOLD_UNSPECIFIED
}

// Terminating reports whether a namespace was last seen being deleted.
func (x *Index) Terminating(namespace string) bool {
	return x.has(tableTerminating.path().add(namespace))
}

// SetTerminating records that, and reports whether it was a change.
func (x *Index) SetTerminating(namespace string, terminating bool) bool {
	return x.flip(tableTerminating.path().add(namespace), terminating)
}

// ForgetTerminating drops those records.
func (x *Index) ForgetTerminating() {
	for _, p := range x.firsts(tableTerminating) {
		x.SetTerminating(p[0], false)
	}
}
