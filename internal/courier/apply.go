package courier

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/copies"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/interpret"
	"github.com/swell-io/swell/internal/kube"
	"github.com/swell-io/swell/internal/object"
	"github.com/swell-io/swell/internal/render"
)

// apply makes one write. A dry run comes first, since only the member can tell which fields Swell will own.
func (t *task) apply(ctx context.Context, again bool) (err error) {
	t.brake.Forget(t.work.GetSeenUid())
	if err := t.locate(ctx); err != nil {
		return err
	}
	// Where no copy is expected, the dry run does for the read: it conflicts with anything that is there.
	var have *copies.Object
	if _, known := t.ledger.lookUp(t.ref.Key()); known || again || t.work.GetSeenUid() != "" {
		if have, err = t.look(ctx); err != nil {
			return err
		}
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
		return err
	}
	draft.Learn(answer)
	options.DryRun = false
	if answer, err = t.send(ctx, draft, options); err != nil {
		return err
	}
	made := t.read(t.ref, answer)
	if !made.Listed() {
		return errors.New("the member accepted it and did not keep Swell's marks: an admission webhook takes them off")
	}
	t.ledger.note(made.Ref, made.ResourceVersion, t.holding(made), handled)
	t.waits.end(t.ref.Key())
	return nil
}

// locate finds the subject's kind in the member, and has it watched before anything is written.
func (t *task) locate(ctx context.Context) error {
	subject := t.decision.GetSubject().GetRef()
	kind, _ := t.found.Load().served.Find(subject.GroupKind())
	if kind.In(subject.GetVersion()) == nil {
		if err := t.discover(ctx); err != nil {
			return err
		}
		kind, _ = t.found.Load().served.Find(subject.GroupKind())
	}
	collection := kind.In(subject.GetVersion())
	if collection == nil {
		return t.waitingForKind()
	}
	if kind.Namespaced != (subject.GetNamespace() != "") {
		return fmt.Errorf("the kind %s has another scope in the member than at the hub", subject.GetKind())
	}
	t.ref = collection.At(subject.GetNamespace(), subject.GetName())
	return t.watch(ctx, collection, true)
}

func (t *task) waitingForKind() error {
	subject := t.decision.GetSubject().GetRef()
	return waitingFor("the member to serve " + subject.GetKind() + " in " + subject.APIVersion())
}

// draft returns what to apply over have, which may be nil.
func (t *task) draft(ctx context.Context, have *copies.Object) (*copies.Draft, error) {
	mark := api.CopyMark{
		Hub: t.config.HubID, Of: t.ref.Key().String(),
		Template: t.decision.GetSubject().GetUid(), Digest: t.work.GetDigest(), Preserve: t.work.GetPreserve(),
	}
	switch {
	case have == nil:
	case have.Deleting:
		return nil, waitingFor("its deletion in the member to finish")
	case have.Mark != nil:
		mark.Adopted = have.Mark.Adopted
	case t.work.GetOverwrite():
		mark.Adopted = true
	default:
		return nil, &verdict{event.Receipt_RESULT_CONFLICT, "the member has an object of that name which this hub did not create: delete it there, or set conflictResolution to Overwrite"}
	}
	if t.body == nil {
		// A repair needs nothing that the copy did not have before.
		if t.work.GetSeenDigest() != t.work.GetDigest() {
			if err := t.awaitNeeds(ctx); err != nil {
				return nil, err
			}
		}
		if err := t.render(ctx); err != nil {
			return nil, err
		}
	}
	draft := copies.NewDraft(t.body, mark)
	if have == nil {
		return draft, nil
	}
	return draft, draft.Retain(have, t.scalers.aimAt(t.ref.Key()), interpret.Compile(api.Retain, t.work.GetRetention()))
}

// render follows the recipe, with the template and the policies as they are at the hub, where the work has no body.
func (t *task) render(ctx context.Context) error {
	if t.body = t.work.GetBody(); len(t.body) > 0 {
		return nil
	}
	template, err := t.hub.GetAssumed(ctx, t.decision.GetSubject())
	if err != nil {
		return err
	}
	var policies []*render.Policy
	for _, override := range t.work.GetRecipe().GetOverrides() {
		assumed := override.GetPolicy()
		raw, err := t.hub.GetAssumed(ctx, assumed)
		if err != nil {
			return err
		}
		policies = append(policies, render.ParsePolicy(&object.Meta{Ref: assumed.GetRef(), Uid: assumed.GetUid()}, raw))
	}
	t.body, err = render.Object(template, t.work.GetRecipe(), policies)
	return err
}

func (t *task) send(ctx context.Context, draft *copies.Draft, options kube.ApplyOptions) ([]byte, error) {
	body, err := draft.Body()
	if err != nil {
		return nil, err
	}
	if !t.log.Writable() {
		return nil, errPaused
	}
	answer, err := t.client.Apply(ctx, t.ref, body, options)
	namespace := namespaces.At("", t.ref.GetNamespace())
	switch {
	case err == nil:
		return answer, nil
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return nil, waitingFor(api.Title(namespace.Key()) + ", which is being deleted in the member")
	case strings.Contains(err.Error(), "custom resource definition is terminating"): // It has no code or cause of its own.
		return nil, t.waitingForKind()
	case apierrors.IsNotFound(err) && !aboutNamespace(err):
		t.rediscover.raise()
		return nil, t.waitingForKind()
	case t.ref.GetNamespace() != "" && (aboutNamespace(err) || errors.Is(err, kube.ErrAbsent)):
		// An apply misses no object, so ErrAbsent is about a namespace of the same name.
		return nil, waitingFor(api.Title(namespace.Key()))
	}
	return nil, fmt.Errorf("cannot apply it in the member: %w", err)
}

func aboutNamespace(err error) bool {
	answer, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(err) && answer.ErrStatus.Details != nil && answer.ErrStatus.Details.Kind == namespaces.GetResource()
}
