package delivery

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/engine/place"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/fleet"
	"github.com/swell-io/swell/internal/model/object"
)

// PlaceInput is all that Place reads.
type PlaceInput struct {
	Template *object.Meta
	// Body returns the template; empty if it is too large for the log.
	Body func() []byte
	// Versions are those in which the hub serves its kind.
	Versions []string
	// Draft is the binding to place, and Placement what its policy asks for.
	Draft     *api.Binding
	Placement *api.Placement
	// Workload says that the template's kind has replicas.
	Workload bool
	// Clusters are those that may be chosen, in order of name.
	Clusters []*api.Member
	// Copies is as in Input.
	Copies map[string]*fleet.Copy
	// Explain asks why each cluster was or was not chosen.
	Explain bool
}

// Place chooses a binding's clusters. It runs before Plan, so that they go out with the binding's own write.
func Place(in PlaceInput) *place.Result {
	draft, template := in.Draft, in.Template
	current := api.ParseTargets(draft.Spec.Clusters)
	unfinished := func(t api.TargetCluster) bool {
		return finishedJob(template, draft, t.Name, in.Copies[t.Name].GetObserved()) == nil
	}
	// To move a finished Job would run it again.
	if len(current) > 0 && !slices.ContainsFunc(current, unfinished) {
		return &place.Result{
			Targets: current, Scheduled: true, Reason: place.ReasonSuccess,
			Message: "the Job has finished, and stays where it ran",
		}
	}
	if draft.Meta == nil {
		current = running(in)
	}
	job := template.Key().Kind == api.Job
	return new(place.Place(place.Request{
		UID: template.GetUid(), GVK: template.GetRef().GVK(), Placement: in.Placement, Current: current,
		Workload: in.Workload, Replicas: draft.Spec.Replicas, Components: draft.Spec.Components != nil,
		Failover: len(draft.Spec.Failover) > len("{}"), Rigid: job, OtherVersions: in.Versions,
		Indivisible: job && mayBeIndexed(in.Body()), Envelope: api.IsEnvelope(template.Key().Kind),
	}, in.Clusters, in.Explain))
}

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
