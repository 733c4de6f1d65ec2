package binder

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/kube"
)

// checkGrounds looks at all that the first write rests on at once, since a busy hub answers slowly.
func (a *attempt) checkGrounds(ctx context.Context) error {
	d := a.decision
	var checks errgroup.Group
	check := func(assumed *event.Assumption, version *string) {
		checks.Go(func() (err error) {
			*version, err = a.hub.Check(ctx, assumed)
			return err
		})
	}
	for _, cause := range d.GetCauses() {
		check(cause, new(string))
	}
	// A write to the subject checks it.
	if writes := d.GetWrites(); len(writes) > 0 && writes[0].GetTarget().GetRef().Key() != d.Key() {
		check(d.GetSubject(), &a.version)
		if writes[0].GetVerb() != event.Write_VERB_CREATE {
			check(writes[0].GetTarget(), &a.firstVersion)
		}
	}
	return cmp.Or(a.checkPolicy(ctx), a.checkVacancy(ctx), checks.Wait())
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
		_, l.err = a.hub.Check(ctx, policy)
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
			return fmt.Errorf("a %s still bears its claim, or has %w", collection.GetKind(), kube.ErrStale)
		}
	}
	return nil
}
