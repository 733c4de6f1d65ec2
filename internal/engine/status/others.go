package status

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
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

// sumService gives no status to a Service that may not have addresses.
func sumService(f aggregation) ([]byte, error) {
	if !balanced(f.template) {
		return nil, nil
	}
	return sumAddresses(f)
}

// sumAddresses lists the load balancers of all members, each once.
func sumAddresses(f aggregation) ([]byte, error) {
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
	}
	for _, a := range slices.CompactFunc(all, func(a, b gjson.Result) bool { return compare(a, b) == 0 }) {
		sum.LoadBalancer.Ingress = append(sum.LoadBalancer.Ingress, jsontext.Value(a.Raw))
	}
	return encode(sum)
}

func claimBound(o *observed) bool { return o.field("phase").Str == "Bound" }

func sumPhase(order ...string) func(aggregation) ([]byte, error) {
	return func(f aggregation) ([]byte, error) { return encode(map[string]string{"phase": f.phase(order...)}) }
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

func budgetMet(o *observed) bool {
	return o.field("currentHealthy").Int() >= o.field("desiredHealthy").Int()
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
			sum.DisruptedPods[f.entries[i].ClusterName+"/"+name] = evicted
		}
	}
	return encode(sum)
}

func sumAutoscaler(f aggregation) ([]byte, error) {
	return encode(counts{"currentReplicas": f.total("currentReplicas"), "desiredReplicas": f.total("desiredReplicas")})
}
