package binder

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/event"
)

// checkPreconditions verifies at the hub all that the decision assumed before its first write. The reads run in
// parallel, since a busy hub answers slowly.
func (a *attempt) checkPreconditions(ctx context.Context) error {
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
	// If the first write is to the subject, that write's own precondition checks it.
	if writes := d.GetWrites(); len(writes) > 0 && writes[0].GetTarget().GetRef().Key() != d.Key() {
		checks.Go(func() (err error) {
			a.version, err = a.checkSubject(ctx)
			return err
		})
		if writes[0].GetVerb() != event.Write_VERB_CREATE {
			check(writes[0].GetTarget(), &a.firstVersion)
		}
	}
	return cmp.Or(a.checkPolicy(ctx), a.checkVacancy(ctx), checks.Wait())
}

// A policyCheck is one read of a policy at the hub. Err is set before done is closed.
type policyCheck struct {
	began time.Time
	done  chan struct{}
	err   error
}

// checkPolicy verifies that the policy is as the decision assumed. One policy can cause thousands of decisions, so
// they share a read if it began within the last second and after this decision arrived. A delayed or repeated decision
// therefore never acts on a policy that had changed before it arrived.
func (a *attempt) checkPolicy(ctx context.Context) error {
	policy := a.decision.GetPolicy()
	if policy == nil {
		return nil
	}
	check, ok := a.policies.Get(policy.GetFingerprint())
	if !ok || !check.began.After(a.received) || time.Since(check.began) > time.Second {
		check = &policyCheck{began: time.Now(), done: make(chan struct{})}
		a.policies.Add(policy.GetFingerprint(), check)
		_, check.err = a.hub.Check(ctx, policy)
		close(check.done)
	}
	<-check.done
	return check.err
}

// checkVacancy verifies that no object is still claimed by a deleted policy, before its finalizer is removed.
func (a *attempt) checkVacancy(ctx context.Context) error {
	v := a.decision.GetVacancy()
	for _, collection := range v.GetCollections() {
		claimed := kube.Query{Collection: collection, Labels: v.GetLabel() + "=" + v.GetValue()}
		switch found, err := a.hub.Any(ctx, claimed); {
		case err != nil:
			return fmt.Errorf("looking for claims on %v: %w", collection.GroupKind(), err)
		case found:
			return fmt.Errorf("a %s still bears its claim, or has %w", collection.GetKind(), kube.ErrStale)
		}
	}
	return nil
}
