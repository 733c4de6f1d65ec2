package index

import (
	"iter"

	"github.com/swell-io/swell/internal/model/object"
)

// The backlog is what has still to be decided or seen through. It alone is not a function of the
// log: it belongs to the matcher's shell, and is here so that it is committed with the cursor.

// Dirty is the keys of a kind that are not known to be settled.
func Dirty(kind object.Kind) Range { return Range(tableDirty.kind(kind)) }

// SetDirty adds a key to the backlog or takes it out, and reports whether that was a change.
func (x *Index) SetDirty(key object.Key, dirty bool) bool { return x.flip(tableDirty.key(key), dirty) }

func (x *Index) flip(entry path, present bool) bool {
	changed := x.has(entry) != present
	if changed {
		x.toggle(entry, present)
	}
	return changed
}

// PendingWork is the keys whose work for a cluster is not known to be done.
func PendingWork(cluster string) Range { return Range(tablePending.path().add(cluster)) }

// SetPendingWork adds a key to those or takes it out, and reports whether that was a change.
func (x *Index) SetPendingWork(cluster string, key object.Key, pending bool) bool {
	return x.flip(path(PendingWorkPlace(cluster, key)), pending)
}

// PendingWorkPlace returns the place from which a walk of PendingWork meets key first.
func PendingWorkPlace(cluster string, key object.Key) Place {
	return Place(tablePending.path().add(cluster).key(key))
}

// ClustersWithWork returns the clusters that have pending work.
func (x *Index) ClustersWithWork() (clusters []string) {
	for _, p := range x.firsts(tablePending) {
		clusters = append(clusters, p[0])
	}
	return clusters
}

// DirtyPlace returns the place from which a walk of Dirty meets key first.
func DirtyPlace(key object.Key) Place { return Place(tableDirty.key(key)) }

// DirtyKinds returns the kinds that have dirty keys.
func (x *Index) DirtyKinds() []object.Kind {
	var kinds []object.Kind
	for from, more := Place(""), true; more; {
		more = false
		for key := range x.Walk(Range(tableDirty.path()), from) {
			kinds, from, more = append(kinds, key.Kind), Place(append(tableDirty.kind(key.Kind), 0xff)), true
			break
		}
	}
	return kinds
}

// A Sweep is a range whose objects are all dirty, or only those that are waiting.
type Sweep struct {
	Range   Range
	Waiting bool
}

func (s Sweep) path() path {
	flag := byte('a')
	if s.Waiting {
		flag = 'w'
	}
	return append(append(tableSweep.path(), flag), s.Range...)
}

// SetSweep records where a sweep goes on. Setting it to the start again merges two sweeps into one.
func (x *Index) SetSweep(s Sweep, from Place) { x.kv.Set(s.path(), []byte(from)) }

// EndSweep takes a sweep out of the backlog.
func (x *Index) EndSweep(s Sweep) { x.drop(s.path()) }

// NextSweep returns the unfinished sweep that follows another, or follows the zero Sweep if it is the first.
func (x *Index) NextSweep(after Sweep) (Sweep, Place, bool) {
	for entry, from := range x.kv.Scan(tableSweep.path(), after.path().next()) {
		return Sweep{Range(entry[2:]), entry[1] == 'w'}, Place(from), true
	}
	return Sweep{}, "", false
}

// Trouble returns why key is not as it should be, as of its last decision; nil if it is.
func (x *Index) Trouble(key object.Key) *Trouble {
	if x.vacant(tableTrouble.kind(key.Kind)) {
		return nil
	}
	return get[Trouble](x, tableTrouble.key(key))
}

// SetTrouble records a key's trouble or, given nil, that it has none.
func (x *Index) SetTrouble(key object.Key, t *Trouble) {
	if t == nil {
		x.erase(tableTrouble, key)
		return
	}
	x.save(x.occupy(tableTrouble.key(key)), t)
}

// Troubles yields, in order, every key that is pending or failing.
func (x *Index) Troubles() iter.Seq2[object.Key, *Trouble] {
	return func(yield func(object.Key, *Trouble) bool) {
		for entry, value := range x.kv.Scan(tableTrouble.path(), nil) {
			t := &Trouble{}
			if x.decode(value, t); !yield(subject(entry), t) {
				return
			}
		}
	}
}
