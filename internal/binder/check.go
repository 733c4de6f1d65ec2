package binder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/kube"
	"github.com/swell-io/swell/internal/object"
)

// checkGrounds looks at all that the first write rests on at once, since a busy hub answers slowly.
func (a *attempt) checkGrounds(ctx context.Context) error {
	d := a.decision
	var checks errgroup.Group
	check := func(assumed *event.Assumption, version *string) {
		checks.Go(func() (err error) {
			*version, err = a.check(ctx, assumed)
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
