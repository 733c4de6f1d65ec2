package membership

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/swell-io/swell/internal/model/api"
)

// A TaintEdit adds or removes taints, and changes none.
type TaintEdit = func([]corev1.Taint) []corev1.Taint

// SetTaints edits a member's taints, and reports whether that changed them.
func (r *Registry) SetTaints(ctx context.Context, name string, edit TaintEdit) (changed bool, err error) {
	err = retryOnRace(func() error {
		m, err := r.require(ctx, name)
		if err != nil {
			return err
		}
		taints := edit(m.Spec.Taints)
		if changed = len(taints) != len(m.Spec.Taints); !changed {
			return nil
		}
		list, err := json.Marshal(taints)
		if err == nil {
			_, err = r.hub.Patch(ctx, clusters.At("", name), m.ResourceVersion,
				fmt.Appendf(nil, `{"spec":{"taints":%s}}`, list))
		}
		return err
	})
	return changed, err
}

// WouldSetTaints is SetTaints without the write.
func (r *Registry) WouldSetTaints(ctx context.Context, name string, edit TaintEdit) (changed bool, err error) {
	m, err := r.require(ctx, name)
	return err == nil && len(edit(m.Spec.Taints)) != len(m.Spec.Taints), err
}

func (r *Registry) require(ctx context.Context, name string) (*api.Member, error) {
	m, err := r.get(ctx, name)
	if err == nil && m == nil {
		return nil, fmt.Errorf("there is no member %q: `kubectl get clusters` lists them", name)
	}
	return m, err
}
