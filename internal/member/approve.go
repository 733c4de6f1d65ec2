package member

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/swell-io/swell/internal/api"
)

// Held returns the courier's words on the removals that a member's brake holds; "" if it holds none.
func Held(m *api.Member) string {
	if !meta.IsStatusConditionTrue(m.Status.Conditions, api.RemovalsHeld) {
		return ""
	}
	return cmp.Or(meta.FindStatusCondition(m.Status.Conditions, api.RemovalsHeld).Message, "removals wait")
}

// Braked returns those of the named members whose brake is on, or of all if none is named.
func (r *Roster) Braked(ctx context.Context, names []string) ([]*api.Member, error) {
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

// Approve lets through what a member's brake holds, and returns Held as of that moment. A brake
// that is off is left alone, so that no approval lies in wait for a later mistake.
func (r *Roster) Approve(ctx context.Context, name string) (held string, err error) {
	err = persist(func() error {
		m, err := r.get(ctx, name)
		if held = ""; err != nil || m == nil || Held(m) == "" {
			return err
		}
		var p patch
		held, p.Metadata.Annotations = Held(m), map[string]*string{api.ApproveAnnotation: new(api.Approval(time.Now()))}
		_, err = r.patch(ctx, m, p)
		return err
	})
	return held, err
}
