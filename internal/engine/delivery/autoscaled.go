package delivery

import (
	"math"

	"github.com/swell-io/swell/internal/engine/place"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// AutoscaledReplicas returns the number that the members' autoscalers have chosen for a divided Deployment or
// StatefulSet, if the template has another. That takes an applied copy with an autoscaler in every target: a target
// without one would get a part of each rise, and so add to the next.
func (r *Result) AutoscaledReplicas(placement *api.Placement) (replicas int32, differs bool) {
	if r == nil || r.Placement == nil || !r.Placement.Scheduled || !place.Divides(placement) {
		return 0, false
	}
	deployment := object.Kind{Group: "apps", Kind: "Deployment"}
	b := r.in.Bindings.Desired
	if kind := r.in.Key.Kind; kind != deployment && kind != statefulSet || b.Spec.Evictions != nil {
		return 0, false
	}
	sum, smallest := int64(0), int64(math.MaxInt32)
	for _, c := range r.Copies {
		if c.Destination == nil || !c.Destination.Placed {
			continue
		}
		if c.State != Applied || !c.SilentSince().IsZero() || !c.Observed.GetAutoscaled() || c.Observed.GetReplicas() <= 0 {
			return 0, false
		}
		sum, smallest = sum+int64(c.Observed.GetReplicas()), min(smallest, int64(c.Destination.Replicas))
	}
	// A number that leaves a member no share would delete a copy that runs.
	now := int64(b.Spec.Replicas)
	keepsAll := sum*smallest >= now
	if place.Aggregates(placement) {
		keepsAll = sum > now-smallest
	}
	return int32(sum), sum > 0 && sum <= math.MaxInt32 && sum != now && keepsAll
}
