package status_test

import (
	"cmp"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/engine/status"
)

func TestHealth(t *testing.T) {
	const (
		healthy, unhealthy, unknown = status.Healthy, status.Unhealthy, status.Unknown

		address  = `{loadBalancer: {ingress: [{ip: 192.0.2.1}]}}`
		balancer = `spec: {type: LoadBalancer}`
		onDelete = `spec: {updateStrategy: {type: OnDelete}}`
		canary   = `spec: {updateStrategy: {rollingUpdate: {partition: 1}}}`
		started  = `startTime: "2026-01-01T00:00:00Z"`
		widgets  = "Widget.example.com" // It has the status subresource, and a Note has not.
	)
	// Each case is a kind, the status of a copy with two replicas and generation 1, its health, and its spec.
	for _, c := range [][4]string{
		{"Deployment.apps", `{observedGeneration: 1, replicas: 2, updatedReplicas: 2, availableReplicas: 2}`, healthy},
		{"Deployment.apps", `{observedGeneration: 0, replicas: 2, updatedReplicas: 2, availableReplicas: 2}`, unhealthy},
		{"Deployment.apps", `{observedGeneration: 1, replicas: 2, updatedReplicas: 1, availableReplicas: 2}`, unhealthy},
		{"Deployment.apps", `{observedGeneration: 1, replicas: 2, updatedReplicas: 2, availableReplicas: 1}`, unhealthy},
		// The available pods are the old ones.
		{"Deployment.apps", `{observedGeneration: 1, replicas: 4, updatedReplicas: 2, availableReplicas: 2}`, unhealthy},
		{"Deployment.apps", `{observedGeneration: 1, replicas: 2, updatedReplicas: 2, availableReplicas: 2,
  conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}`, unhealthy},
		{"Deployment.apps", `null`, unhealthy},

		{"StatefulSet.apps", `{observedGeneration: 1, updatedReplicas: 2, availableReplicas: 2}`, healthy},
		{"StatefulSet.apps", `{observedGeneration: 1, updatedReplicas: 2}`, unhealthy},
		{"StatefulSet.apps", `{observedGeneration: 1, updatedReplicas: 1, availableReplicas: 2}`, unhealthy},
		{"StatefulSet.apps", `{observedGeneration: 1, availableReplicas: 2}`, healthy, onDelete},
		{"StatefulSet.apps", `{observedGeneration: 1, availableReplicas: 1}`, unhealthy, onDelete},
		{"StatefulSet.apps", `{observedGeneration: 1, updatedReplicas: 1, availableReplicas: 2}`, healthy, canary},
		{"StatefulSet.apps", `{observedGeneration: 1, updatedReplicas: 1, availableReplicas: 1}`, unhealthy, canary},
		{"StatefulSet.apps", `{observedGeneration: 1, availableReplicas: 2}`, unhealthy, canary},

		{"ReplicaSet.apps", `{observedGeneration: 1, availableReplicas: 2}`, healthy},
		{"ReplicaSet.apps", `{observedGeneration: 1, availableReplicas: 1}`, unhealthy},
		{"ReplicaSet.apps", `{observedGeneration: 1, availableReplicas: 2, conditions: [{type: ReplicaFailure, status: "True"}]}`, unhealthy},
		{"ReplicationController", `{observedGeneration: 1, availableReplicas: 2}`, healthy},
		{"ReplicationController", `{observedGeneration: 1, availableReplicas: 1}`, unhealthy},

		{"DaemonSet.apps", `{observedGeneration: 1, desiredNumberScheduled: 3, updatedNumberScheduled: 3, numberAvailable: 3}`, healthy},
		{"DaemonSet.apps", `{observedGeneration: 1, desiredNumberScheduled: 3, updatedNumberScheduled: 2, numberAvailable: 3}`, unhealthy},
		{"DaemonSet.apps", `{observedGeneration: 1, desiredNumberScheduled: 3, numberAvailable: 3}`, healthy, onDelete},
		{"DaemonSet.apps", `{observedGeneration: 1, desiredNumberScheduled: 3, numberAvailable: 2}`, unhealthy, onDelete},

		{"Job.batch", `null`, unhealthy},
		{"Job.batch", `{` + started + `, active: 1}`, healthy},
		{"Job.batch", `{conditions: [{type: Suspended, status: "True"}]}`, healthy},
		{"Job.batch", `{` + started + `, conditions: [{type: Complete, status: "True"}]}`, healthy},
		{"Job.batch", `{` + started + `, conditions: [{type: FailureTarget, status: "True"}]}`, unhealthy},
		{"Job.batch", `{` + started + `, conditions: [{type: Failed, status: "True"}]}`, unhealthy},
		{"CronJob.batch", `{lastScheduleTime: "2026-01-01T00:00:00Z"}`, healthy},

		{"Service", address, healthy, balancer},
		{"Service", `{loadBalancer: {}}`, unhealthy, balancer},
		{"Service", `{loadBalancer: {}}`, healthy},
		{"Ingress.networking.k8s.io", address, healthy},
		{"Ingress.networking.k8s.io", `{loadBalancer: {ingress: [{}]}}`, unhealthy},
		{"PersistentVolumeClaim", `{phase: Bound}`, healthy},
		{"PersistentVolumeClaim", `{phase: Pending}`, unhealthy},
		{"PersistentVolume", `{phase: Available}`, healthy},
		{"PersistentVolume", `{phase: Failed}`, unhealthy},
		{"Pod", `{phase: Succeeded}`, healthy},
		{"Pod", `{phase: Running, conditions: [{type: Ready, status: "True"}]}`, healthy},
		{"Pod", `{phase: Running, conditions: [{type: Initialized, status: "True"}]}`, unhealthy},
		{"PodDisruptionBudget.policy", `{currentHealthy: 2, desiredHealthy: 2}`, healthy},
		{"PodDisruptionBudget.policy", `{observedGeneration: 1, currentHealthy: 1, desiredHealthy: 2}`, unhealthy},
		{"PodDisruptionBudget.policy", `{observedGeneration: 1, currentHealthy: 0, desiredHealthy: 0}`, healthy},
		{"PodDisruptionBudget.policy", `{currentHealthy: 0, desiredHealthy: 0}`, unhealthy},
		{"HorizontalPodAutoscaler.autoscaling", `{conditions: [{type: ScalingActive, status: "True"}]}`, healthy},
		{"HorizontalPodAutoscaler.autoscaling", `{conditions: [{type: ScalingActive, status: "False", reason: ScalingDisabled}]}`, healthy},
		{"HorizontalPodAutoscaler.autoscaling", `{conditions: [{type: ScalingActive, status: "False", reason: FailedGetResourceMetric}]}`, unhealthy},
		{"HorizontalPodAutoscaler.autoscaling", `{conditions: [{type: AbleToScale, status: "False"}]}`, unhealthy},
		{"CertificateSigningRequest.certificates.k8s.io", `{certificate: cGVt}`, healthy},
		{"CertificateSigningRequest.certificates.k8s.io", `{conditions: [{type: Denied, status: "True"}]}`, unhealthy},
		{"FlowSchema.flowcontrol.apiserver.k8s.io", `{conditions: [{type: Dangling, status: "True"}]}`, unhealthy},

		{"ConfigMap", `null`, healthy},
		{"Namespace", `{phase: Active}`, healthy},
		{"CustomResourceDefinition.apiextensions.k8s.io", `{conditions: [{type: Established, status: "True"}]}`, healthy},
		{"CustomResourceDefinition.apiextensions.k8s.io", `{conditions: [{type: NamesAccepted, status: "False"}]}`, unhealthy},
		{"CustomResourceDefinition.apiextensions.k8s.io", `null`, unhealthy},
		{"APIService.apiregistration.k8s.io", `{conditions: [{type: Available, status: "True"}]}`, healthy},
		{"APIService.apiregistration.k8s.io", `{conditions: [{type: Available, status: "False"}]}`, unhealthy},

		{"Note.example.com", `null`, healthy},
		{widgets, `null`, unknown},
		{widgets, `{phase: Failed}`, unknown},
		{widgets, `{conditions: {not: a list}}`, unknown},
		{widgets, `{observedGeneration: 1}`, healthy},
		{widgets, `{observedGeneration: "1"}`, healthy},
		{widgets, `{observedGeneration: -1}`, unhealthy},
		{widgets, `{conditions: [{type: Ready, status: "True"}]}`, healthy},
		{widgets, `{conditions: [{type: Ready, status: "True", observedGeneration: 0}]}`, unhealthy},
		{widgets, `{observedGeneration: 0, conditions: [{type: Ready, status: "True"}]}`, unhealthy},
		{widgets, `{observedGeneration: 5f7c9, conditions: [{type: Ready, status: "False"}]}`, unhealthy},
		{widgets, `{conditions: [{type: Ready, status: "False"}]}`, unhealthy},
		{widgets, `{conditions: [{type: Available, status: "True"}]}`, healthy},
		{widgets, `{conditions: [{type: Available, status: Degraded}]}`, unhealthy},
		{widgets, `{conditions: [{type: Ready, status: "True"}, {type: Reconciling, status: "True"}]}`, unhealthy},
		{widgets, `{conditions: [{type: Stalled, status: "True"}]}`, unhealthy},
	} {
		template := &status.Template{Kind: schema.ParseGroupKind(c[0]), Generation: 1, CustomStatus: c[0] == widgets}
		copied := running(t, 2, c[1])
		copied.Object = toJSON(t, cmp.Or(c[3], "{}"))
		if m, err := template.Judge(copied); err != nil || m.Entry.Health != c[2] {
			t.Errorf("%s with %s: got %s (%v), want %s", c[0], c[1], m.Entry.Health, err, c[2])
		}
		if m, err := template.Judge(behind(copied)); err != nil || m.Entry.Health != unknown || m.Entry.Applied {
			t.Errorf("%s with %s, of an earlier version: got %v (%v)", c[0], c[1], m.Entry, err)
		}
	}
}
