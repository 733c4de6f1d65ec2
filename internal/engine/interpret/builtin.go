package interpret

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/model/api"
)

var builtins = map[schema.GroupVersionKind]map[api.Operation]Func{
	{Group: "apps", Version: "v1", Kind: "Deployment"}: {
		api.InterpretReplica: builtin(scaledReplicas), api.InterpretDependency: builtin(templateNeeds),
	},
	{Group: "apps", Version: "v1", Kind: "ReplicaSet"}: {
		api.InterpretReplica: builtin(scaledReplicas), api.InterpretDependency: builtin(templateNeeds),
	},
	{Group: "apps", Version: "v1", Kind: "StatefulSet"}: {
		api.InterpretReplica: builtin(scaledReplicas), api.InterpretDependency: builtin(statefulSetNeeds),
	},
	{Group: "apps", Version: "v1", Kind: "DaemonSet"}: {api.InterpretDependency: builtin(templateNeeds)},
	{Group: "batch", Version: "v1", Kind: "Job"}: {
		api.InterpretReplica: builtin(jobReplicas), api.InterpretDependency: builtin(templateNeeds),
	},
	{Group: "batch", Version: "v1", Kind: "CronJob"}: {api.InterpretDependency: builtin(cronJobNeeds)},
	{Version: "v1", Kind: "Pod"}: {
		api.InterpretReplica: builtin(podReplicas), api.InterpretDependency: builtin(podNeeds),
	},

	{Group: "networking.k8s.io", Version: "v1", Kind: "Ingress"}: {
		api.InterpretDependency: builtin(ingressNeeds),
	},
	{Group: "multicluster.x-k8s.io", Version: "v1alpha1", Kind: "ServiceImport"}: {
		api.InterpretDependency: builtin(serviceImportNeeds),
	},
}

// Builtin returns Swell's own rule for an operation on a kind, or nil if it has none.
func Builtin(op api.Operation, gvk schema.GroupVersionKind) Func { return builtins[gvk][op] }

type identity struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// builtin decodes only the fields that the rule's Spec type names.
func builtin[Spec any](rule func(identity, *Spec) Result) Func {
	return func(object []byte) (Result, error) {
		var doc struct {
			Metadata identity `json:"metadata"`
			Spec     Spec     `json:"spec"`
		}
		if err := decode(object, &doc, strict); err != nil {
			return Result{}, fmt.Errorf("cannot read the object: %w", err)
		}
		return rule(doc.Metadata, &doc.Spec), nil
	}
}

type template[Pod any] struct {
	Spec Pod `json:"spec"`
}

type scaledSpec struct {
	Replicas int32               `json:"replicas"`
	Template template[podDemand] `json:"template"`
}

func scaledReplicas(_ identity, spec *scaledSpec) Result {
	return Result{Replicas: spec.Replicas, Requirements: spec.Template.Spec.requirements()}
}

type jobSpec struct {
	Parallelism int32               `json:"parallelism"`
	Completions *int32              `json:"completions"`
	Template    template[podDemand] `json:"template"`
}

// jobReplicas counts the pods that run at once, which is never more than have to complete.
func jobReplicas(_ identity, spec *jobSpec) Result {
	replicas := spec.Parallelism
	if spec.Completions != nil {
		replicas = min(replicas, *spec.Completions)
	}
	return Result{Replicas: replicas, Requirements: spec.Template.Spec.requirements()}
}

func podReplicas(_ identity, pod *podDemand) Result {
	return Result{Replicas: 1, Requirements: pod.requirements()}
}

func podNeeds(id identity, pod *podReferences) Result {
	return Result{Dependencies: pod.dependencies(id.Namespace)}
}

type templateSpec struct {
	Template template[podReferences] `json:"template"`
}

func templateNeeds(id identity, spec *templateSpec) Result { return podNeeds(id, &spec.Template.Spec) }

type cronJobSpec struct {
	JobTemplate template[templateSpec] `json:"jobTemplate"`
}

func cronJobNeeds(id identity, spec *cronJobSpec) Result {
	return templateNeeds(id, &spec.JobTemplate.Spec)
}

type statefulSetSpec struct {
	Template template[podReferences] `json:"template"`
	Claims   []struct {
		Metadata named `json:"metadata"`
	} `json:"volumeClaimTemplates"`
}

// statefulSetNeeds leaves out the claims that each member's own controller makes.
func statefulSetNeeds(id identity, spec *statefulSetSpec) Result {
	needs := spec.Template.Spec.dependencies(id.Namespace)
	for _, claim := range spec.Claims {
		needs = slices.DeleteFunc(needs, func(d api.Dependency) bool {
			return d.Kind == claimKind && d.Name == claim.Metadata.Name
		})
	}
	return Result{Dependencies: needs}
}

type ingressSpec struct {
	TLS []secretNamed `json:"tls"`
}

// ingressNeeds skips a TLS entry with no Secret, which asks for the controller's default certificate.
func ingressNeeds(id identity, spec *ingressSpec) Result {
	secrets := make([]string, len(spec.TLS))
	for i, tls := range spec.TLS {
		secrets[i] = tls.SecretName
	}
	return Result{Dependencies: appendNamed(nil, "Secret", id.Namespace, secrets)}
}

// serviceImportNeeds names what Karmada derives from a ServiceImport.
func serviceImportNeeds(id identity, _ *struct{}) Result {
	service := "derived-" + id.Name
	return Result{Dependencies: []api.Dependency{
		{APIVersion: "v1", Kind: "Service", Namespace: id.Namespace, Name: service},
		{
			APIVersion: "discovery.k8s.io/v1", Kind: "EndpointSlice", Namespace: id.Namespace,
			LabelSelector: &metav1.LabelSelector{
				MatchLabels: map[string]string{"kubernetes.io/service-name": service},
			},
		},
	}}
}
