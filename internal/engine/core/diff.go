package core

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/go-json-experiment/json"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
)

// Diff returns the conditional writes that take the hub from what the log saw to what the verdict
// wants, with the questions that it waits on. It is nil if there is nothing to do.
//
// The subject's own write comes first, so that a binding can name the resourceVersion it returns.
func Diff(v *Verdict) (*event.Decision, error) {
	if v.reservation != nil {
		return v.reserving(v.reservation), nil
	}
	var writes []*event.Write
	if v.own != nil {
		patch, err := v.own.patch()
		if err != nil {
			return nil, fmt.Errorf("comparing %v: %w", v.Key, err)
		}
		if patch != nil {
			writes = append(writes, &event.Write{Verb: event.Write_VERB_PATCH, Target: v.subject, Body: patch})
		}
	}
	for _, r := range v.bindings {
		w, err := r.write()
		if err != nil {
			return nil, fmt.Errorf("comparing %v: %w", r.ref.Key(), err)
		}
		if w != nil {
			writes = append(writes, timed(w))
		}
	}
	if len(writes) == 0 && v.release != nil {
		return v.reserving(v.release), nil
	}
	if len(writes) == 0 {
		writes = v.writes
	}
	questions := v.questions
	if len(writes) == 0 && len(questions) == 0 && v.check != nil {
		questions = []*event.Question{v.check}
	}
	if len(writes) == 0 && len(questions) == 0 {
		return nil, nil // Nothing to do is the usual case.
	}
	return &event.Decision{
		Format: event.Format, Position: v.Position, Subject: v.subject, Reason: validText(v.Reason),
		Causes: v.causes, Vacancy: v.vacancy, Writes: writes, Questions: questions, Policy: v.follows,
	}, nil
}

func (v *Verdict) reserving(r *event.Reservation) *event.Decision {
	return &event.Decision{
		Format: event.Format, Position: v.Position, Subject: v.subject, Reason: validText(v.Reason), Reservation: r,
	}
}

// timed marks a write that has api.Now.
func timed(w *event.Write) *event.Write {
	w.Timed = bytes.Contains(w.GetBody(), []byte(api.Now))
	return w
}

// patch returns nil if the edit changes nothing.
func (e *edit) patch() ([]byte, error) {
	var doc struct {
		Metadata struct {
			Annotations map[string]*string `json:"annotations,omitzero"`
			Finalizers  *[]string          `json:"finalizers,omitzero"`
			Labels      map[string]*string `json:"labels,omitzero"`
		} `json:"metadata"`
	}
	m := &doc.Metadata
	m.Annotations, m.Labels = changes(e.seen.Annotations, e.want.Annotations), changes(e.seen.Labels, e.want.Labels)
	if !slices.Equal(e.seen.Finalizers, e.want.Finalizers) {
		m.Finalizers = new(append([]string(nil), e.want.Finalizers...))
	}
	if m.Annotations == nil && m.Labels == nil && m.Finalizers == nil {
		return nil, nil
	}
	return json.Marshal(doc, json.Deterministic(true), json.FormatNilSliceAsNull(true))
}

// changes returns the entries to set and, as nil, those to remove. It is nil if there are neither.
func changes(seen, want map[string]string) map[string]*string {
	all := map[string]*string{}
	for key := range seen {
		if _, stays := want[key]; !stays {
			all[key] = nil
		}
	}
	for key, value := range want {
		if old, ok := seen[key]; !ok || old != value {
			all[key] = new(value)
		}
	}
	if len(all) == 0 {
		return nil
	}
	return all
}

// write returns nil if the binding is as it should be.
func (r revision) write() (*event.Write, error) {
	switch {
	case r.want == nil:
		return &event.Write{Verb: event.Write_VERB_DELETE, Target: event.Assume(r.seen.Meta)}, nil
	case r.seen == nil:
		body, err := encode(r.want)
		return &event.Write{Verb: event.Write_VERB_CREATE, Target: event.AssumeAbsent(r.ref), Body: body, Stamp: true}, err
	}
	patch, err := mergePatch(r.seen, r.want)
	if patch == nil && r.stamp {
		patch = []byte("{}")
	}
	if patch == nil || err != nil {
		return nil, err
	}
	return &event.Write{Verb: event.Write_VERB_PATCH, Target: event.Assume(r.seen.Meta), Body: patch, Stamp: r.stamp}, nil
}

// encode writes empty maps out, so that a patch removes single labels and never all of them.
func encode(b *api.Binding) ([]byte, error) { return json.Marshal(b, json.Deterministic(true)) }

// mergePatch returns nil if the two are equal.
func mergePatch(seen, want *api.Binding) ([]byte, error) {
	// They mostly are, and this is much cheaper than encoding them.
	if identical(*seen, *want) {
		return nil, nil
	}
	before, err := encode(seen)
	if err != nil {
		return nil, err
	}
	after, err := encode(want)
	if err != nil || bytes.Equal(before, after) {
		return nil, err
	}
	patch, err := jsonpatch.CreateMergePatch(before, after)
	if err != nil || string(patch) == "{}" {
		return nil, err
	}
	return patch, nil
}

// identical compares the marks apart, since reflection is slow on maps.
func identical(a, b api.Binding) bool {
	marks := a.Metadata.Equal(b.Metadata.Marks)
	a.Metadata.Marks, b.Metadata.Marks = api.Marks{}, api.Marks{}
	return marks && reflect.DeepEqual(&a, &b)
}

// sameBinding takes an error for a difference, which Diff then reports.
func sameBinding(a, b *api.Binding) bool {
	patch, err := mergePatch(a, b)
	return patch == nil && err == nil
}
