package courier

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
)

// holds are the removals that wait for approval, as a Cluster's status shows them.
type holds struct {
	count    uint32
	brakeOn  bool
	removals []api.HeldRemoval
}

// newHolds takes in what a matcher says. Where that list is partial, the removals that were listed before stay listed.
func newHolds(held *event.HeldRemovals, before []api.HeldRemoval) *holds {
	h := &holds{count: held.GetCount(), brakeOn: held.GetBrakeOn()}
	for _, r := range held.GetRemovals() {
		key := r.GetRef().Key()
		h.removals = append(h.removals, api.HeldRemoval{
			Kind: key.Kind.String(), Namespace: key.Namespace, Name: key.Name, Reason: r.GetHold().Reason(),
		})
	}
	if !held.GetPartial() {
		return h
	}
	all := slices.Clone(before)
	for _, r := range h.removals {
		same := func(old api.HeldRemoval) bool {
			return old.Kind == r.Kind && old.Namespace == r.Namespace && old.Name == r.Name
		}
		if !slices.ContainsFunc(all, same) {
			all = append(all, r)
		}
	}
	h.removals = all[:min(len(all), api.MaxHeldRemovals)]
	return h
}

// holdsOf reads them back from the status.
func holdsOf(cluster *api.Member) *holds {
	c := meta.FindStatusCondition(cluster.Status.Conditions, api.RemovalsHeld)
	if c == nil || c.Status != metav1.ConditionTrue {
		return &holds{}
	}
	h := &holds{brakeOn: c.Reason == event.Hold_HOLD_TOO_MANY.Reason(), removals: cluster.Status.HeldRemovals}
	_, _ = fmt.Sscan(c.Message, &h.count) // Without a number, removals are held all the same.
	h.count = max(h.count, 1)
	return h
}

func (h *holds) condition(cluster string) metav1.Condition {
	if h.count == 0 {
		return metav1.Condition{
			Type: api.RemovalsHeld, Status: metav1.ConditionFalse, Reason: "NoneHeld", Message: "no removal waits",
		}
	}
	c := metav1.Condition{
		Type: api.RemovalsHeld, Status: metav1.ConditionTrue, Reason: "NeedsApproval",
		Message: fmt.Sprintf(
			"%d held: undo the change that caused these removals, or run `swell approve %s`", h.count, cluster),
	}
	if h.brakeOn {
		c.Reason = event.Hold_HOLD_TOO_MANY.Reason()
	}
	return c
}
