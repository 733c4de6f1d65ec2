package event

// CheckWorks is the operation of a question that no webhook gets: whether Karmada has rendered
// the subject's present content into its Works. The question's ID is the subject's digest.
const CheckWorks = "CheckWorks"

// NudgeSeparator comes between the resourceVersion that a binding names and the count of its nudges, as in "1234.2".
const NudgeSeparator = "."

// ReasonWorkFailed is Karmada's event reason for a Work that cannot be brought up to date.
const ReasonWorkFailed = "SyncWorkFailed"

// Holds reports whether changes are held back, or in shadow all are. A nil Takeover holds nothing.
func (t *Takeover) Holds() bool { return t != nil && !t.GetAccepted() }

// WorksCheck returns d's question about Karmada's Works, which always comes alone; nil if it has none.
func (d *Decision) WorksCheck() *Question {
	if all := d.GetQuestions(); len(all) == 1 && all[0].GetOperation() == CheckWorks {
		return all[0]
	}
	return nil
}
