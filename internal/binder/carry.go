package binder

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/tidwall/sjson"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/kube"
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
}

func (b *Binder) carryOut(ctx context.Context, order event.Order, received time.Time) *event.Outcome {
	began := time.Now()
	o := &event.Outcome{Ref: order.GetSubject().GetRef(), Position: order.GetPosition(), Decision: order.Sequence, Result: event.Outcome_RESULT_DONE}
	a := attempt{Binder: b, decision: order.Decision, received: received, outcome: o}
	if err := a.run(ctx); err != nil {
		const longest = 2 << 10
		o.Result, o.Error = event.Outcome_RESULT_FAILED, strings.ToValidUTF8(err.Error()[:min(len(err.Error()), longest)], "?")
		if kube.Unreachable(err) {
			b.complain.Do(func() { slog.Warn("the binder cannot reach the hub", "error", err) })
		}
		if ctx.Err() != nil || passing(err) {
			o.Result = event.Outcome_RESULT_STALE
		} else if o.GetReason() == "" {
			o.Reason = event.ReasonApplyFailed
		}
		slog.Debug("a decision was not carried out", "object", order.Key(), "error", err)
	}
	decisionSeconds.WithLabelValues(o.GetResult().Word()).Observe(time.Since(began).Seconds())
	return o
}

// passing reports whether err is a race, an outage or a plea for patience, which a later decision settles.
func passing(err error) bool {
	return errors.Is(err, kube.ErrStale) || errors.Is(err, errPaused) || errors.Is(err, errWorkBehind) ||
		errors.Is(err, kube.ErrAbsent) || kube.Unreachable(err) || apierrors.IsNotFound(err) || apierrors.IsConflict(err) ||
		apierrors.IsAlreadyExists(err) || apierrors.IsTooManyRequests(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

func (a *attempt) run(ctx context.Context) error {
	if a.decision.WritesStatus() {
		return a.writeStatuses(ctx)
	}
	if err := a.checkGrounds(ctx); err != nil {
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

func (a *attempt) write(ctx context.Context, w *event.Write) (err error) {
	target, body := w.GetTarget(), w.GetBody()
	if w.GetStamp() {
		if body, err = sjson.SetBytes(body, "spec.resource.resourceVersion", a.version); err != nil {
			return err
		}
	}
	// The subject is mostly as logged, so its write is tried unchecked. A binding's status moves
	// all the time, and a read costs the hub less than a write that conflicts.
	subject := target.GetRef().Key() == a.decision.Key()
	version := target.GetResourceVersion()
	if subject {
		if a.version, err = a.send(ctx, w, version, body); !apierrors.IsConflict(err) {
			return err
		}
	}
	if a.outcome.GetWritten() == 0 && a.firstVersion != "" {
		version = a.firstVersion
	} else if w.GetVerb() != event.Write_VERB_CREATE {
		if version, err = a.hub.Check(ctx, target); err != nil {
			return err
		}
	}
	if version, err = a.send(ctx, w, version, body); subject {
		a.version = version
	}
	return err
}

// send makes one request, and returns the object's new resourceVersion.
func (a *attempt) send(ctx context.Context, w *event.Write, version string, body []byte) (string, error) {
	if !a.log.Writable() {
		return "", errPaused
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
		if written, err = a.hub.Patch(ctx, ref, version, body); err == nil && written.ResourceVersion == version && !written.Gone {
			err = errors.New("the hub accepted the change and did not keep it: an admission webhook undoes it, or the CRD lacks a field")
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
