package binder

import (
	"context"
	"errors"
	"fmt"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"google.golang.org/protobuf/proto"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/engine/status"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
)

// writeStatuses carries out a decision about status. The bridge does not log status, so the outcome has an Answer for
// each write, which tells the matcher what status the hub now has.
func (a *attempt) writeStatuses(ctx context.Context) error {
	for _, w := range a.decision.GetWrites() {
		if err := a.writeStatus(ctx, w); err != nil {
			a.outcome.Reason = event.ReasonStatusFailed
			return err
		}
		a.outcome.Answers = append(a.outcome.Answers, w.Answer())
	}
	return nil
}

// writeStatus writes nothing where the hub has that status already, as it mostly does after a rebuild.
func (a *attempt) writeStatus(ctx context.Context, w *event.Write) error {
	ref := w.GetTarget().GetRef()
	raw, err := a.readTarget(ctx, w.GetTarget())
	if err != nil {
		return err
	}
	current := []byte(gjson.GetBytes(raw, "status").Raw)
	body := status.Over(ref.GroupKind(), current, w.At(time.Now()))
	if api.IsBinding(ref.GroupKind()) {
		body, err = withTimes(current, body, metav1.Now())
	} else {
		body, err = status.Stamp(current, body, time.Now())
	}
	if err != nil {
		return err
	}
	if len(current) == 0 {
		current = []byte("{}")
	}
	// The core cannot leave these writes out, since the log does not have the hub's statuses.
	if jsonpatch.Equal(current, body) || status.IsPremature(ref.GroupKind(), raw, body) ||
		api.IsBinding(ref.GroupKind()) && onlyAddsGeneration(current, body) {
		return nil
	}
	// The log may lag behind the template, and only its present version may be called applied.
	if api.IsBinding(ref.GroupKind()) && fullyApplied(body) && !fullyApplied(current) {
		if a.subject, err = a.hub.GetAssumed(ctx, a.decision.GetSubject()); err != nil {
			return err
		}
	}
	if !a.log.Writable() {
		return errPaused
	}
	if err := a.invalidateStatuses(ctx); err != nil {
		return err
	}
	began := time.Now()
	version := gjson.GetBytes(raw, "metadata.resourceVersion").Str
	_, err = a.hub.SetStatus(ctx, ref, version, body)
	if fallback, ok := status.Fallback(current, body); ok && apierrors.IsInvalid(err) {
		if fallback == nil {
			return nil // The hub has no status that could mislead.
		}
		_, err = a.hub.SetStatus(ctx, ref, version, fallback)
	}
	writeSeconds.WithLabelValues(w.GetVerb().Word()).Observe(time.Since(began).Seconds())
	switch {
	case errors.Is(err, kube.ErrAbsent), apierrors.IsNotFound(err):
		// The object has just gone, or its kind has no status subresource.
	case err != nil:
		return fmt.Errorf("cannot write the status of %s: %w", api.Title(ref.Key()), err)
	default:
		a.outcome.Written++
	}
	return nil
}

// readTarget does not read the template again if the binding's write has just done so. Should it have changed since,
// its write conflicts.
func (a *attempt) readTarget(ctx context.Context, target *event.Assumption) ([]byte, error) {
	if a.subject != nil && proto.Equal(target, a.decision.GetSubject()) {
		return a.subject, nil
	}
	return a.hub.GetAssumed(ctx, target)
}

// onlyAddsGeneration reports whether a binding's next status differs only in that FullyApplied names a generation. The
// first release wrote none, and that is not worth a write of every binding at an upgrade.
func onlyAddsGeneration(current, next []byte) bool {
	for i, c := range gjson.GetBytes(next, "conditions").Array() {
		if c.Get("type").Str == "FullyApplied" {
			without, err := sjson.DeleteBytes(next, fmt.Sprintf("conditions.%d.observedGeneration", i))
			return err == nil && jsonpatch.Equal(current, without)
		}
	}
	return false
}

func fullyApplied(status []byte) bool {
	return gjson.GetBytes(status, `conditions.#(type=="FullyApplied").status`).Str == string(metav1.ConditionTrue)
}

// invalidateStatuses logs that the statuses which are still to be written are unknown, just before the first is
// replaced. Otherwise, if status A is replaced by B and that outcome is lost, the matcher still believes A. When A is
// wanted again, it would write nothing and leave B at the hub.
func (a *attempt) invalidateStatuses(ctx context.Context) error {
	if a.invalidated {
		return nil
	}
	a.invalidated = true
	o := &event.Outcome{Ref: a.outcome.GetRef(), Result: event.Outcome_RESULT_DONE}
	for _, w := range a.decision.GetWrites()[len(a.outcome.GetAnswers()):] {
		o.Answers = append(o.Answers, &event.Answer{Operation: w.Answer().GetOperation()})
	}
	if _, err := a.log.Append(ctx, o.Event()); err != nil {
		return fmt.Errorf("%w: %w", errPaused, err)
	}
	return nil
}

// timedStatus is the part of a binding's status that has timestamps. The core reads no clock, so the binder sets them.
type timedStatus struct {
	Generation int64                     `json:"schedulerObservedGeneration,omitzero"`
	Affinity   string                    `json:"schedulerObservingAffinityName,omitzero"`
	Scheduled  *metav1.Time              `json:"lastScheduledTime,omitzero"`
	Conditions []metav1.Condition        `json:"conditions"`
	Rest       map[string]jsontext.Value `json:",embed"` //nolint:staticcheck // The linter does not know this option.
}

// withTimes sets the timestamps in a binding's new status. If that has no Scheduled condition, the scheduler's fields
// keep their current values.
func withTimes(current, body []byte, now metav1.Time) ([]byte, error) {
	var old, next timedStatus
	if err := json.Unmarshal(body, &next); err != nil {
		return nil, err
	}
	if len(current) > 0 {
		if err := json.Unmarshal(current, &old); err != nil {
			return nil, err
		}
	}
	if meta.FindStatusCondition(next.Conditions, "Scheduled") == nil {
		next.Generation, next.Affinity = old.Generation, old.Affinity
	}
	next.Scheduled = old.Scheduled
	if next.Generation > old.Generation {
		next.Scheduled = &now
	}
	for _, c := range next.Conditions {
		c.LastTransitionTime = now
		meta.SetStatusCondition(&old.Conditions, c)
	}
	next.Conditions = old.Conditions
	return json.Marshal(next, jsonv1.OmitEmptyWithLegacySemantics(true))
}
