package delivery

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/engine/bind"
	"github.com/swell-io/swell/internal/engine/capacity"
	"github.com/swell-io/swell/internal/engine/failover"
	"github.com/swell-io/swell/internal/engine/place"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/fleet"
	"github.com/swell-io/swell/internal/model/object"
)

// PlaceInput is all that Place reads.
type PlaceInput struct {
	Template *object.Meta
	// Versions are those in which the hub serves its kind.
	Versions []string
	// Draft is the binding to place, and Rules the placement that its policy asks for.
	Draft *api.Binding
	Rules *api.Placement
	// Workload says that the template's kind has replicas.
	Workload bool
	// Clusters are those that may be chosen, in order of name. Fleet says how they stand.
	Clusters []*api.Member
	Fleet    *failover.Fleet
	Ledger   *capacity.Ledger
	// Copies and Now are as in Input.
	Copies map[string]*fleet.Copy
	Now    time.Time
	Lookup PlaceLookup
	// Explain asks why each cluster was or was not chosen.
	Explain bool
}

// PlaceLookup fetches the inputs that cost something, and that most placements do not need.
type PlaceLookup interface {
	// Body returns the template; empty if it is too large for the log.
	Body() []byte
	// AsItStands returns the plan for the binding that the hub has; nil if it has none.
	AsItStands() *Result
	// Group returns the bindings of the namespace that are in a group of a workloadAffinity.
	Group(name string) []*api.Binding
	// HasWorkloads reports whether any workload of the namespace is still in a cluster.
	HasWorkloads(cluster string) bool
	// CapacityDue returns until when a cluster that has reported no capacity is waited for.
	CapacityDue(m *api.Member) time.Time
	// ReservationsResume returns until when nothing may be reserved; zero if there is no such time.
	ReservationsResume() time.Time
}

// A Placement is where a template belongs, and what that takes.
type Placement struct {
	place.Result
	// Begun and Ended are the evictions that the binding's write begins and ends.
	Begun, Ended []api.Eviction
	// Notes says, by cluster, how the template stands where it is to leave.
	Notes map[string]failover.Note
	// Reservation has to be granted before the binding is written; nil if none is needed.
	Reservation *event.Reservation
	// Reserved says that this is the placement which the template's reservation is for.
	Reserved bool
	// NeedsRoom says that the placement may change when a member has more room, or answers again.
	NeedsRoom bool
	// NextLook is when it will change without any news; zero for never.
	NextLook time.Time
}

// Place chooses a binding's clusters, and writes them and its evictions into the draft. It runs before Plan, so that
// they go out with the binding's own write. Its steps are: evictions that begin, placement, evictions that end, and the
// reservation of room.
func Place(in PlaceInput) (*Placement, error) {
	draft, template := in.Draft, in.Template
	current := api.ParseTargets(draft.Spec.Clusters)
	unfinished := func(t api.TargetCluster) bool {
		return finishedJob(template, draft, t.Name, in.Copies[t.Name].GetObserved()) == nil
	}
	if draft.Meta == nil {
		current = running(in)
	}
	p := &placer{PlaceInput: in}
	evictions := failover.Begin(failover.Input{
		Binding: draft, Placement: in.Rules, Targets: current, Fleet: in.Fleet, Now: in.Now, Lookup: p,
	})
	trigger := pendingTrigger(draft)
	request := p.request(evictions.Targets, evictions.Bars)
	request.Fresh = trigger != ""
	request.Steady = !request.Fresh && (evictions.Evictions != nil || p.isSteady())

	// To move a finished Job would run it again.
	if draft.Meta != nil && len(current) > 0 && !slices.ContainsFunc(current, unfinished) {
		p.Result = place.Result{
			Targets: current, Scheduled: true, Reason: place.ReasonSuccess,
			Message: "the Job has finished, and stays where it ran",
		}
	} else {
		p.placeAndReserve(request)
	}
	evictions.End(p.Targets)

	p.Begun, p.Ended, p.Notes = evictions.Begun, evictions.Ended, evictions.Notes
	p.NeedsRoom = p.NeedsRoom || p.Reason == place.ReasonNoRoom
	p.lookAgain(evictions.NextLook)
	if p.Scheduled && request.Fresh {
		draft.SetMark(api.RescheduledAnnotation, trigger)
	}
	p.mark(request, evictions)
	return &p.Placement, bind.Place(draft, p.Targets, evictions.Evictions)
}

// A placer works out one Placement.
type placer struct {
	PlaceInput
	Placement

	demand *capacity.Demand // Nil until needed, as groups is.
	groups *groups
}

func (p *placer) request(current []api.TargetCluster, bars func(cluster string) string) place.Request {
	template, job := p.Template, p.Template.Key().Kind == api.Job
	r := place.Request{
		UID: template.GetUid(), GVK: template.GetRef().GVK(), Placement: p.Rules, Current: current,
		Workload: p.Workload, Replicas: p.Draft.Spec.Replicas, Rigid: job, OtherVersions: p.Versions,
		Indivisible: job && mayBeIndexed(p.Lookup.Body()), Envelope: api.IsEnvelope(template.Key().Kind),
		Silent: p.Fleet.IsSilent, Room: p.room, Now: p.Now,
		Barred: func(cluster string) string { return cmp.Or(bars(cluster), p.barredByGroup(cluster)) },
	}
	// The last tick may be long ago.
	if created := time.Unix(template.GetCreated(), 0); created.After(r.Now) {
		r.Now = created
	}
	if p.Draft.Spec.Components != nil {
		r.Components = p.needs().Components
	}
	return r
}

// pendingTrigger returns a binding's rescheduleTriggeredAt, unless Swell or Karmada has acted on it.
func pendingTrigger(b *api.Binding) string {
	trigger, done := b.Spec.RescheduleAt, b.Mark(api.RescheduledAnnotation)
	at, _ := time.Parse(time.RFC3339, trigger)
	last := gjson.GetBytes(b.Status, "lastScheduledTime")
	byKarmada := done == "" && last.Exists() && !at.After(last.Time())
	if trigger == done || byKarmada {
		return ""
	}
	return trigger
}

// steadyMark changes with all that ends a steady division.
func (p *placer) steadyMark() string {
	return Digest(fmt.Appendf(nil, "%d%s", p.Draft.Spec.Replicas, p.Draft.Spec.Placement))[:16]
}

func (p *placer) isSteady() bool {
	mark := p.Draft.Mark(api.SteadyAnnotation)
	return mark != "" && mark == p.steadyMark()
}

// mark keeps on the binding what later decisions have to know of this one.
func (p *placer) mark(request place.Request, evictions *failover.Result) {
	draft, steady := p.Draft, ""
	if (request.Steady || p.Diverted) && request.ByStaticWeight() {
		steady = p.steadyMark()
	}
	preserved := evictions.PreservedMark()
	draft.SetMark(api.SteadyAnnotation, steady)
	draft.SetMark(api.PreservedAnnotation, preserved)
	draft.SetList(api.UnhealthyAnnotation, evictions.Unhealthy)

	replaced := append(draft.List(api.ReplacedAnnotation), evictions.Replaced...)
	replaced = slices.DeleteFunc(replaced, func(name string) bool {
		return !p.Fleet.Has(name) || slices.ContainsFunc(p.Targets, func(t api.TargetCluster) bool { return t.Name == name })
	})
	slices.Sort(replaced)
	draft.SetList(api.ReplacedAnnotation, slices.Compact(replaced))
}

func (p *placer) lookAgain(at time.Time) { p.NextLook = api.Earliest(p.NextLook, at) }

func mayBeIndexed(job []byte) bool {
	return len(job) == 0 || gjson.GetBytes(job, "spec.completionMode").Str == "Indexed"
}

// running returns where the template has copies, so that a binding that was deleted by hand comes back as it was,
// and a template that is made again takes its copies over. A new Job is a new run, and is placed anew.
func running(in PlaceInput) (targets []api.TargetCluster) {
	for _, m := range in.Clusters {
		o := in.Copies[m.Name].GetObserved()
		if o.Live() && (o.GetTemplateUid() == in.Template.GetUid() || in.Template.Key().Kind != api.Job) {
			targets = append(targets, api.TargetCluster{Name: m.Name, Replicas: o.GetReplicas()})
		}
	}
	return targets
}
