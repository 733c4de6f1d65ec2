package copies

// Autoscaling says how far the HorizontalPodAutoscalers in a member decide a copy's replicas.
type Autoscaling int

// A greater value beats a lesser one.
const (
	// NotAutoscaled has no autoscaler.
	NotAutoscaled Autoscaling = iota
	// AutoscalerStalled has one that cannot compute a number, as when metrics are missing. Its last number stands, since
	// the outage may be short, but an edit of the template's replicas arrives.
	AutoscalerStalled
	// Autoscaled has one that acts, except on a workload at zero replicas.
	Autoscaled
	// AutoscaledFromZero has one that acts at zero too, or whose controller does, as KEDA's.
	AutoscaledFromZero
)

// actsOn reports whether an object's present number of replicas is the autoscaler's.
func (a Autoscaling) actsOn(o *Object) bool {
	n := replicas(o.Raw)
	return a == AutoscaledFromZero || a != NotAutoscaled && (n == nil || *n != 0)
}

// yieldsTo reports whether a number, which may be nil, is an edit at the hub that beats the autoscaler.
// An edit to zero does, as it does in one cluster.
func (a Autoscaling) yieldsTo(wanted *int32, have *Object) bool {
	if wanted == nil || have.Mark == nil || have.Mark.Replicas == nil || *have.Mark.Replicas == *wanted {
		return false
	}
	return a == AutoscalerStalled || a == Autoscaled && *wanted == 0
}
