package membership

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// Held returns the message of a Cluster's RemovalsHeld condition; "" if no removal waits for approval.
func Held(m *api.Member) string {
	if !meta.IsStatusConditionTrue(m.Status.Conditions, api.RemovalsHeld) {
		return ""
	}
	return cmp.Or(meta.FindStatusCondition(m.Status.Conditions, api.RemovalsHeld).Message, "removals wait")
}

// WithHeldRemovals returns the members that have removals waiting for approval: among those named, or among all.
func (r *Registry) WithHeldRemovals(ctx context.Context, names []string) ([]*api.Member, error) {
	all, err := r.List(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if !slices.ContainsFunc(all, func(m *api.Member) bool { return m.Name == name }) {
			return nil, fmt.Errorf("no cluster has joined as %q: `kubectl get clusters` lists them", name)
		}
	}
	return slices.DeleteFunc(all, func(m *api.Member) bool {
		return Held(m) == "" || len(names) > 0 && !slices.Contains(names, m.Name)
	}), nil
}

// Covered returns the held removals that a Cluster's status lists and an approval is about,
// and whether more are held than it lists.
func Covered(m *api.Member, a api.Approval) (listed []api.HeldRemoval, more bool) {
	for _, r := range m.Status.HeldRemovals {
		if a.Selects(keyOf(r)) {
			listed = append(listed, r)
		}
	}
	var count int
	_, err := fmt.Sscan(Held(m), &count)
	return listed, Held(m) != "" && (err != nil || count > len(m.Status.HeldRemovals))
}

func keyOf(r api.HeldRemoval) object.Key {
	return object.Key{Kind: schema.ParseGroupKind(r.Kind), Namespace: r.Namespace, Name: r.Name}
}

// ErrApprovalPending says that a member's courier has not taken the last approval yet.
var ErrApprovalPending = errors.New("an earlier approval has not been taken yet: check that a courier runs")

// Approve answers the removals that are held in a member, and returns the Cluster as it was then. If the approval
// covers none it returns nil and writes nothing, so that it cannot cover a later mistake.
func (r *Registry) Approve(ctx context.Context, name string, a api.Approval) (approved *api.Member, err error) {
	err = retryOnRace(func() error {
		approved = nil
		m, err := r.withoutApproval(ctx, name)
		if err != nil || m == nil {
			return err
		}
		listed, more := Covered(m, a)
		if listed == nil && !more {
			return nil
		}
		// An older courier or CRD gives no list, and the approval is then of whatever is held.
		a.Time, a.Shown, a.More, approved = time.Now(), nil, more && m.Status.HeldRemovals != nil, m
		for _, removal := range listed {
			a.Shown = append(a.Shown, api.ShownAs(keyOf(removal)))
		}
		var p patch
		p.Metadata.Annotations = map[string]*string{api.ApproveAnnotation: new(a.String())}
		_, err = r.patch(ctx, m, p)
		return err
	})
	return approved, err
}

// withoutApproval waits until the courier has taken a Cluster's last approval, which the next would overwrite.
// A blanket approval is not waited for, since the next covers no more.
func (r *Registry) withoutApproval(ctx context.Context, name string) (m *api.Member, err error) {
	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 10*time.Second, true,
		func(context.Context) (bool, error) {
			m, err = r.get(ctx, name)
			if err != nil || m == nil {
				return true, err
			}
			last, unread := api.ParseApproval(m.Annotations[api.ApproveAnnotation])
			return unread != nil || last.Blanket(), nil //nolint:nilerr // No approval, or none that can be read.
		})
	if wait.Interrupted(err) && ctx.Err() == nil {
		err = ErrApprovalPending
	}
	return m, err
}
