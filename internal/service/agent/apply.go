package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/engine/interpret"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/service/agent/copies"
)

// apply writes the copy, and reports it.
func (t *task) apply(ctx context.Context, reread bool) error {
	target := t.decision.GetSubject().GetRef()
	if t.envelope() != "" {
		wrapped, err := t.unwrap(ctx)
		if err != nil {
			return err
		}
		target = wrapped
	}
	if err := t.locate(ctx, target); err != nil {
		return err
	}
	t.member.originals.setLeaving(t.ref.Key(), false)
	// Where no copy is expected, nothing is read: the write conflicts with anything that is there.
	var have *copies.Object
	if _, known := t.cache.lookUp(t.ref.Key()); known || reread || t.work.GetSeenUid() != "" {
		o, err := t.readCopy(ctx)
		if err != nil {
			return err
		}
		have = o
	}
	draft, err := t.draft(ctx, have)
	if err != nil {
		return err
	}
	if have != nil && t.work.GetOptions().GetCreateOnly() {
		return t.mark(ctx, have, draft)
	}
	w := &write{task: t, have: have, draft: draft}
	if err := w.run(ctx); err != nil {
		return t.explainRefusal(ctx, have, err)
	}
	t.cache.note(w.have.Ref, w.have.ResourceVersion, t.member.observe(w.have), handled)
	return nil
}

// mark writes only the marks of a create-only copy that exists.
func (t *task) mark(ctx context.Context, have *copies.Object, draft *copies.Draft) error {
	if err := t.hub.Confirm(ctx, t.decision); err != nil {
		return err
	}
	if _, err := t.member.Patch(ctx, t.ref, have.ResourceVersion, draft.MarksPatch()); err != nil {
		return fmt.Errorf("cannot mark it in the member: %w", err)
	}
	marked, err := t.member.get(ctx, t.ref)
	if marked.Listed() {
		t.cache.note(marked.Ref, marked.ResourceVersion, t.member.observe(marked), handled)
	}
	return err
}

// locate finds the copy's kind in the member, and has it watched before anything is written.
func (t *task) locate(ctx context.Context, subject *object.Ref) error {
	subject = subject.At(subject.GetNamespace(), subject.GetName())
	subject.Version = cmp.Or(t.work.GetRenderSpec().GetVersion(), subject.GetVersion())
	kind, _ := t.discovery.served().Find(subject.GroupKind())
	if kind.In(subject.GetVersion()) == nil {
		if err := t.discovery.refresh(ctx); err != nil {
			return err
		}
		kind, _ = t.discovery.served().Find(subject.GroupKind())
	}
	collection := kind.In(subject.GetVersion())
	if collection == nil {
		return waitingForKind(subject)
	}
	if kind.Namespaced != (subject.GetNamespace() != "") && t.envelope() != "" {
		return errors.New("an Envelope holds a namespaced object, and a ClusterEnvelope a cluster-scoped one: " +
			"this is the wrong one for the kind " + subject.GetKind())
	}
	if kind.Namespaced != (subject.GetNamespace() != "") {
		return fmt.Errorf("the kind %s has another scope in the member than at the hub", subject.GetKind())
	}
	t.ref = collection.At(subject.GetNamespace(), subject.GetName())
	return t.watch(ctx, collection.At(subject.GetNamespace(), ""))
}

func waitingForKind(subject *object.Ref) error {
	return waitingFor("the member to serve " + subject.GetKind() + " in " + subject.APIVersion())
}

var errNameTaken = &transport.DeclinedError{
	Result: event.WorkResult_RESULT_CONFLICT,
	Message: "the member has an object of that name which this hub did not create: " +
		"delete it there, or set conflictResolution to Overwrite",
}

func otherHubsCopy(hub string) error {
	return &transport.DeclinedError{
		Result: event.WorkResult_RESULT_CONFLICT,
		Message: "the member has an object of that name which this hub did not create, with another hub's mark: " +
			"if this hub replaces that one, run `swell inherit --from " + hub + "`",
	}
}

// draft returns what to apply over have, which may be nil.
func (t *task) draft(ctx context.Context, have *copies.Object) (*copies.Draft, error) {
	subject, options := t.decision.GetSubject(), t.work.GetOptions()
	mark := api.CopyMark{
		Hub: t.member.hubID, Of: t.ref.Key().String(),
		Template: subject.GetUid(), Digest: t.work.GetDigest(), Preserve: t.work.GetPreserve(), Envelope: t.envelope(),
		LeaveAlone: options.GetLeaveAlone(), CreateOnly: options.GetCreateOnly(),
		Overrides: uint32(len(t.work.GetRenderSpec().GetOverrides())), Identity: options.GetIdentity().Hash(),
	}
	if options.GetSource() != "" {
		mark.Source, mark.SourceVersion = options.GetSource(), subject.GetResourceVersion()
	}
	switch {
	case have == nil:
	case have.Deleting:
		return nil, waitingFor("its deletion in the member to finish")
	case have.Mark != nil:
		mark.Adopted, mark.TakenFrom = have.Mark.Adopted, have.Mark.TakenFrom
	case t.work.GetOverwrite():
		mark.Adopted, mark.TakenFrom = true, have.Creator()
	case have.OtherHub != "":
		return nil, otherHubsCopy(have.OtherHub)
	default:
		return nil, errNameTaken
	}
	if err := t.awaitEnvelope(ctx, have); err != nil {
		return nil, err
	}
	if err := t.awaitEdits(ctx, have); err != nil {
		return nil, err
	}
	if t.body == nil {
		if err := t.complete(ctx); err != nil {
			return nil, err
		}
	}
	draft := copies.NewDraft(t.ref.GroupKind(), t.body, mark)
	draft.Identify(options.GetIdentity())
	draft.Unbind(options.GetAllocated(), have)
	if have == nil {
		return draft, nil
	}
	rule := interpret.Compile(api.Retain, t.work.GetRetention())
	if t.work.GetRetentionWebhook() != nil {
		rule = func(args ...[]byte) ([]byte, error) { return t.hub.Retain(ctx, t.decision, args[0], args[1]) }
	}
	return draft, draft.Retain(have, t.member.autoscaling(t.ref.Key()), rule)
}

// explain turns the member's answer to a write, which may be nil, into what the work waits for or why it failed.
func (t *task) explain(err error) error {
	namespace := api.Namespaces.At("", t.ref.GetNamespace())
	switch {
	case err == nil:
		return nil
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return waitingFor(api.Title(namespace.Key()) + ", which is being deleted in the member")
	case strings.Contains(err.Error(), "custom resource definition is terminating"):
		// That answer has no code or cause of its own.
		return waitingForKind(t.ref)
	case apierrors.IsNotFound(err) && !aboutNamespace(err):
		t.discovery.outdated.Raise()
		return waitingForKind(t.ref)
	case t.ref.GetNamespace() != "" && (aboutNamespace(err) || errors.Is(err, kube.ErrAbsent)):
		// An apply misses no object, so ErrAbsent is about a namespace of the same name.
		return waitingFor(api.Title(namespace.Key()))
	}
	return fmt.Errorf("cannot apply it in the member: %w", err)
}

func aboutNamespace(err error) bool {
	answer, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(err) &&
		answer.ErrStatus.Details != nil && answer.ErrStatus.Details.Kind == api.Namespaces.GetResource()
}
