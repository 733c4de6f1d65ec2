package core

import (
	"time"

	"github.com/swell-io/swell/internal/engine/bind"
	"github.com/swell-io/swell/internal/engine/capacity"
	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
)

// place chooses the draft's clusters. Refreshed says that the draft is being made from the template as it is.
// One that lags behind its template stays where it is, since a new cluster could not be given what the others run.
// So does one whose policy was deleted.
func (d *drafter) place(draft *api.Binding, refreshed bool) {
	c, template, rules := d.core, d.template.meta, d.core.placement(draft)
	c.trigger(draft, d.template.key)
	if rules == nil || !bind.Placeable(draft) || !refreshed && !bind.Stamped(draft, template) ||
		delivery.LostPolicy(draft) {
		return
	}
	d.copies = c.copies(d.template.key)
	var err error
	d.placement, err = delivery.Place(delivery.PlaceInput{
		Template: template, Draft: draft, Rules: rules, Workload: c.isWorkload(template),
		Versions: d.template.resource.GetVersions(), Clusters: c.Members(), Fleet: c.Standing(), Ledger: c.Ledger(),
		Copies: d.copies, Now: c.now(), Lookup: &placeLookup{drafter: d}, Explain: d.template.explain,
	})
	if err != nil {
		d.Fail(event.ReasonScheduleFailed, err)
	}
}

// Ledger returns the members' room. Only the core may change it.
func (c *Core) Ledger() *capacity.Ledger {
	if c.ledger == nil {
		c.ledger = capacity.NewLedger(c.Index)
	}
	return c.ledger
}

// now returns the time of the last tick.
func (c *Core) now() time.Time { return time.Unix(0, c.Index.Cursor().GetTick()) }

// A placeLookup implements delivery.PlaceLookup for one template.
type placeLookup struct {
	*drafter
	asItStands *delivery.Result // Nil until needed.
}

func (l *placeLookup) Body() []byte { return l.core.Index.Body(l.template.key) }

func (l *placeLookup) AsItStands() *delivery.Result {
	if l.asItStands == nil && l.current != nil {
		l.asItStands = l.core.planFor(l.template, l.current, l.copies)
	}
	return l.asItStands
}

func (l *placeLookup) Group(name string) (bindings []*api.Binding) {
	if name == "" {
		return nil
	}
	for key := range l.core.Index.BindingsIn(index.InGroup(l.template.key.Namespace, name)) {
		if b := l.core.sharedBinding(key); b != nil {
			bindings = append(bindings, b)
		}
	}
	return bindings
}

func (l *placeLookup) HasWorkloads(cluster string) bool {
	return l.core.Index.Count(index.WorkloadsIn(cluster, l.template.key.Namespace), 1) > 0
}

// capacityWait is how long after Swell's start, or a member's joining, a division by room waits for its capacity.
const capacityWait = 30 * time.Second

func (l *placeLookup) CapacityDue(m *api.Member) time.Time {
	if l.core.supposed || l.core.Index.Member(m.Name).OlderCourier() {
		return time.Time{}
	}
	if started := l.core.Standing().Started; started.After(m.CreationTimestamp.Time) {
		return started.Add(capacityWait)
	}
	return m.CreationTimestamp.Add(capacityWait)
}

// A routine baseline clears the ledger while placing goes on. So new reservations wait until those that were cleared
// show in the bindings and in the members' capacities.
const reservationsPause = 5 * time.Second

func (l *placeLookup) ReservationsResume() time.Time {
	if began := l.core.Index.Cursor().GetRoutineBaseline(); began != 0 && !l.core.supposed {
		return time.Unix(0, began).Add(reservationsPause)
	}
	return time.Time{}
}

// reserve has a verdict ask for the room that its placement needs, or give back what it no longer does.
func (c *Core) reserve(v *Verdict, placement *delivery.Placement) {
	if placement != nil {
		v.reservation, v.needsRoom = placement.Reservation, placement.NeedsRoom
	}
	if granted := c.Ledger().Of(v.Key); granted != nil && v.reservation == nil {
		var nextLook time.Time
		v.release, nextLook = v.Delivery.Release(granted, c.now())
		v.NextLook = api.Earliest(v.NextLook, nextLook)
	}
}
