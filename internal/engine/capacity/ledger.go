package capacity

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/fleet"
	"github.com/swell-io/swell/internal/model/object"
)

// Settling is how long after a release a member's capacity must be logged to be sure to count those pods.
const Settling = 2 * time.Second

// A Store keeps a Ledger's state.
type Store interface {
	// Capacity returns nil for a member that has not reported any.
	Capacity(cluster string) *event.Capacity
	SetCapacity(cluster string, c *event.Capacity)
	Reservations() iter.Seq[*fleet.Reservation]
	// SetReservation drops the template's, given nil.
	SetReservation(template object.Key, r *fleet.Reservation)
}

// A Ledger knows each member's room: what it last reported, less what placements have reserved since.
//
// Partitions never talk, so a placement that needs room first asks for it in the log. All partitions read all requests
// in one order and keep the same ledger, so no two spend the same room.
//
//	Room       Input                                                       Effect
//	none       a request that fits                                         reserved
//	none       a request that does not, or that breaks a group's rule      none; its partition places it anew
//	reserved   a release, as its pods exist or are no longer wanted        released, and still counted
//	released   the member's capacity, logged after Settling                none
//
// A Ledger is for one goroutine.
type Ledger struct {
	store        Store
	reservations map[object.Key]*fleet.Reservation
	rooms        map[string]*Room // Those that have been needed.
}

// NewLedger goes on from what the store has.
func NewLedger(store Store) *Ledger {
	l := &Ledger{store: store, reservations: map[object.Key]*fleet.Reservation{}, rooms: map[string]*Room{}}
	for r := range store.Reservations() {
		l.reservations[r.GetRef().Key()] = r
	}
	return l
}

// Of returns a template's reservation, which must not be changed; nil if it has none.
func (l *Ledger) Of(template object.Key) *fleet.Reservation { return l.reservations[template] }

// Room returns a member's, which must not be changed; nil if it has reported no capacity.
func (l *Ledger) Room(cluster string) *Room {
	if room, ok := l.rooms[cluster]; ok {
		return room
	}
	var room *Room
	if reported := l.store.Capacity(cluster); reported != nil {
		room = NewRoom(reported)
		l.takeReserved(room, cluster)
	}
	l.rooms[cluster] = room
	return room
}

// takeReserved goes in the log's order, so that a room which is built anew equals one that was kept up to date.
func (l *Ledger) takeReserved(room *Room, cluster string) {
	type entry struct {
		*fleet.ReservedRoom
		namespace string
	}
	var all []entry
	for key, r := range l.reservations {
		for _, reserved := range r.GetRooms() {
			if reserved.GetCluster() == cluster {
				all = append(all, entry{reserved, key.Namespace})
			}
		}
	}
	slices.SortFunc(all, func(a, b entry) int { return cmp.Compare(a.GetPosition(), b.GetPosition()) })
	for _, e := range all {
		room.Take(ParseDemand(e.namespace, e.GetDemand()), e.GetReplicas())
	}
}

// Grouped returns, in order, the reservations of a namespace whose placements are in a group.
func (l *Ledger) Grouped(namespace string) (all []*fleet.Reservation) {
	for key, r := range l.reservations {
		if key.Namespace == namespace && r.GetAffinityGroup()+r.GetAntiAffinityGroup() != "" {
			all = append(all, r)
		}
	}
	slices.SortFunc(all, func(a, b *fleet.Reservation) int { return a.GetRef().Key().Compare(b.GetRef().Key()) })
	return all
}

// Reserve takes in a request that was logged at a position and a time, and reports whether it is granted.
func (l *Ledger) Reserve(request *event.Reservation, position uint64, at time.Time) (granted bool) {
	key := request.GetRef().Key()
	old := l.reservations[key]
	if old.GetBasis() == request.GetBasis() && slices.EqualFunc(old.GetPlacement(), request.GetPlacement(), sameTarget) {
		return true // It was logged twice.
	}
	demand := ParseDemand(key.Namespace, request.GetDemand())
	lacksRoom := func(s *event.Target) bool {
		room := l.Room(s.GetCluster())
		return room == nil || room.Fit(demand).Replicas < s.GetReplicas()
	}
	if slices.ContainsFunc(request.GetAdded(), lacksRoom) || l.breaksGroup(request) {
		return false
	}
	next := &fleet.Reservation{
		Ref: request.GetRef(), Basis: request.GetBasis(), Placement: request.GetPlacement(),
		AffinityGroup: request.GetAffinityGroup(), AntiAffinityGroup: request.GetAntiAffinityGroup(),
		Rooms: slices.Clone(old.GetRooms()),
	}
	for _, s := range request.GetAdded() {
		l.Room(s.GetCluster()).Take(demand, s.GetReplicas())
		next.Rooms = append(next.Rooms, &fleet.ReservedRoom{
			Cluster: s.GetCluster(), Replicas: s.GetReplicas(), Demand: request.GetDemand(),
			Position: position, Time: at.UnixNano(),
		})
	}
	l.set(key, next)
	return true
}

func sameTarget(a, b *event.Target) bool {
	return a.GetCluster() == b.GetCluster() && a.GetReplicas() == b.GetReplicas()
}

// breaksGroup reports whether a request's new clusters are at odds with a placement that its partition may not have
// seen yet.
func (l *Ledger) breaksGroup(request *event.Reservation) bool {
	key, together, apart := request.GetRef().Key(), request.GetAffinityGroup(), request.GetAntiAffinityGroup()
	if together == "" && apart == "" {
		return false
	}
	for _, other := range l.Grouped(key.Namespace) {
		for _, cluster := range request.GetNewClusters() {
			there := slices.ContainsFunc(other.GetPlacement(), func(s *event.Target) bool { return s.GetCluster() == cluster })
			switch {
			case other.GetRef().Key() == key:
			case there && apart != "" && apart == other.GetAntiAffinityGroup():
				return true
			case !there && together != "" && together == other.GetAffinityGroup():
				return true
			}
		}
	}
	return false
}

// Release takes in a release that was logged at a time.
func (l *Ledger) Release(release *event.Reservation, at time.Time) {
	key := release.GetRef().Key()
	next := &fleet.Reservation{Ref: release.GetRef()}
	for _, room := range l.reservations[key].GetRooms() {
		if room.GetReleased() == 0 && slices.Contains(release.GetReleased(), room.GetCluster()) {
			room = proto.CloneOf(room)
			room.Released = at.UnixNano()
		}
		next.Rooms = append(next.Rooms, room)
	}
	l.set(key, next)
}

// Report takes in a member's capacity that was logged at a time, and reports whether more may fit there now.
func (l *Ledger) Report(c *event.Capacity, at time.Time) (grew bool) {
	cluster := c.GetCluster()
	grew = Compare(l.store.Capacity(cluster), c).Grew
	l.store.SetCapacity(cluster, c)
	counted := func(room *fleet.ReservedRoom) bool {
		return room.GetReleased() != 0 && !at.Before(time.Unix(0, room.GetReleased()).Add(Settling))
	}
	return l.drop(cluster, counted) || grew
}

// Forget drops a member's capacity, and the room that is reserved there.
func (l *Ledger) Forget(cluster string) {
	l.store.SetCapacity(cluster, nil)
	l.drop(cluster, func(*fleet.ReservedRoom) bool { return true })
}

// Clear drops all reservations.
func (l *Ledger) Clear() {
	for _, key := range slices.Collect(maps.Keys(l.reservations)) {
		l.set(key, nil)
	}
	clear(l.rooms)
}

func (l *Ledger) drop(cluster string, picks func(*fleet.ReservedRoom) bool) (dropped bool) {
	delete(l.rooms, cluster)
	goes := func(room *fleet.ReservedRoom) bool { return room.GetCluster() == cluster && picks(room) }
	for key, r := range l.reservations {
		if slices.ContainsFunc(r.GetRooms(), goes) {
			next := proto.CloneOf(r)
			next.Rooms, dropped = slices.DeleteFunc(next.Rooms, goes), true
			l.set(key, next)
		}
	}
	return dropped
}

func (l *Ledger) set(key object.Key, r *fleet.Reservation) {
	if r.GetBasis() == "" && len(r.GetRooms()) == 0 {
		r = nil
		delete(l.reservations, key)
	} else {
		l.reservations[key] = r
	}
	l.store.SetReservation(key, r)
}
