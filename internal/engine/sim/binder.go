package sim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
)

// ErrStale marks a decision that assumes something which is no longer so.
var ErrStale = errors.New("stale")

// A Binder carries out decisions about a Hub.
type Binder struct {
	Hub *Hub
	// Refuse, if set, gives the hub's error for a write; nil to take it.
	Refuse func(*event.Write) error
	// Answer, if set, gives a webhook's result, as JSON. Without it questions stay open.
	Answer func(*event.Question) []byte
	// Log appends an event. Only a decision with a reservation needs it.
	Log func(*event.Event) uint64
}

// CarryOut makes a decision's writes, in order, until one fails. It returns the outcome to log, and that failure.
func (b *Binder) CarryOut(order event.Order) (*event.Outcome, error) {
	o := &event.Outcome{Ref: order.GetSubject().GetRef(), Position: order.GetPosition(), Decision: order.Sequence}
	err := b.carryOut(order.Decision, o)
	switch {
	case err == nil:
		o.Result = event.Outcome_RESULT_DONE
	case errors.Is(err, ErrStale):
		o.Result, o.Error = event.Outcome_RESULT_STALE, err.Error()
	default:
		o.Result, o.Error, o.Reason = event.Outcome_RESULT_FAILED, err.Error(), event.ReasonApplyFailed
	}
	return o, err
}

func (b *Binder) carryOut(d *event.Decision, o *event.Outcome) error {
	if r := d.GetReservation(); r != nil {
		b.Log(r.Event())
		return nil
	}
	assumed := append(slices.Clone(d.GetCauses()), d.GetPolicy())
	edited := d.ToleratesEdits() && !d.GetSubject().Holds(b.Hub.Meta(d.Key()))
	if !edited || !d.Tolerates(b.Hub.Meta(d.Key())) {
		assumed = append(assumed, d.GetSubject())
	}
	if err := cmp.Or(b.Hub.Check(assumed...), b.Hub.checkVacancy(d.GetVacancy())); err != nil {
		return err
	}
	for _, w := range d.GetWrites() {
		if err := b.write(d, w, edited); err != nil {
			return err
		}
		o.Written++
		if w.GetVerb() == event.Write_VERB_STATUS {
			o.Answers = append(o.Answers, w.Answer())
		}
	}
	for _, q := range d.GetQuestions() {
		if b.Answer != nil {
			o.Answers = append(o.Answers, &event.Answer{Operation: q.GetOperation(), Id: q.GetId(), Result: b.Answer(q)})
		}
	}
	return nil
}

// write makes one write. Edited says that the subject has been edited, and that the decision tolerates that.
func (b *Binder) write(d *event.Decision, w *event.Write, edited bool) error {
	claimsEdited := edited && w.GetTarget().GetRef().Key() == d.Key()
	if err := b.Hub.Check(w.GetTarget()); err != nil && !claimsEdited {
		return err
	}
	if b.Refuse != nil {
		if err := b.Refuse(w); err != nil {
			return err
		}
	}
	ref, doc := w.GetTarget().GetRef(), document{json: w.At(b.Hub.Now())}
	switch lazy := "metadata.annotations." + gjson.Escape(api.LazyAnnotation); {
	case w.GetStamp() && edited:
		doc.setText("spec.resource.resourceVersion", d.GetSubject().GetResourceVersion())
	case w.GetStamp():
		doc.setText("spec.resource.resourceVersion", b.Hub.Meta(d.Key()).GetResourceVersion())
	case claimsEdited && gjson.GetBytes(doc.json, lazy).Str != "":
		doc.setText(lazy, api.Versioned(b.Hub.Meta(d.Key()).GetDigest()))
	}
	if w.GetVerb() == event.Write_VERB_STATUS {
		status := doc.json
		doc.json = b.Hub.Get(ref.Key()).JSON
		doc.set("status", string(status))
	}
	switch {
	case doc.err != nil:
		return doc.err
	case w.GetVerb() == event.Write_VERB_DELETE:
		return b.Hub.Delete(ref.Key())
	case w.GetVerb() == event.Write_VERB_PATCH:
		return b.Hub.Patch(ref, doc.json)
	}
	return b.Hub.Replace(ref, doc.json)
}

// Check returns ErrStale unless the objects are as assumed. It passes over a nil assumption, and one that only
// names a key.
func (h *Hub) Check(assumed ...*event.Assumption) error {
	for _, a := range assumed {
		if key := a.GetRef().Key(); a.GetRef().GetResource() != "" && !a.Holds(h.Meta(key)) {
			return fmt.Errorf("%w: %s is not as assumed", ErrStale, api.Title(key))
		}
	}
	return nil
}

func (h *Hub) checkVacancy(v *event.Vacancy) error {
	for _, collection := range v.GetCollections() {
		for _, key := range h.Keys(collection.GroupKind()) {
			within := collection.GetNamespace() == "" || collection.GetNamespace() == key.Namespace
			if within && h.Meta(key).GetLabels()[v.GetLabel()] == v.GetValue() {
				return fmt.Errorf("%w: %s still bears the claim", ErrStale, api.Title(key))
			}
		}
	}
	return nil
}
