package interpret

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/model/api"
)

// thirdParty lists, by operation and group, the custom kinds that Karmada ships a rule for.
var thirdParty = map[api.Operation]map[string][]string{
	api.InterpretReplica: {
		"apps.kruise.io":   {"BroadcastJob", "CloneSet", "SidecarSet", "StatefulSet", "UnitedDeployment"},
		"argoproj.io":      {"Workflow"},
		"flink.apache.org": {"FlinkDeployment"},
		"kubeflow.org":     {"Notebook"},
		"ray.io":           {"RayService"},
	},
	api.InterpretComponent: {
		"batch.volcano.sh":     {"Job"},
		"flink.apache.org":     {"FlinkDeployment"},
		"kubeflow.org":         {"MPIJob", "PyTorchJob", "TFJob"},
		"ray.io":               {"RayCluster", "RayJob"},
		"sparkoperator.k8s.io": {"SparkApplication"},
	},
	api.InterpretDependency: {
		"apps.kruise.io": {
			"AdvancedCronJob", "BroadcastJob", "CloneSet", "DaemonSet", "SidecarSet", "StatefulSet",
			"UnitedDeployment",
		},
		"argoproj.io":                 {"Workflow"},
		"helm.toolkit.fluxcd.io":      {"HelmRelease"},
		"kubeflow.org":                {"PyTorchJob", "TFJob"},
		"kustomize.toolkit.fluxcd.io": {"Kustomization"},
		"ray.io":                      {"RayJob", "RayService"},
		"source.toolkit.fluxcd.io":    {"Bucket", "GitRepository", "HelmChart", "HelmRepository", "OCIRepository"},
	},
}

// NeedsRule reports whether Karmada ships a rule for this operation on a third-party kind.
// Swell ships none, and without one it would make a different binding from Karmada's.
func NeedsRule(op api.Operation, kind schema.GroupKind) bool {
	return slices.Contains(thirdParty[op][kind.Group], kind.Kind)
}
