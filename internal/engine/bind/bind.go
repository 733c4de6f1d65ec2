// Package bind fills in a binding from its template and its policy. Each function edits some fields of the binding
// that it is given, and leaves the others as they are.
package bind

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swell-io/swell/internal/engine/interpret"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// New returns an empty binding.
func New(ref *object.Ref) *api.Binding {
	return &api.Binding{
		APIVersion: ref.APIVersion(), Kind: ref.GetKind(),
		Metadata: api.BindingMetadata{Name: ref.GetName(), Namespace: ref.GetNamespace(), Marks: api.Marks{}.Clone()},
		Spec:     api.Fields{ConflictResolution: api.ConflictAbort},
	}
}

// Own ties b to its template, and gives it the finalizer and permanent ID that Karmada's
// controllers expect. The ID is a hash, since decisions read no random source.
func Own(b *api.Binding, template *object.Meta) {
	ref, scope := template.GetRef(), b.Scope()
	b.Spec.Resource = api.ObjectReference{
		APIVersion: ref.APIVersion(), Kind: ref.GetKind(), Namespace: ref.GetNamespace(), Name: ref.GetName(),
		UID: template.GetUid(), ResourceVersion: b.Spec.Resource.ResourceVersion,
	}
	// While the template is being deleted, its owner references are the garbage collector's to edit.
	if !template.GetDeleting() {
		owners := []metav1.OwnerReference{{
			APIVersion: ref.APIVersion(), Kind: ref.GetKind(), Name: ref.GetName(), UID: types.UID(template.GetUid()),
			Controller: new(true), BlockOwnerDeletion: new(true),
		}}
		for _, other := range b.Metadata.Owners {
			if other.UID != owners[0].UID && (other.Controller == nil || !*other.Controller) {
				owners = append(owners, other)
			}
		}
		b.Metadata.Owners = owners
	}
	b.SetFinalizer(scope.BindingFinalizer, true)
	if b.Metadata.Labels[scope.BindingIDLabel] == "" {
		b.Metadata.Labels[scope.BindingIDLabel] = idOf(b, template)
	}
}

func idOf(b *api.Binding, template *object.Meta) string {
	return uuid.NewSHA1(uuid.Nil, []byte(template.GetUid()+"/"+b.Metadata.Name)).String()
}

// Inherited reports whether b was made for another template than this one, such as an earlier one of the same name
// that was deleted with --cascade=orphan.
func Inherited(b *api.Binding, template *object.Meta) bool {
	return b.Metadata.Labels[b.Scope().BindingIDLabel] != idOf(b, template)
}

// Placeable reports whether b uses the default scheduler, and its scheduling is not suspended.
func Placeable(b *api.Binding) bool {
	return cmp.Or(b.Spec.SchedulerName, api.DefaultScheduler) == api.DefaultScheduler &&
		string(b.Spec.Suspension["scheduling"]) != "true"
}

// Place sets b's clusters, and those that it is being evicted from.
func Place(b *api.Binding, targets []api.TargetCluster, evictions []api.Eviction) (err error) {
	b.Spec.Clusters, err = encode(targets, len(targets) > 0)
	if err == nil {
		b.Spec.Evictions, err = encode(evictions, len(evictions) > 0)
	}
	return err
}

// WithEvicting returns b's clusters and those that keep their copies during an eviction, in the form of spec.clusters.
// It is nil if there are none of the latter.
func WithEvicting(b *api.Binding) []byte {
	evicting := b.Evicting()
	all, _ := encode(append(api.ParseTargets(b.Spec.Clusters), evicting...), evicting != nil) // They were read from JSON.
	return all
}

// Size sets what the template asks for: replicas and what each needs, or components.
func Size(b *api.Binding, size interpret.Result, settings *event.Settings) error {
	if size.Requirements != nil {
		needs := *size.Requirements
		if settings.GetResourceQuotaEstimate() {
			needs.Namespace = cmp.Or(needs.Namespace, b.Metadata.Namespace)
		}
		size.Requirements = &needs
	}
	requirements, err := encode(size.Requirements, size.Requirements != nil)
	if err != nil {
		return err
	}
	components, err := encode(size.Components, len(size.Components) > 0)
	if err != nil {
		return err
	}
	b.Spec.Replicas, b.Spec.ReplicaRequirements, b.Spec.Components = size.Replicas, requirements, components
	return nil
}

// encode gives canonical JSON. It uses encoding/json, for which Kubernetes' types are tagged.
func encode[T any](v T, present bool) (jsontext.Value, error) {
	if !present {
		return nil, nil
	}
	raw, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	return object.Canonical(jsontext.Value(raw))
}

// Follow sets what b takes from its policy. Priority is the value of the policy's priority class, if any.
func Follow(b *api.Binding, p *api.Policy, template *object.Meta, priority *int64, settings *event.Settings) {
	spec := &b.Spec
	spec.Placement, spec.Failover = p.Passed.Placement, p.Passed.Failover
	spec.PropagateDeps, spec.SchedulerName = p.Spec.PropagateDeps, p.Spec.SchedulerName
	spec.ConflictResolution, spec.Preserve = p.Spec.ConflictResolution, p.Spec.PreserveResourcesOnDeletion
	spec.Suspension = suspension(p.Passed.Suspension, spec.Suspension)

	spec.SchedulePriority, spec.AffinityGroups = nil, nil
	if priority != nil {
		spec.SchedulePriority = fmt.Appendf(nil, `{"priority":%d}`, *priority)
	}
	// Karmada groups only namespaced workloads.
	affinity := p.Spec.Placement.WorkloadAffinity
	if affinity != nil && (settings.GetWorkloadAffinity() || settings.GetDeliver()) && b.Metadata.Namespace != "" {
		spec.AffinityGroups = groups(affinity, template.GetLabels())
	}
}

// suspension takes the policy's, and keeps "scheduling", which belongs to whoever set it on the binding.
func suspension(policy, binding map[string]jsontext.Value) map[string]jsontext.Value {
	scheduling, ok := binding["scheduling"]
	if !ok {
		return policy
	}
	merged := map[string]jsontext.Value{"scheduling": scheduling}
	maps.Copy(merged, policy)
	return merged
}

func groups(affinity *api.WorkloadAffinity, labels map[string]string) map[string]string {
	all := map[string]string{}
	add := func(field string, term *api.AffinityTerm) {
		if term == nil {
			return
		}
		if value, ok := labels[term.GroupByLabelKey]; ok {
			all[field] = term.GroupByLabelKey + "=" + value
		}
	}
	add("affinityGroup", affinity.Affinity)
	add("antiAffinityGroup", affinity.AntiAffinity)
	return all
}
