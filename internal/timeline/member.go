package timeline

import (
	"fmt"
	"slices"

	"github.com/swell-io/swell/internal/event"
)

func describeSurvey(s *event.Survey) string {
	switch s.GetType() {
	case event.Survey_TYPE_BEGIN:
		return "is being surveyed"
	case event.Survey_TYPE_END:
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
		return "is gone"
	case h.GetDeleting():
		return "is being deleted"
	case h.GetDrifted():
		return "was changed by someone else"
	case h.GetAdopted():
		return fmt.Sprintf("is at generation %d, and was taken over", h.GetGeneration())
	}
	return fmt.Sprintf("is at generation %d", h.GetGeneration())
}

// alike reports whether two holdings differ at most in what the member's own controllers write.
func alike(a, b *event.Holding) bool {
	return a != nil && a.GetUid() == b.GetUid() && a.GetDigest() == b.GetDigest() &&
		a.GetGone() == b.GetGone() && a.GetDeleting() == b.GetDeleting() && a.GetDrifted() == b.GetDrifted()
}

// WritesStatus reports whether a decision only writes status.
func WritesStatus(d *event.Decision) bool {
	return len(d.GetWrites()) > 0 && !slices.ContainsFunc(d.GetWrites(), func(w *event.Write) bool { return w.GetVerb() != event.Write_VERB_STATUS })
}
