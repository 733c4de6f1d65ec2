package history

import (
	"fmt"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
)

func describeResync(s *event.Resync) string {
	switch s.GetType() {
	case event.Resync_TYPE_BEGIN:
		return "is being surveyed"
	case event.Resync_TYPE_END:
		if s.GetError() != "" {
			return "was surveyed, but: " + s.GetError()
		}
		return "was surveyed"
	case event.Resync_TYPE_UNREACHABLE, event.Resync_TYPE_UNSPECIFIED:
	}
	return "is unreachable: " + s.GetError()
}

func (entry *Entry) addReport(r *event.Report) {
	entry.Cluster = r.GetCluster()
	if result := r.GetWorkResult(); result != nil {
		entry.Type, entry.Decision, entry.Result = Outcome, result.GetDecision(), result.GetResult().Word()
		entry.Summary = entry.Result
		if result.GetMessage() != "" {
			entry.Summary += ": " + result.GetMessage()
		}
		return
	}
	entry.Type, entry.Summary = Observation, describeObservation(r.GetObserved())
}

func describeObservation(h *event.ObservedCopy) string {
	switch {
	case h.GetGone():
		return "is gone, or no longer Swell's"
	case h.GetDeleting():
		return "is being deleted"
	case h.GetDrifted():
		return "was changed by someone else"
	}
	text := "is in place"
	if h.GetGeneration() > 0 { // Kinds without a spec have none.
		text = fmt.Sprintf("is at generation %d", h.GetGeneration())
	}
	if h.GetAdopted() {
		text += ", and was taken over"
	}
	return text + describePods(h)
}

// describePods goes on from a sentence about the copy. It returns "" if its pods are well.
func describePods(h *event.ObservedCopy) string {
	if len(h.GetPodTroubles()) == 0 {
		return ""
	}
	first, state := h.GetPodTroubles()[0], "is in trouble"
	if first.GetEnded() {
		state = "has failed"
	}
	text := fmt.Sprintf("; its pod %s %s (%s)", first.GetPod(), state, first.GetReason())
	if h.GetTroubledPods() > 1 {
		text += fmt.Sprintf(", and %d more", h.GetTroubledPods()-1)
	}
	return text
}

func (entry *Entry) addBrakeEvent(b *event.BrakeEvent) {
	entry.Cluster = b.GetCluster()
	switch b.GetType() {
	case event.BrakeEvent_TYPE_APPROVAL:
		entry.Summary = "had its held removals approved"
		if a, _ := api.ParseApproval(b.GetApproval()); a.Keep { // The courier logs none that it cannot read.
			entry.Summary = "had held copies released"
		} else if a.Narrowed() {
			entry.Summary = "had some of its held removals approved"
		}
		return
	case event.BrakeEvent_TYPE_REQUEST:
		entry.Summary = "done: the brake has the request"
	case event.BrakeEvent_TYPE_WITHDRAWAL:
		entry.Summary = "done: the request to remove it is withdrawn"
	case event.BrakeEvent_TYPE_SHOWN, event.BrakeEvent_TYPE_UNSPECIFIED:
		entry.Summary = fmt.Sprintf("done: it shows %d held removals", b.GetHeld())
	}
	entry.Type, entry.Decision, entry.Result = Outcome, b.GetDecision(), event.WorkResult_RESULT_DONE.Word()
}
