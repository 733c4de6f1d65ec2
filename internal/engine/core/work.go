package core

import (
	"iter"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
)

// PendingWork returns the work that is due for a cluster, without its body; nil if there is none.
// It must not be changed.
func (v *Verdict) PendingWork(cluster string) *event.Work {
	if v.clusterWork != nil && v.clusterWork.GetCluster() == cluster {
		return v.clusterWork
	}
	return v.Delivery.Copy(cluster).PendingWork()
}

// PendingWorks yields the same for every cluster that has any, in order.
func (v *Verdict) PendingWorks() iter.Seq[*event.Work] {
	return func(yield func(*event.Work) bool) {
		if v.clusterWork != nil && !yield(v.clusterWork) || v.Delivery == nil {
			return
		}
		for _, c := range v.Delivery.Copies {
			if work := c.PendingWork(); work != nil && !yield(work) {
				return
			}
		}
	}
}

// Work returns the decision that carries a cluster's pending work; nil if there is none.
func (v *Verdict) Work(cluster string) *event.Decision {
	if v.PendingWork(cluster) == nil {
		return nil
	}
	d := &event.Decision{Format: event.Format, Position: v.Position, Subject: v.subject}
	if c := v.Delivery.Copy(cluster); c != nil {
		d.Reason, d.Causes, d.Work = validText(c.Reason), c.Causes, c.Work()
	} else {
		d.Reason, d.Work = "its held removals have changed", proto.CloneOf(v.clusterWork)
	}
	return d
}

// Works returns those of all clusters, in order.
func (v *Verdict) Works() (all []*event.Decision) {
	for work := range v.PendingWorks() {
		all = append(all, v.Work(work.GetCluster()))
	}
	return all
}

// Status returns the writes that bring the status of a template and of its binding up to date, or the
// questions that webhooks have to answer first; nil if there are none. It is for a verdict that has just been made.
//
// With an error, which is that of a rule, it still returns what can be written.
func (c *Core) Status(v *Verdict) (*event.Decision, error) {
	writes, questions, problem := v.Delivery.Statuses()
	writes = slices.DeleteFunc(writes, func(w *event.Write) bool {
		// The log shows no status, so a binder's answer says which one the hub has.
		answer := w.Answer()
		return c.Index.Answer(v.Key, api.Operation(answer.GetOperation())).GetId() == answer.GetId()
	})
	// Webhooks are asked first. If that fails, what can be said without them is written.
	if questions != nil && (len(writes) == 0 || c.Index.Failure(v.Key) == nil) {
		writes = nil
	} else {
		questions = nil
	}
	if len(writes) == 0 && questions == nil {
		return nil, problem
	}
	return &event.Decision{
		Format: event.Format, Position: v.Position, Subject: v.subject, Reason: "its status has changed", Writes: writes,
		Questions: questions, StatusRules: event.StatusRules,
	}, problem
}

// Remind has the verdict's key made dirty by the first tick from its NextLook on and, if it waits for room, by
// any event that may bring some. Whoever acts on verdicts calls it for each, and asks for a tick once Index.FirstTimer
// has passed.
func (c *Core) Remind(v *Verdict) {
	c.Index.SetTimer(v.Key, v.NextLook)
	c.Index.SetNeedsRoom(v.Key, v.needsRoom)
}
