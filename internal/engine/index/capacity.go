package index

import (
	"iter"

	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/fleet"
	"github.com/swell-io/swell/internal/model/object"
)

// Capacity returns what a cluster last reported to be free, or nil.
func (x *Index) Capacity(cluster string) *event.Capacity {
	return get[event.Capacity](x, tableCapacity.path().add(cluster))
}

// SetCapacity replaces that or, given nil, forgets it.
func (x *Index) SetCapacity(cluster string, c *event.Capacity) {
	if entry := tableCapacity.path().add(cluster); c == nil {
		x.drop(entry)
	} else {
		x.save(entry, c)
	}
}

// ClustersWithCapacity returns, in order, those that have reported any.
func (x *Index) ClustersWithCapacity() (clusters []string) {
	for _, p := range x.firsts(tableCapacity) {
		clusters = append(clusters, p[0])
	}
	return clusters
}

// Reservations yields those of every partition's templates.
func (x *Index) Reservations() iter.Seq[*fleet.Reservation] {
	return func(yield func(*fleet.Reservation) bool) {
		for _, value := range x.kv.Scan(tableReserved.path(), nil) {
			r := &fleet.Reservation{}
			if x.decode(value, r); !yield(r) {
				return
			}
		}
	}
}

// SetReservation replaces a template's or, given nil, drops it.
func (x *Index) SetReservation(template object.Key, r *fleet.Reservation) {
	if entry := tableReserved.key(template); r == nil {
		x.drop(entry)
	} else {
		x.save(entry, r)
	}
}

// NeedingRoom is the templates that are decided again when a member may have more room. Like timers, they are noted by
// whoever decides, and no verdict reads them.
func NeedingRoom() Range { return Range(tableNeedsRoom.path()) }

// SetNeedsRoom adds a template to those, or takes it out.
func (x *Index) SetNeedsRoom(template object.Key, needs bool) {
	if needs {
		x.kv.Set(x.occupy(tableNeedsRoom.key(template)), nil)
	} else {
		x.erase(tableNeedsRoom, template)
	}
}
