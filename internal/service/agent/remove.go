package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/service/agent/copies"
)

// remove deletes or releases the copy, as the work says.
func (t *task) remove(ctx context.Context) error {
	for _, user := range t.work.GetNeeds() {
		if there, ok := t.cache.lookUp(user.GetRef().Key()); ok && !there.deleting {
			return waitingFor("the removal of " + api.Title(user.GetRef().Key()) + ", which needs it")
		}
	}
	t.ref = t.refOfCopy()
	switch pod, known := t.userOf(t.ref.Key()); {
	case !t.work.GetAwaitsPods():
	case !known:
		return waitingFor("the member's pods to be listed")
	case pod != "":
		return waitingFor("the end of the Pod " + pod + ", which needs it")
	}
	have, err := t.readCopy(ctx)
	if err != nil || !t.owns(have) {
		return err
	}
	t.member.originals.setLeaving(t.ref.Key(), true)
	if t.work.GetVerb() == event.Work_VERB_RELEASE {
		return t.release(ctx, have)
	}
	if have.Kept() {
		return t.dispute(have) // The core has yet to hear that, and will then release it.
	}
	if err := t.checkEmpty(ctx, have); err != nil {
		return err
	}
	return t.delete(ctx, have)
}

// refOfCopy does not rely on the subject's, since the hub may no longer serve the kind.
func (t *task) refOfCopy() *object.Ref {
	subject := cmp.Or(t.work.GetSeenWrapped(), t.decision.GetSubject().GetRef())
	if ref := t.cache.refOf(subject.Key()); ref != nil {
		return ref
	}
	if kind, served := t.discovery.served().Find(subject.GroupKind()); served {
		return kind.Collection.At(subject.GetNamespace(), subject.GetName())
	}
	return subject
}

func (t *task) release(ctx context.Context, o *copies.Object) error {
	if err := t.hub.Confirm(ctx, t.decision); err != nil {
		return err
	}
	written, err := t.member.Patch(ctx, o.Ref, o.ResourceVersion, o.Release())
	if err != nil {
		return fmt.Errorf("cannot release it in the member: %w", err)
	}
	t.cache.note(o.Ref, written.ResourceVersion, gone(t.member.observe(o)), handled)
	return nil
}

func (t *task) delete(ctx context.Context, o *copies.Object) error {
	if o.Deleting {
		t.cache.note(o.Ref, o.ResourceVersion, t.member.observe(o), handled)
		return nil
	}
	if err := t.hub.Confirm(ctx, t.decision); err != nil {
		return err
	}
	remove := t.member.Delete
	if t.work.GetOrphan() {
		remove = t.member.DeleteOrphaning
	}
	if err := remove(ctx, o.Ref, o.UID, o.ResourceVersion); err != nil && !errors.Is(err, kube.ErrAbsent) {
		return fmt.Errorf("cannot delete it in the member: %w", err)
	}
	// Finalizers may keep it for a while.
	switch left, err := t.member.get(ctx, o.Ref); {
	case err != nil:
		return err
	case left.Listed() && left.UID == o.UID:
		t.cache.note(left.Ref, left.ResourceVersion, t.member.observe(left), handled)
	default:
		t.cache.note(o.Ref, o.ResourceVersion, gone(t.member.observe(o)), handled)
	}
	return nil
}
