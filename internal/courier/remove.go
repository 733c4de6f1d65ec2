package courier

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/copies"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/kube"
	"github.com/swell-io/swell/internal/object"
)

// underBrake leaves out Namespaces. Only empty ones are deleted, and every member has them all,
// so that a share of them could be more than all its workloads.
func underBrake(kind object.Kind) bool { return kind != api.Namespace }

// remove deletes or releases the copy.
func (t *task) remove(ctx context.Context, _ bool) error {
	subject, uid := t.decision.GetSubject().GetRef(), t.work.GetSeenUid()
	deleting := t.work.GetVerb() == event.Work_VERB_REMOVE
	was, known := t.ledger.lookUp(subject.Key())
	// While the brake is on, removals are counted without a request, so that the alarm soon has their number.
	braked := underBrake(subject.GroupKind())
	if deleting && braked && known && was.uid == uid && !was.adopted && !was.preserve && !was.deleting && t.brake.Holds(uid) {
		return errHeld
	}
	for _, user := range t.work.GetNeeds() {
		if there, ok := t.ledger.lookUp(user.GetRef().Key()); ok && !there.deleting {
			return waitingFor("the removal of " + api.Title(user.GetRef().Key()) + ", which needs it")
		}
	}
	if t.ref = t.ledger.refOf(subject.Key()); t.ref == nil {
		kind, served := t.found.Load().served.Find(subject.GroupKind())
		if t.ref = subject; served {
			t.ref = kind.Collection.At(subject.GetNamespace(), subject.GetName())
		}
	}
	have, err := t.look(ctx)
	if err != nil || !have.Listed() {
		return err
	}
	if deleting {
		if deleting, err = t.deletable(ctx, have); err != nil {
			return err
		}
	}
	if err := t.checkCauses(ctx); err != nil {
		return err
	}
	if !deleting {
		t.brake.Forget(uid)
		return t.release(ctx, have)
	}
	if braked && !have.Deleting && !t.brake.Admit(uid, t.ledger.braked()) {
		return errHeld
	}
	return t.delete(ctx, have)
}

// checkCauses looks at all that the removal rests on at once, since a busy hub answers slowly.
func (t *task) checkCauses(ctx context.Context) error {
	var checks errgroup.Group
	check := func(assumed *event.Assumption) {
		checks.Go(func() error {
			_, err := t.hub.Check(ctx, assumed)
			return err
		})
	}
	for _, cause := range t.decision.GetCauses() {
		check(cause)
	}
	if subject := t.decision.GetSubject(); subject.GetUid() == "" {
		check(subject)
	}
	return checks.Wait()
}

func (s *session) release(ctx context.Context, o *copies.Object) error {
	if !s.log.Writable() {
		return errPaused
	}
	written, err := s.client.Patch(ctx, o.Ref, o.ResourceVersion, o.Release())
	if err != nil {
		return fmt.Errorf("cannot release it in the member: %w", err)
	}
	s.ledger.note(o.Ref, written.ResourceVersion, gone(s.holding(o)), handled)
	return nil
}

func (s *session) delete(ctx context.Context, o *copies.Object) error {
	if !o.Deleting {
		if !s.log.Writable() {
			return errPaused
		}
		if err := s.client.Delete(ctx, o.Ref, o.UID, o.ResourceVersion); err != nil && !errors.Is(err, kube.ErrAbsent) {
			return fmt.Errorf("cannot delete it in the member: %w", err)
		}
		// Finalizers may keep it for a while.
		left, err := s.get(ctx, o.Ref)
		if err != nil {
			return err
		}
		if !left.Listed() || left.UID != o.UID {
			s.ledger.note(o.Ref, o.ResourceVersion, gone(s.holding(o)), handled)
			return nil
		}
		o = left
	}
	s.ledger.note(o.Ref, o.ResourceVersion, s.holding(o), handled)
	return nil
}
