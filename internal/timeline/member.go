package timeline

import (
	"fmt"

	"github.com/swell-io/swell/internal/event"
)

func describeSurvey(s *event.Survey) string {
	switch s.GetType() {
	case event.Survey_TYPE_BEGIN:
		return "is being surveyed"
	case event.Survey_TYPE_END:
		if s.GetError() != "" {
			return "was surveyed, but: " + s.GetError()
		}
		return "was surveyed"
	case event.Survey_TYPE_UNREACHABLE, event.Survey_TYPE_UNSPECIFIED:
	}
	return "is unreachable: " + s.GetError()
}

func (entry *Entry) addReport(r *event.Report) {
	entry.Cluster = r.GetCluster()
	if receipt := r.GetReceipt(); receipt != nil {
		entry.Type, entry.Decision, entry.Result = Outcome, receipt.GetDecision(), receipt.GetResult().Word()
		if entry.Summary = entry.Result; receipt.GetMessage() != "" {
			entry.Summary += ": " + receipt.GetMessage()
		}
		return
	}
	entry.Type, entry.Summary = Holding, describeHolding(r.GetHolding())
}

func describeHolding(h *event.Holding) string {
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
	return text
}
