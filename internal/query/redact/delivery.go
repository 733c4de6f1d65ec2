package redact

import (
	"regexp"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/model/event"
)

// Pair says which digest the core gives a work once its inputs are redacted. Either may be "", for none.
func (r *Redactor) Pair(plain, redacted string) {
	if plain != "" && redacted != "" {
		r.ids[plain] = redacted
	}
}

func (r *Redactor) report(report *event.Report) {
	if h := report.GetObserved(); h != nil {
		h.Digest, h.Status = r.id(h.GetDigest()), r.within(h.GetStatus(), status)
		h.Source = r.id(h.GetSource())
		for _, trouble := range h.GetPodTroubles() {
			if trouble.GetMessage() != "" { // These are a kubelet's or a scheduler's words, which may quote the pod.
				trouble.Message = r.token(trouble.GetMessage())
			}
		}
	}
	if result := report.GetWorkResult(); result != nil {
		result.Digest, result.Message = r.id(result.GetDigest()), Gist(result.GetMessage())
	}
}

// work drops the body, in which an override's value may be anywhere. The template and the RenderSpec remain.
// It returns the work's assumptions.
func (r *Redactor) work(w *event.Work) (assumptions []*event.Assumption) {
	w.Body, w.Digest, w.SeenDigest = nil, r.id(w.GetDigest()), r.id(w.GetSeenDigest())
	if options := w.GetOptions(); options != nil {
		options.Source, options.Allocated = r.id(options.GetSource()), nil
	}
	for _, o := range w.GetRenderSpec().GetOverrides() {
		assumptions = append(assumptions, o.GetPolicy())
	}
	return assumptions
}

var (
	// vocabulary names the fields of a status that hold one of an API's own words.
	vocabulary = []string{"type", "status", "reason", "phase", "health"}
	word       = regexp.MustCompile(`^[A-Z][A-Za-z]{0,63}$`)
)

// isKept reports whether a value of a status is kept: a number, a time, a member's name, or a word such as Available.
func isKept(name string, v gjson.Result) bool {
	if v.Type != gjson.String || v.Str == "" || name == "clusterName" ||
		slices.Contains(vocabulary, name) && word.MatchString(v.Str) {
		return true
	}
	_, err := time.Parse(time.RFC3339, v.Str)
	return err == nil
}

// Outline reduces a decision to what a redacted log and the core that replays it agree on.
func Outline(d *event.Decision) {
	d.Reason = Gist(d.GetReason())
	if d.GetWork() != nil {
		d.Work.Body = nil
	}
	if options := d.GetWork().GetOptions(); options != nil {
		options.Allocated = nil
	}
	// The core's own sentences in a status are redacted in the record, and not in a replay.
	for _, w := range d.GetWrites() {
		if w.GetVerb() == event.Write_VERB_STATUS {
			w.Body = (&Redactor{}).within(w.GetBody(), status)
		}
	}
}
