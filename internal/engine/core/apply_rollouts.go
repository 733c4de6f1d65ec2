package core

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/engine/depend"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/engine/rollout"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// These keep the index of rollouts, and mark what a change to one of their inputs concerns.

// rolloutPolicyChanged takes the policy as it was and as it is. Either may be nil.
func (a *applier) rolloutPolicyChanged(key object.Key, versions ...*rollout.Policy) {
	a.dirty(key)
	a.sweepRollouts(key.Namespace)
	for _, p := range versions {
		if p == nil {
			continue
		}
		for _, term := range slices.DeleteFunc(slices.Clone(p.Terms), a.beyond) {
			a.sweep(a.Index.Candidates(term, false)...)
		}
	}
}

// sweepRollouts marks those of a namespace or, given none, all.
func (a *applier) sweepRollouts(namespace string) {
	a.sweep(index.Objects(api.StagedRollout, namespace))
	if namespace == "" {
		a.sweep(index.Objects(api.ClusterStagedRollout, ""))
	}
}

// sweepUnfinished marks the rollouts that depend on how the members are.
func (a *applier) sweepUnfinished() {
	if a.stagesAny() {
		a.sweep(index.Rollouts(index.Recording), index.Rollouts(index.Progressing), index.Rollouts(index.Halted),
			index.Rollouts(index.Blocked))
	}
}

// rolloutChanged takes the rollout as it was and as it is. Either may be nil.
func (a *applier) rolloutChanged(key object.Key, before, after *api.Rollout) {
	a.dirty(key)
	a.sweep(index.Staged(key))
	for i, r := range []*api.Rollout{before, after} {
		if r == nil {
			continue
		}
		if state := stateOf(&r.Status); state != "" {
			a.Index.SetRolloutState(key, state, i == 1)
		}
		for _, revision := range r.Status.InUse() {
			for _, o := range revision.Objects {
				a.Index.SetRevising(o.Name.In(key.Namespace), key, i == 1)
				a.dirty(o.Name.In(key.Namespace))
			}
		}
	}
	// A dependency that it shares may come to have another version, and so free or block a workload of another rollout.
	for _, template := range slices.Clone(a.Keys) {
		a.touchRollouts(template)
	}
}

func stateOf(s *api.RolloutStatus) index.RolloutState {
	switch {
	case s.Blocked != "":
		return index.Blocked
	case s.Recording:
		return index.Recording
	}
	return map[api.RolloutPhase]index.RolloutState{
		api.Progressing: index.Progressing, api.Halted: index.Halted, api.RolledBack: index.RolledBack,
	}[s.Phase]
}

// snapshotChanged takes the snapshot's body as it was and as it is. Either may be empty.
func (a *applier) snapshotChanged(key object.Key, before, after []byte) {
	for i, body := range [][]byte{before, after} {
		if name := gjson.GetBytes(body, "spec.rollout").Str; name != "" {
			a.Index.SetSnapshot(rolloutKey(key.Namespace, name), key, i == 1)
			a.dirty(rolloutKey(key.Namespace, name))
			a.dirty(api.ObjectName(gjson.GetBytes(body, "spec.template.name").Str).In(key.Namespace))
		}
	}
}

// indexStaged files a binding under the rollout that it names, and marks the rollouts that its change concerns.
func (a *applier) indexStaged(before, after *api.Binding) {
	for i, b := range []*api.Binding{before, after} {
		if key := rolloutOf(b); key.Name != "" {
			a.Index.SetStaged(key, b, i == 1)
			a.anyStaged = nil
			a.dirty(key)
		}
	}
	if !a.stagesAny() && rolloutOf(before) == rolloutOf(after) {
		return
	}
	for _, b := range []*api.Binding{before, after} {
		if b == nil {
			continue
		}
		a.touchRollouts(b.Template())
		// A new dependency is in no revision yet.
		for _, r := range b.Spec.RequiredBy {
			key := object.Key{Kind: b.Scope().Binding, Namespace: b.Metadata.Namespace, Name: r.Name}
			if a.isStaged(key.Namespace, key.Name) {
				a.dirty(rolloutOf(a.sharedBinding(key)))
			}
		}
		if rolloutOf(before) != rolloutOf(after) {
			for _, term := range slices.DeleteFunc(depend.Terms(b), a.beyond) {
				a.sweep(a.Index.Candidates(term, false)...)
			}
		}
	}
}

// touchRollouts marks the rollouts that have a template, and their workloads that need it.
func (a *applier) touchRollouts(template object.Key) {
	if !a.stagesAny() {
		return
	}
	name := api.NameOf(template)
	for _, key := range a.keysOf(index.Revising(template)) {
		a.dirty(key)
		for _, revision := range a.Rollout(key).Status.InUse() {
			for _, o := range revision.Objects {
				if slices.Contains(o.Needs, name) {
					a.dirty(o.Name.In(key.Namespace))
				}
			}
		}
	}
}
