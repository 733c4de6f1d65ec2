package status

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const addresses = "loadBalancer.ingress"

func balanced(service []byte) bool { return gjson.GetBytes(service, "spec.type").Str == "LoadBalancer" }

func hasAddress(o *observed) bool {
	return slices.ContainsFunc(o.field(addresses).Array(), func(a gjson.Result) bool {
		return a.Get("ip").Str != "" || a.Get("hostname").Str != ""
	})
}

func serviceHealthy(o *observed) bool { return !balanced(o.Object) || hasAddress(o) }

// reflectService also shows the address of a copy that an override has made a load balancer.
func reflectService(o *observed) ([]byte, error) {
	if !hasAddress(o) {
		return nil, nil
	}
	return only("loadBalancer")(o)
}

// sumService gives no status to a Service that may not have addresses. kstatus does not wait for an address in a
// member, so it waits at the hub only until the Service is applied.
func sumService(f aggregation) ([]byte, error) {
	if !balanced(f.Body) {
		return nil, nil
	}
	return sumAddresses(f, f.reconcilingUntil(applied))
}

// sumIngress has no conditions to give, as an Ingress has no such field.
func sumIngress(f aggregation) ([]byte, error) { return sumAddresses(f, nil) }

// sumAddresses lists the load balancers of all members that answer, each once.
func sumAddresses(f aggregation, conditions []condition) ([]byte, error) {
	var all []gjson.Result
	for _, list := range f.field(addresses) {
		all = append(all, list.Array()...)
	}
	compare := func(a, b gjson.Result) int {
		return cmp.Or(cmp.Compare(a.Get("hostname").Str, b.Get("hostname").Str),
			cmp.Compare(a.Get("ip").Str, b.Get("ip").Str))
	}
	slices.SortStableFunc(all, compare)
	var sum struct {
		LoadBalancer struct {
			Ingress []jsontext.Value `json:"ingress,omitempty"`
		} `json:"loadBalancer"`
		Conditions []condition `json:"conditions,omitempty"`
	}
	sum.Conditions = conditions
	for _, a := range slices.CompactFunc(all, func(a, b gjson.Result) bool { return compare(a, b) == 0 }) {
		sum.LoadBalancer.Ingress = append(sum.LoadBalancer.Ingress, jsontext.Value(a.Raw))
	}
	return encode(sum)
}

func claimBound(o *observed) bool { return o.field("phase").Str == "Bound" }

// sumClaim gives a bound claim the smallest capacity that a member has, so that it shows a new size only once every
// volume has grown.
func sumClaim(f aggregation) ([]byte, error) {
	members, err := decode[corev1.PersistentVolumeClaimStatus](f)
	if err != nil {
		return nil, err
	}
	sum := struct {
		Phase      string                              `json:"phase"`
		Modes      []corev1.PersistentVolumeAccessMode `json:"accessModes,omitempty"`
		Capacity   corev1.ResourceList                 `json:"capacity,omitempty"`
		Conditions []condition                         `json:"conditions,omitempty"`
	}{Phase: f.phase("Lost", "Pending", "Bound"), Conditions: f.reconcilingUntil(applied)}
	if sum.Phase == "Bound" {
		smallest := slices.MinFunc(members, func(a, b corev1.PersistentVolumeClaimStatus) int {
			return a.Capacity.Storage().Cmp(*b.Capacity.Storage())
		})
		sum.Modes, sum.Capacity = smallest.AccessModes, smallest.Capacity
	}
	return encode(sum)
}

func volumeUsable(o *observed) bool {
	return slices.Contains([]string{"Available", "Bound", "Released"}, o.field("phase").Str)
}

func sumVolume(f aggregation) ([]byte, error) {
	return encode(struct {
		Phase   string `json:"phase"`
		Message string `json:"message,omitempty"`
	}{f.phase("Failed", "Pending", "Available", "Bound", "Released"), silence(f.members)})
}

// phase returns the first of the phases that some member is in. A member without a phase is Pending.
func (f aggregation) phase(order ...string) string {
	const pending = "Pending"
	phases := f.field("phase")
	for _, phase := range order {
		if slices.ContainsFunc(phases, func(p gjson.Result) bool { return cmp.Or(p.Str, pending) == phase }) {
			return phase
		}
	}
	return pending
}

// budgetMet does not take the zeros of a budget that no controller has looked at for enough pods.
func budgetMet(o *observed) bool {
	healthy := o.field("currentHealthy").Int()
	counted := o.current() || healthy > 0 && !o.field(observedGeneration).Exists()
	return counted && healthy >= o.field("desiredHealthy").Int()
}

func sumBudget(f aggregation) ([]byte, error) {
	members, err := decode[policyv1.PodDisruptionBudgetStatus](f)
	if err != nil {
		return nil, err
	}
	sum := policyv1.PodDisruptionBudgetStatus{DisruptedPods: map[string]metav1.Time{}}
	for i, m := range members {
		sum.CurrentHealthy += m.CurrentHealthy
		sum.DesiredHealthy += m.DesiredHealthy
		sum.ExpectedPods += m.ExpectedPods
		sum.DisruptionsAllowed += m.DisruptionsAllowed
		for name, evicted := range m.DisruptedPods {
			sum.DisruptedPods[f.members[i].Cluster+"/"+name] = evicted
		}
	}
	// As kstatus does in a member, the hub waits until the budget is computed, and not until it is met.
	computed := func(m Member) bool { return m.Applied && !m.outdates(gjson.ParseBytes(m.Status)) }
	sum.ObservedGeneration = f.earlierGeneration()
	if f.all(computed) {
		sum.ObservedGeneration = f.Generation
	}
	for _, c := range f.reconcilingUntil(computed) {
		sum.Conditions = append(sum.Conditions, metav1.Condition{
			Type: c.Type, Status: metav1.ConditionTrue, Reason: c.Reason, Message: c.Message,
		})
	}
	return encode(sum)
}

// autoscalerWorks is also true of one that rests because its target has no replicas.
func autoscalerWorks(o *observed) bool {
	rests := o.condition("ScalingActive").Get("reason").Str == "ScalingDisabled"
	return !o.is("AbleToScale", isFalse) && (rests || !o.is("ScalingActive", isFalse))
}

func sumAutoscaler(f aggregation) ([]byte, error) {
	return encode(workloadStatus{
		Counts:     counts{currentPods: f.total(currentPods), desired: f.total(desired)},
		Conditions: f.reconcilingUntil(applied),
	})
}

func certificateIssued(o *observed) bool { return o.field("certificate").Str != "" }

func hasPriorityLevel(o *observed) bool { return !o.is("Dangling", isTrue) }
