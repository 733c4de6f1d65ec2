package binder

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/kube"
	"github.com/swell-io/swell/internal/object"
)

// errStale says that the hub is not as a decision assumed.
var errStale = errors.New("changed since the decision")

var errPaused = errors.New("writing is paused, or NATS is away")

// An attempt carries out one decision.
type attempt struct {
	*Binder
	decision *event.Decision
	received time.Time
	outcome  *event.Outcome
	// version is the subject's resourceVersion, as last seen at the hub.
	version string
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
	result := strings.ToLower(strings.TrimPrefix(o.GetResult().String(), "RESULT_"))
	decisionSeconds.WithLabelValues(result).Observe(time.Since(began).Seconds())
	return o
}

// passing reports whether err is a race, an outage or a plea for patience, which a later decision settles.
func passing(err error) bool {
	return errors.Is(err, errStale) || errors.Is(err, errPaused) ||
		errors.Is(err, kube.ErrAbsent) || kube.Unreachable(err) || apierrors.IsNotFound(err) || apierrors.IsConflict(err) ||
		apierrors.IsAlreadyExists(err) || apierrors.IsTooManyRequests(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

func (a *attempt) run(ctx context.Context) error {
	d := a.decision
	for _, cause := range d.GetCauses() {
		if _, err := a.check(ctx, cause); err != nil {
			return err
		}
	}
	if err := a.checkPolicy(ctx); err != nil {
		return err
	}
	if err := a.checkVacancy(ctx); err != nil {
		return err
	}
	// A write to the subject checks it.
	if writes := d.GetWrites(); len(writes) > 0 && writes[0].GetTarget().GetRef().Key() != d.Key() {
		var err error
		if a.version, err = a.check(ctx, d.GetSubject()); err != nil {
			return err
		}
	}
	for _, w := range d.GetWrites() {
		if err := a.write(ctx, w); err != nil {
			return err
		}
		a.outcome.Written++
	}
	return a.ask(ctx)
}

// check returns the object's resourceVersion, or errStale unless it is as assumed.
func (a *attempt) check(ctx context.Context, assumed *event.Assumption) (version string, err error) {
	ref := assumed.GetRef()
	if ref.GetResource() == "" {
		return "", nil // The hub does not serve the kind, and the decision does not rest on it.
	}
	raw, err := a.hub.Get(ctx, ref)
	var meta *object.Meta
	switch version = gjson.GetBytes(raw, "metadata.resourceVersion").Str; {
	case errors.Is(err, kube.ErrAbsent):
	case err != nil:
		return "", fmt.Errorf("reading %s: %w", api.Title(ref.Key()), err)
	case version == assumed.GetResourceVersion() && gjson.GetBytes(raw, "metadata.uid").Str == assumed.GetUid():
		return version, nil
	default:
		if meta, err = a.read(ctx, ref, raw); err != nil {
			return "", err
		}
	}
	if !assumed.Holds(meta) {
		return "", fmt.Errorf("%s has %w", api.Title(ref.Key()), errStale)
	}
	return version, nil
}

// read is needed only where a status may be all that changed. That is rare for a Secret, so its key is not kept.
func (a *attempt) read(ctx context.Context, ref *object.Ref, raw []byte) (meta *object.Meta, err error) {
	var key []byte
	if ref.GroupKind() == object.Secret {
		if key, err = a.hub.DigestKey(ctx); err != nil {
			return nil, err
		}
	}
	meta, _, err = object.Read(ref, raw, key)
	return meta, err
}

// A look is one check of a policy at the hub.
type look struct {
	began time.Time
	done  chan struct{}
	err   error
}

// checkPolicy shares another decision's look at the policy, if that is recent and began after this one came.
// So a decision that was long under way, or is repeated, never follows a policy that has changed.
func (a *attempt) checkPolicy(ctx context.Context) error {
	policy := a.decision.GetPolicy()
	if policy == nil {
		return nil
	}
	l, ok := a.policies.Get(policy.GetFingerprint())
	if !ok || !l.began.After(a.received) || time.Since(l.began) > time.Second {
		l = &look{began: time.Now(), done: make(chan struct{})}
		a.policies.Add(policy.GetFingerprint(), l)
		_, l.err = a.check(ctx, policy)
		close(l.done)
	}
	<-l.done
	return l.err
}

func (a *attempt) checkVacancy(ctx context.Context) error {
	v := a.decision.GetVacancy()
	for _, collection := range v.GetCollections() {
		switch found, err := a.hub.Any(ctx, kube.Query{Collection: collection, Labels: v.GetLabel() + "=" + v.GetValue()}); {
		case err != nil:
			return fmt.Errorf("looking for claims on %v: %w", collection.GroupKind(), err)
		case found:
			return fmt.Errorf("a %s still bears its claim, or has %w", collection.GetKind(), errStale)
		}
	}
	return nil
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
	if w.GetVerb() != event.Write_VERB_CREATE {
		if version, err = a.check(ctx, target); err != nil {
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
	verb := strings.ToLower(strings.TrimPrefix(w.GetVerb().String(), "VERB_"))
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

// ask puts the decision's questions to their webhooks, about the subject as the decision saw it.
func (a *attempt) ask(ctx context.Context) error {
	d := a.decision
	if len(d.GetQuestions()) == 0 {
		return nil
	}
	raw, err := a.hub.Get(ctx, d.GetSubject().GetRef())
	if err == nil && a.version == "" {
		a.version, err = a.check(ctx, d.GetSubject())
	}
	if err != nil {
		return err
	}
	if gjson.GetBytes(raw, "metadata.resourceVersion").Str != a.version {
		return fmt.Errorf("%s has %w", api.Title(d.Key()), errStale)
	}
	for _, q := range d.GetQuestions() {
		result, err := a.answer(ctx, q, raw)
		if err != nil {
			a.outcome.Reason = event.FailureReason(api.Operation(q.GetOperation()))
			return err
		}
		a.outcome.Answers = append(a.outcome.Answers, &event.Answer{Operation: q.GetOperation(), Id: q.GetId(), Result: result})
	}
	return nil
}

func (a *attempt) answer(ctx context.Context, q *event.Question, subject []byte) ([]byte, error) {
	var hook api.Webhook
	if err := json.Unmarshal(q.GetWebhook(), &hook); err != nil {
		return nil, err
	}
	result, err := a.webhooks.Ask(ctx, hook, api.Operation(q.GetOperation()), subject)
	switch {
	case err != nil && a.decision.Key().Kind == object.Secret:
		return nil, fmt.Errorf("webhook %s failed (its words are left out, as they may quote the Secret)", hook.Name)
	case err != nil:
		// Not wrapped: that its Service was not found is a failure, and no race.
		return nil, fmt.Errorf("webhook %s: %s", hook.Name, err.Error())
	}
	return json.Marshal(result)
}
