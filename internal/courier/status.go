package courier

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/kube"
)

// facts are what a member says of itself.
type facts struct {
	version string
	served  kube.Served
}

// keepStatus is the only writer of the Cluster's status. It also acts on approvals.
func (m *member) keepStatus(ctx context.Context) {
	complain := rate.Sometimes{Interval: time.Minute}
	for held, approval := 0, ""; ; {
		// A mistake brings many removals. Whoever sees the alarm should see them all.
		for range 10 {
			before := m.brake.Held()
			if before == held || !sleep(ctx, 200*time.Millisecond) || m.brake.Held() == before {
				break
			}
		}
		cluster := m.cluster.Load()
		mark, approved := cluster.Annotations[api.ApproveAnnotation]
		if approved && mark != approval {
			m.approve(mark)
		}
		approval, held = mark, m.announce(held)

		var err error
		switch {
		case !m.log.Writable():
			err = errPaused
		case approved:
			// The change brings the next round, and has the matcher send the removals again.
			_, err = m.hub.Patch(ctx, clusters.At("", m.name), cluster.ResourceVersion, fmt.Appendf(nil, `{"metadata":{"annotations":{%q:null}}}`, api.ApproveAnnotation))
		default:
			err = m.writeStatus(ctx, cluster, held)
		}
		pause := time.Hour
		if err != nil {
			if pause = time.Second; ctx.Err() == nil && (!passing(err) || apierrors.IsNotFound(err)) {
				complain.Do(func() { slog.Warn("a Cluster cannot be written", "cluster", m.name, "error", err) })
			}
		}
		if !m.dirty.await(ctx, pause) {
			return
		}
	}
}

func (m *member) approve(mark string) {
	if _, err := api.Unversioned(mark); err != nil {
		slog.Warn("an approval is ignored", "cluster", m.name, "annotation", api.ApproveAnnotation, "error", err)
	} else if n := m.brake.Approve(); n > 0 {
		slog.Info("removals are approved", "cluster", m.name, "removals", n)
	}
}

// announce returns how many removals are held, and raises or ends the alarm.
func (m *member) announce(before int) int {
	held := m.brake.Held()
	removalsHeld.WithLabelValues(m.name).Set(float64(held))
	if before == 0 && held > 0 {
		slog.Error("the brake holds removals: undo the change that caused them, or run `swell approve`", "cluster", m.name, "removals", held)
	} else if before > 0 && held == 0 {
		slog.Info("the brake is off", "cluster", m.name)
	}
	return held
}

// heldBy returns how many removals a Cluster's status says are held.
func heldBy(cluster *api.Member) (held int) {
	c := meta.FindStatusCondition(cluster.Status.Conditions, api.RemovalsHeld)
	if c == nil || c.Status != metav1.ConditionTrue {
		return 0
	}
	_, _ = fmt.Sscan(c.Message, &held) // Without a number the brake is on all the same.
	return max(held, 1)
}

func (m *member) writeStatus(ctx context.Context, cluster *api.Member, held int) error {
	status := cluster.Status
	status.Conditions = slices.Clone(status.Conditions)
	if ready := m.ready.Load(); ready != nil {
		meta.SetStatusCondition(&status.Conditions, *ready)
	}
	if held > 0 {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: api.RemovalsHeld, Status: metav1.ConditionTrue, Reason: "TooManyRemovals",
			Message: fmt.Sprintf("%d held: undo the change that caused these removals, or run `swell approve %s`", held, m.name),
		})
	} else if heldBy(cluster) > 0 {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{Type: api.RemovalsHeld, Status: metav1.ConditionFalse, Reason: "NoneHeld", Message: "no removal waits"})
	}
	if f := m.facts.Load(); f != nil {
		status.KubernetesVersion, status.APIEnablements = f.version, enablements(f.served, status.APIEnablements)
	}
	if equality.Semantic.DeepEqual(status, cluster.Status) {
		return nil
	}
	body, err := json.Marshal(status)
	if err != nil {
		return err
	}
	return m.inSlot(ctx, func() error {
		_, err := m.hub.SetStatus(ctx, clusters.At("", m.name), cluster.ResourceVersion, body)
		return err
	})
}

// enablements lists what is served, in order. A group that could not be asked keeps what it had.
func enablements(served kube.Served, before []api.Enablement) []api.Enablement {
	resources := map[string][]api.ServedKind{}
	for _, e := range before {
		if gv, _ := schema.ParseGroupVersion(e.GroupVersion); slices.Contains(served.FailedGroups, gv.Group) {
			resources[e.GroupVersion] = slices.Clone(e.Resources)
		}
	}
	for _, kind := range served.Kinds {
		for _, version := range kind.Versions {
			in := kind.In(version)
			resources[in.APIVersion()] = append(resources[in.APIVersion()], api.ServedKind{Name: in.GetResource(), Kind: in.GetKind()})
		}
	}
	var all []api.Enablement
	for _, groupVersion := range slices.Sorted(maps.Keys(resources)) {
		list := resources[groupVersion]
		slices.SortFunc(list, func(a, b api.ServedKind) int {
			return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
		})
		all = append(all, api.Enablement{GroupVersion: groupVersion, Resources: slices.Compact(list)})
	}
	return all
}
