package core

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A WorkloadRebalancer may name workloads of any partition. Each partition gives its own bindings the trigger. The one
// that owns the rebalancer asks a binder whether they all have it, and then writes the status.

// rebalancer returns nil if there is none. Its schema rules out one that cannot be read.
func (c *Core) rebalancer(key object.Key) *api.Rebalancer {
	if !c.Index.Has(key) {
		return nil
	}
	r, _ := api.ParseRebalancer(c.Index.Body(key))
	return r
}

// trigger gives a draft the time of the newest unfinished rebalancer that names its template, unless it has a later
// one.
func (c *Core) trigger(draft *api.Binding, template object.Key) {
	if c.triggers == nil {
		c.triggers = map[object.Key]time.Time{}
		for record := range c.Index.Records(api.WorkloadRebalancer) {
			r := c.rebalancer(record.GetMeta().Key())
			if r == nil || r.Finished() {
				continue
			}
			for _, w := range r.Spec.Workloads {
				if r.CreationTimestamp.After(c.triggers[w.Key()]) {
					c.triggers[w.Key()] = r.CreationTimestamp.UTC()
				}
			}
		}
	}
	at, named := c.triggers[template]
	if named && !draft.TriggeredBy(at) {
		draft.Spec.RescheduleAt = at.Format(time.RFC3339)
	}
}

// rebalancerChanged marks a rebalancer, and the workloads that it names or named. Either may be nil.
func (a *applier) rebalancerChanged(key object.Key, before, after *api.Rebalancer) {
	a.triggers = nil
	a.dirty(key)
	for _, r := range []*api.Rebalancer{before, after} {
		if r == nil || r.Finished() {
			continue
		}
		for _, w := range r.Spec.Workloads {
			if a.Index.Has(w.Key()) {
				a.dirty(w.Key())
			}
		}
	}
}

func (c *Core) decideRebalancer(v *Verdict) {
	r := c.rebalancer(v.Key)
	switch {
	case r == nil:
		v.set(PolicyAbsent, "it does not exist")
	case r.DeletionTimestamp != nil:
		v.set(PolicyPending, "it is being deleted")
	case r.Finished():
		c.expireRebalancer(v, r)
	default:
		c.finishRebalancer(v, r)
	}
}

func (c *Core) finishRebalancer(v *Verdict, r *api.Rebalancer) {
	question := &event.Question{Operation: event.CheckRebalancer, Id: fmt.Sprintf("%s/%d", r.UID, r.Generation)}
	var bound []bool
	answer := c.Index.Answer(v.Key, event.CheckRebalancer)
	if answer.GetId() != question.GetId() || json.Unmarshal(answer.GetResult(), &bound) != nil ||
		len(bound) != len(r.Spec.Workloads) {
		v.await("its workloads' bindings", "it waits for the bindings of its workloads to get its trigger")
		v.questions = append(v.questions, question)
		return
	}
	status := api.RebalancerStatus{ObservedGeneration: r.Generation, FinishTime: api.NowTime()}
	const successful = "Successful"
	for _, old := range r.Status.ObservedWorkloads {
		if old.Result == successful {
			status.ObservedWorkloads = append(status.ObservedWorkloads, old)
		}
	}
	for i, w := range r.Spec.Workloads {
		observed := api.ObservedWorkload{Workload: w, Result: successful}
		if !bound[i] {
			observed.Result, observed.Reason = "Failed", "ReferencedBindingNotFound"
		}
		status.ObservedWorkloads = append(status.ObservedWorkloads, observed)
	}
	slices.SortStableFunc(status.ObservedWorkloads, func(a, b api.ObservedWorkload) int {
		x, y := a.Workload, b.Workload
		return cmp.Or(cmp.Compare(x.APIVersion, y.APIVersion), cmp.Compare(x.Kind, y.Kind),
			cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Name, y.Name))
	})
	status.ObservedWorkloads = slices.CompactFunc(status.ObservedWorkloads, func(a, b api.ObservedWorkload) bool {
		return a.Workload == b.Workload
	})
	// A new TTL alone does not start it anew.
	if r.Status.FinishTime != nil && slices.Equal(status.ObservedWorkloads, r.Status.ObservedWorkloads) {
		status.FinishTime = r.Status.FinishTime
	}
	body, _ := json.Marshal(status) // It was read from JSON.
	v.set(PolicyActive, "its workloads are placed afresh")
	v.writes = append(v.writes, timed(&event.Write{Verb: event.Write_VERB_STATUS, Target: v.subject, Body: body}))
}

func (c *Core) expireRebalancer(v *Verdict, r *api.Rebalancer) {
	v.set(PolicyActive, "it has finished")
	finished := api.Written(r.Status.FinishTime)
	if r.Spec.TTLSecondsAfterFinished == nil || finished.IsZero() {
		return
	}
	expiry := finished.Add(time.Duration(*r.Spec.TTLSecondsAfterFinished) * time.Second)
	if c.now().Before(expiry) {
		v.Reason, v.NextLook = "it has finished, and is deleted at "+expiry.Format(time.RFC3339), expiry
		return
	}
	v.set(PolicyAbsent, "it has finished, and its ttlSecondsAfterFinished are over")
	v.writes = append(v.writes, &event.Write{Verb: event.Write_VERB_DELETE, Target: v.subject})
}
