package status

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// A builtin has Swell's own status rules for a kind. Without reflect, a copy's whole status is shown in its binding.
// Without healthy, a copy is judged as a custom kind's is. Without sum, the template gets no status.
type builtin struct {
	reflect func(*observed) ([]byte, error)
	healthy func(*observed) bool
	sum     func(aggregation) ([]byte, error)
	// readsSpec says that healthy or sum reads a copy's Object.
	readsSpec bool
}

var (
	pod        = object.Kind{Kind: "Pod"}
	definition = object.Kind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
)

var builtins = map[object.Kind]builtin{
	{Group: "apps", Kind: "Deployment"}:  deployment.builtin(),
	{Group: "apps", Kind: "StatefulSet"}: statefulSet.builtin(),
	{Group: "apps", Kind: "ReplicaSet"}:  replicaSet.builtin(),
	{Group: "apps", Kind: "DaemonSet"}:   daemonSet.builtin(),
	{Kind: "ReplicationController"}:      replicaSet.builtin(),

	api.Job: {
		reflect: only("active", "succeeded", "failed", "conditions", "startTime", "completionTime"),
		healthy: jobHealthy, sum: sumJob,
	},
	{Group: "batch", Kind: "CronJob"}: {sum: sumCronJob},
	pod:                               {healthy: podHealthy, sum: sumPod},

	{Kind: "Service"}: {reflect: reflectService, healthy: serviceHealthy, sum: sumService, readsSpec: true},
	{Group: "networking.k8s.io", Kind: "Ingress"}: {healthy: hasAddress, sum: sumIngress},

	{Kind: "PersistentVolume"}:      {healthy: volumeUsable, sum: sumVolume},
	{Kind: "PersistentVolumeClaim"}: {healthy: claimBound, sum: sumClaim},

	{Group: "policy", Kind: "PodDisruptionBudget"}: {
		reflect: only("currentHealthy", "desiredHealthy", "disruptionsAllowed", "expectedPods", "disruptedPods"),
		healthy: budgetMet, sum: sumBudget,
	},
	{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}: {
		reflect: only("currentReplicas", "desiredReplicas"), healthy: autoscalerWorks, sum: sumAutoscaler,
	},
	{Group: "certificates.k8s.io", Kind: "CertificateSigningRequest"}: {healthy: certificateIssued},
	{Group: "flowcontrol.apiserver.k8s.io", Kind: "FlowSchema"}:       {healthy: hasPriorityLevel},
}

// omitLikeKubernetes gives omitempty the meaning that Kubernetes' types expect.
var omitLikeKubernetes = jsonv1.OmitEmptyWithLegacySemantics(true)

func encode[T any](status T) ([]byte, error) {
	raw, err := json.Marshal(status, omitLikeKubernetes)
	if err != nil {
		return nil, err
	}
	return object.Canonical(jsontext.Value(raw))
}

// only reflects some fields of the status.
func only(fields ...string) func(*observed) ([]byte, error) {
	return func(o *observed) ([]byte, error) {
		kept := map[string]jsontext.Value{}
		for _, name := range fields {
			if value := o.field(name); value.Exists() {
				kept[name] = jsontext.Value(value.Raw)
			}
		}
		return encode(kept)
	}
}

// decode reads each member's status. A member without one gives the zero value.
func decode[T any](f aggregation) ([]T, error) {
	all := make([]T, len(f.members))
	for i, m := range f.members {
		// The library's error is dropped, since its wording varies between processes and results must not.
		if m.Status != nil && json.Unmarshal(m.Status, &all[i]) != nil {
			return nil, fmt.Errorf("the status from %s is not one of this kind", m.Cluster)
		}
	}
	return all, nil
}

// field reads one field of each member's status.
func (f aggregation) field(path string) []gjson.Result {
	values := make([]gjson.Result, len(f.members))
	for i, m := range f.members {
		values[i] = m.field(path)
	}
	return values
}

// total adds one counter up.
func (f aggregation) total(name string) (n int64) {
	for _, value := range f.field(name) {
		n += value.Int()
	}
	return n
}
