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
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/kube"
	"github.com/swell-io/swell/internal/status"
)

// writeStatuses carries out a decision about status. The log shows none, so each write is answered for instead.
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
	raw, err := a.hub.GetAssumed(ctx, w.GetTarget())
	if err != nil {
		return err
	}
	held := []byte(gjson.GetBytes(raw, "status").Raw)
	body := status.Over(ref.GroupKind(), held, w.GetBody())
	if api.IsBinding(ref.GroupKind()) {
		if body, err = withTimes(held, body, metav1.Now()); err != nil {
			return err
		}
	}
	if len(held) > 0 && jsonpatch.Equal(held, body) {
		return nil
	}
	if !a.log.Writable() {
		return errPaused
	}
	if err := a.doubt(ctx, w); err != nil {
		return err
	}
	began := time.Now()
	_, err = a.hub.SetStatus(ctx, ref, gjson.GetBytes(raw, "metadata.resourceVersion").Str, body)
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

// doubt takes back the answer for the status that is about to be replaced. If the write is made and its outcome
// lost, the matcher must not go on believing in that status, which may well be the right one again.
func (a *attempt) doubt(ctx context.Context, w *event.Write) error {
	o := &event.Outcome{Ref: a.outcome.GetRef(), Result: event.Outcome_RESULT_DONE, Answers: []*event.Answer{{Operation: w.Answer().GetOperation()}}}
	if _, err := a.log.Append(ctx, o.Event()); err != nil {
		return fmt.Errorf("%w: %w", errPaused, err)
	}
	return nil
}

// timed is a binding's status, as far as it holds times, which no decision can know.
type timed struct {
	Generation int64                     `json:"schedulerObservedGeneration,omitzero"`
	Affinity   string                    `json:"schedulerObservingAffinityName,omitzero"`
	Scheduled  *metav1.Time              `json:"lastScheduledTime,omitzero"`
	Conditions []metav1.Condition        `json:"conditions"`
	Rest       map[string]jsontext.Value `json:",embed"` //nolint:staticcheck // The linter does not know this option.
}

// withTimes gives a binding's new status its times. Where it says nothing of scheduling, the old words on that stay.
func withTimes(held, body []byte, now metav1.Time) ([]byte, error) {
	var old, next timed
	if err := json.Unmarshal(body, &next); err != nil {
		return nil, err
	}
	if len(held) > 0 {
		if err := json.Unmarshal(held, &old); err != nil {
			return nil, err
		}
	}
	if meta.FindStatusCondition(next.Conditions, "Scheduled") == nil {
		next.Generation, next.Affinity = old.Generation, old.Affinity
	}
	if next.Scheduled = old.Scheduled; next.Generation > old.Generation {
		next.Scheduled = &now
	}
	for _, c := range next.Conditions {
		c.LastTransitionTime = now
		meta.SetStatusCondition(&old.Conditions, c)
	}
	next.Conditions = old.Conditions
	return json.Marshal(next, jsonv1.OmitEmptyWithLegacySemantics(true))
}
