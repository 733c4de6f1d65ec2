package binder

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tidwall/sjson"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
)

var errPaused = errors.New("writing is paused, or NATS is away")

// An attempt carries out one decision.
type attempt struct {
	*Binder
	decision *event.Decision
	received time.Time
	outcome  *event.Outcome
	// version is the subject's resourceVersion, as last seen at the hub.
	version string
	// firstVersion is that of the first write's target, if it has been checked.
	firstVersion string
	// subject is the template, if a status write has read it. invalidated says that invalidateStatuses has run.
	subject     []byte
	invalidated bool
}

// carryOut makes one attempt, and returns its outcome. Unless the result is DONE, the outcome has the error's text.
//
//	Result  When                                             The matcher then
//	DONE    every write was made, every question answered    waits for the bridge to log the writes
//	STALE   the error is transient, or the binder stops      decides again soon
//	FAILED  any other error; Reason is set                   decides again, backing off further
func (b *Binder) carryOut(ctx context.Context, order event.Order, received time.Time) *event.Outcome {
	began := time.Now()
	o := &event.Outcome{
		Ref: order.GetSubject().GetRef(), Position: order.GetPosition(), Decision: order.Sequence,
		Result: event.Outcome_RESULT_DONE,
	}
	a := attempt{Binder: b, decision: order.Decision, received: received, outcome: o}
	if err := a.run(ctx); err != nil {
		o.Result, o.Error = event.Outcome_RESULT_FAILED, errorText(err)
		if kube.Unreachable(err) {
			b.warnLimit.Do(func() { slog.Warn("the binder cannot reach the hub", "error", err) })
		}
		if ctx.Err() != nil || isTransient(err) {
			o.Result = event.Outcome_RESULT_STALE
			o.Transient = kube.Unreachable(err) || apierrors.IsTooManyRequests(err) || apierrors.IsConflict(err)
		} else if o.GetReason() == "" {
			o.Reason = event.ReasonApplyFailed
		}
		slog.Debug("a decision was not carried out", "object", order.Key(), "error", err)
	}
	decisionSeconds.WithLabelValues(o.GetResult().Word()).Observe(time.Since(began).Seconds())
	return o
}

// errorText returns at most 2 KiB of valid UTF-8, which is all that a protobuf string may hold.
func errorText(err error) string {
	text := err.Error()
	return strings.ToValidUTF8(text[:min(len(text), 2<<10)], "?")
}

// isTransient reports whether err is a race with another writer, an outage or throttling. These normally clear without
// anyone's help, and the next decision succeeds.
func isTransient(err error) bool {
	raced := errors.Is(err, kube.ErrStale) || errors.Is(err, kube.ErrAbsent) || errors.Is(err, errWorkBehind) ||
		errors.Is(err, errNotTriggered) ||
		apierrors.IsNotFound(err) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) ||
		apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
	return raced || errors.Is(err, errPaused) || kube.Unreachable(err) || apierrors.IsTooManyRequests(err)
}

func (a *attempt) run(ctx context.Context) error {
	switch d := a.decision; {
	case d.GetReservation() != nil:
		return a.reserve(ctx)
	case d.WritesStatus():
		return a.writeStatuses(ctx)
	case d.AboutStatus():
		return a.askAboutStatus(ctx)
	}
	if err := a.checkPreconditions(ctx); err != nil {
		return err
	}
	for _, w := range a.decision.GetWrites() {
		if err := a.write(ctx, w); err != nil {
			return err
		}
		a.outcome.Written++
	}
	return a.ask(ctx)
}

// reserve logs a reservation, which only the log's order can grant or refuse. The outcome follows it there.
func (a *attempt) reserve(ctx context.Context) error {
	if _, err := a.log.Append(ctx, a.decision.GetReservation().Event()); err != nil {
		return fmt.Errorf("%w: %w", errPaused, err)
	}
	return nil
}

func (a *attempt) write(ctx context.Context, w *event.Write) (err error) {
	target, body := w.GetTarget(), w.At(time.Now())
	if w.GetStamp() {
		body, err = sjson.SetBytes(body, "spec.resource.resourceVersion", a.version)
		if err != nil {
			return err
		}
	}
	// The subject usually still has the resourceVersion in the log, so its write is tried without reading it first. A
	// binding's resourceVersion changes with its status all the time, so it is read first: that costs the hub less
	// than a write that conflicts. After an outage the subject is read first too, as the hub may have been restored.
	subject := target.GetRef().Key() == a.decision.Key()
	version := target.GetResourceVersion()
	if subject && !a.hub.Interrupted() {
		a.version, err = a.send(ctx, w, version, body)
		if !apierrors.IsConflict(err) {
			return err
		}
		if a.decision.ToleratesEdits() {
			a.version, err = a.claimEdited(ctx, w)
			return err
		}
	}
	if a.outcome.GetWritten() == 0 && a.firstVersion != "" {
		version = a.firstVersion
	} else if w.GetVerb() != event.Write_VERB_CREATE {
		version, err = a.hub.Check(ctx, target)
		if err != nil {
			return err
		}
	}
	version, err = a.send(ctx, w, version, body)
	if subject {
		a.version = version
	}
	return err
}

// send makes one request, and returns the object's new resourceVersion.
func (a *attempt) send(ctx context.Context, w *event.Write, version string, body []byte) (string, error) {
	if !a.log.Writable() {
		return "", errPaused
	}
	if err := a.sendSecret(ctx, w); err != nil {
		return "", fmt.Errorf("cannot %s the Secret of a snapshot: %w", w.GetVerb().Word(), err)
	}
	ref, began := w.GetTarget().GetRef(), time.Now()
	verb := w.GetVerb().Word()
	var written kube.Written
	var err error
	switch w.GetVerb() {
	case event.Write_VERB_CREATE:
		written, err = a.hub.Create(ctx, ref, body)
	case event.Write_VERB_DELETE:
		err = a.hub.Delete(ctx, ref, w.GetTarget().GetUid(), version)
	case event.Write_VERB_PATCH:
		written, err = a.hub.Patch(ctx, ref, version, body)
		if err == nil && written.ResourceVersion == version && !written.Gone {
			err = errors.New("the hub accepted the change and did not keep it: " +
				"an admission webhook undoes it, or the CRD lacks a field")
		}
	default:
		err = errors.New("this binder does not know that verb: upgrade it")
	}
	writeSeconds.WithLabelValues(verb).Observe(time.Since(began).Seconds())
	if err != nil {
		return "", fmt.Errorf("cannot %s %s: %w", verb, api.Title(ref.Key()), err)
	}
	return written.ResourceVersion, nil
}

// sendSecret creates or deletes the Secret that goes with a snapshot, if the write has one. It has the snapshot's
// owners.
func (a *attempt) sendSecret(ctx context.Context, w *event.Write) error {
	switch {
	case w.GetSecret() == nil:
		return nil
	case w.GetVerb() == event.Write_VERB_DELETE:
		return a.hub.DeleteSnapshot(ctx, w.GetSecret().GetRef())
	}
	var snapshot metav1.PartialObjectMetadata
	if err := json.Unmarshal(w.GetBody(), &snapshot); err != nil {
		return err
	}
	return a.hub.StoreSnapshot(ctx, w.GetSecret(), snapshot.OwnerReferences)
}
