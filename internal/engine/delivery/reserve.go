package delivery

import (
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/engine/capacity"
	"github.com/swell-io/swell/internal/engine/place"
	"github.com/swell-io/swell/internal/engine/status"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/fleet"
)

// A placement that was chosen for some room, or for a workloadAffinity, is first reserved in the log: see
// capacity.Ledger. The binding is then written with just that placement, and the room is released once the pods exist.

// longestReservation ends the wait for the pods of an applied copy whose status does not tell of them.
const longestReservation = 5 * time.Minute

func (p *placer) needs() capacity.Demand {
	if p.demand == nil {
		p.demand = new(capacity.DemandOf(p.Draft))
	}
	return *p.demand
}

// room is for place.Request.Room.
func (p *placer) room(cluster string) place.Room {
	if room := p.Ledger.Room(cluster); room != nil {
		return place.Room{Fit: room.Fit(p.needs()), Known: room.Known()}
	}
	unknown := place.Room{Fit: capacity.Fit{Limit: "it has not reported its capacity"}}
	i := slices.IndexFunc(p.Clusters, func(m *api.Member) bool { return m.Name == cluster })
	if due := p.Lookup.CapacityDue(p.Clusters[i]); p.Now.Before(due) && !p.Fleet.IsSilent(cluster) {
		unknown.AwaitedUntil = due
	}
	return unknown
}

// basis is a hash of all that a placement is made from, but for the members.
func (p *placer) basis(r place.Request) string {
	spec := p.Draft.Spec
	return Digest(fmt.Appendf(nil, "%q%v%v%d%q%q%q%q", r.UID, r.Current, r.Fresh, r.Replicas, spec.Placement,
		spec.ReplicaRequirements, spec.Components, spec.AffinityGroups))
}

// reserved returns the placement that was granted for a request, if there is one and it is still valid.
func (p *placer) reserved(request place.Request) (result place.Result, ok bool) {
	granted := p.Ledger.Of(p.Template.Key())
	if granted.GetBasis() == "" || granted.GetBasis() != p.basis(request) {
		return result, false
	}
	// Below they pass for current targets, which no taint and no eviction rules out.
	names := clustersOf(granted.GetPlacement())
	for _, m := range p.Clusters {
		isNew := slices.Contains(names, m.Name) &&
			!slices.ContainsFunc(request.Current, func(t api.TargetCluster) bool { return t.Name == m.Name })
		if isNew && request.RulesOut(m) {
			return result, false
		}
	}
	request.Current, request.Fresh, request.Steady = nil, false, true
	for _, t := range granted.GetPlacement() {
		request.Current = append(request.Current, api.TargetCluster{Name: t.GetCluster(), Replicas: t.GetReplicas()})
	}
	result = place.Place(request, p.Clusters, p.Explain)
	return result, result.Scheduled && slices.EqualFunc(result.Targets, request.Current, place.SameTarget)
}

func (p *placer) placeAndReserve(request place.Request) {
	if result, ok := p.reserved(request); ok {
		p.Result, p.Reserved = result, true
		return
	}
	p.Result = place.Place(request, p.Clusters, p.Explain)
	p.lookAgain(p.AwaitedUntil)
	r := &event.Reservation{AffinityGroup: p.Draft.AffinityGroup(), AntiAffinityGroup: p.Draft.AntiAffinityGroup()}
	for _, t := range p.Targets {
		same := func(old api.TargetCluster) bool { return old.Name == t.Name }
		if len(p.Draft.Spec.AffinityGroups) > 0 && !slices.ContainsFunc(request.Current, same) {
			r.NewClusters = append(r.NewClusters, t.Name)
		}
	}
	for _, g := range p.Grown {
		r.Added = append(r.Added, &event.Target{Cluster: g.Cluster, Replicas: g.Replicas, Room: g.Room})
	}
	if r.Added != nil {
		r.Demand = p.needs().Encode()
	}
	switch resume := p.Lookup.ReservationsResume(); {
	case r.Added == nil && r.NewClusters == nil:
	case p.Now.Before(resume):
		p.Result = place.Await(request, p.Clusters, resume, "it waits a moment for the placements from before a baseline")
		p.lookAgain(resume)
	default:
		r.Ref, r.Basis, r.Placement = p.Template.GetRef(), p.basis(request), targetsOf(p.Targets)
		p.Reservation = r
	}
}

// Release returns what gives back the parts of a template's reservation, which may be nil, that have done their job.
// It is nil if none has. It is for a binding that needs no write. NextLook is when the answer will change by itself.
func (r *Result) Release(granted *fleet.Reservation, now time.Time) (release *event.Reservation, nextLook time.Time) {
	release = &event.Reservation{Ref: granted.GetRef(), Release: true}
	// A release covers all that a cluster has reserved, so its newest room decides.
	newest := map[string]*fleet.ReservedRoom{}
	for _, room := range granted.GetRooms() {
		if room.GetReleased() == 0 {
			newest[room.GetCluster()] = room
		}
	}
	for cluster, room := range newest {
		c, limit := r.Copy(cluster), time.Unix(0, room.GetTime()).Add(longestReservation)
		switch {
		case c == nil || c.Destination == nil || !c.Destination.Placed || c.State == Finished:
		case c.State != Applied:
			continue
		case !r.hasPods(c) && now.Before(limit):
			nextLook = api.Earliest(nextLook, limit)
			continue
		}
		release.Released = append(release.Released, cluster)
	}
	slices.Sort(release.Released)
	// The placement alone is worth a release only where it binds other workloads, or nothing else is left.
	grouped := granted.GetAffinityGroup()+granted.GetAntiAffinityGroup() != ""
	if release.Released == nil && (granted.GetBasis() == "" || !grouped && len(newest) > 0) {
		return nil, nextLook
	}
	return release, nextLook
}

// hasPods reports whether an applied copy's status shows that all of its pods exist.
func (r *Result) hasPods(c *Copy) bool {
	own := gjson.ParseBytes(c.Observed.GetStatus())
	pods := max(own.Get("replicas").Int(), own.Get("active").Int())
	return c.Destination.Replicas > 0 && pods >= int64(c.Destination.Replicas) || r.Health(c) == status.Healthy
}
