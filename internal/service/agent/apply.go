package agent

import (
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
	"github.com/swell-io/swell/internal/service/agent/copies"
)

// apply makes one write. A dry run comes first, since only the member can tell which fields Swell will own.
func (t *task) apply(ctx context.Context, reread bool) error {
	if err := t.locate(ctx); err != nil {
		return err
	}
	// Where no copy is expected, the dry run takes the place of a read: it conflicts with anything that is there.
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
	options := kube.ApplyOptions{DryRun: true}
	if have != nil {
		options.UID, options.ResourceVersion = have.UID, have.ResourceVersion
	}
	answer, err := t.send(ctx, draft, options)
	if err != nil {
		return t.explainRefusal(ctx, have, err)
	}
	draft.Learn(answer)
	options.DryRun = false
	answer, err = t.send(ctx, draft, options)
	if err != nil {
		return err
	}
	made := t.member.read(t.ref, answer)
	if !made.Listed() {
		return errors.New("the member accepted it and did not keep Swell's marks: an admission webhook takes them off")
	}
	t.cache.note(made.Ref, made.ResourceVersion, t.member.observe(made), handled)
	return nil
}

// locate finds the subject's kind in the member, and has it watched before anything is written.
func (t *task) locate(ctx context.Context) error {
	subject := t.decision.GetSubject().GetRef()
	kind, _ := t.discovery.served().Find(subject.GroupKind())
	if kind.In(subject.GetVersion()) == nil {
		if err := t.discovery.refresh(ctx); err != nil {
			return err
		}
		kind, _ = t.discovery.served().Find(subject.GroupKind())
	}
	collection := kind.In(subject.GetVersion())
	if collection == nil {
		return t.waitingForKind()
	}
	if kind.Namespaced != (subject.GetNamespace() != "") {
		return fmt.Errorf("the kind %s has another scope in the member than at the hub", subject.GetKind())
	}
	t.ref = collection.At(subject.GetNamespace(), subject.GetName())
	return t.watch(ctx, collection)
}

func (t *task) waitingForKind() error {
	subject := t.decision.GetSubject().GetRef()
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
	mark := api.CopyMark{
		Hub: t.member.hubID, Of: t.ref.Key().String(),
		Template: t.decision.GetSubject().GetUid(), Digest: t.work.GetDigest(), Preserve: t.work.GetPreserve(),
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
	if t.body == nil {
		if err := t.complete(ctx); err != nil {
			return nil, err
		}
	}
	draft := copies.NewDraft(t.body, mark)
	if have == nil {
		return draft, nil
	}
	rule := interpret.Compile(api.Retain, t.work.GetRetention())
	return draft, draft.Retain(have, t.member.autoscaled(t.ref.Key()), rule)
}

func (t *task) send(ctx context.Context, draft *copies.Draft, options kube.ApplyOptions) ([]byte, error) {
	body, err := draft.Body()
	if err != nil {
		return nil, err
	}
	if err := t.hub.Confirm(ctx, t.decision); err != nil {
		return nil, err
	}
	answer, err := t.member.Apply(ctx, t.ref, body, options)
	namespace := api.Namespaces.At("", t.ref.GetNamespace())
	switch {
	case err == nil:
		return answer, nil
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return nil, waitingFor(api.Title(namespace.Key()) + ", which is being deleted in the member")
	case strings.Contains(err.Error(), "custom resource definition is terminating"):
		// That answer has no code or cause of its own.
		return nil, t.waitingForKind()
	case apierrors.IsNotFound(err) && !aboutNamespace(err):
		t.discovery.outdated.Raise()
		return nil, t.waitingForKind()
	case t.ref.GetNamespace() != "" && (aboutNamespace(err) || errors.Is(err, kube.ErrAbsent)):
		// An apply misses no object, so ErrAbsent is about a namespace of the same name.
		return nil, waitingFor(api.Title(namespace.Key()))
	}
	return nil, fmt.Errorf("cannot apply it in the member: %w", err)
}

func aboutNamespace(err error) bool {
	answer, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(err) &&
		answer.ErrStatus.Details != nil && answer.ErrStatus.Details.Kind == api.Namespaces.GetResource()
}
