package membership

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/api"
)

// UnjoinOptions say how a member leaves.
type UnjoinOptions struct {
	// Purge has the member's copies removed first. Without it they stay, and a purge in progress is cancelled.
	Purge bool
	// Timeout bounds the wait for the Cluster to go; zero does not.
	Timeout time.Duration
	// Progress is told now and then what is being waited for.
	Progress func(string)
}

// Unjoin deletes a Cluster and then the Secret that Join made for it. If it fails, it can be called again.
func (r *Registry) Unjoin(ctx context.Context, name string, d UnjoinOptions) error {
	var m *api.Member
	err := retryOnRace(func() (err error) {
		m, err = r.get(ctx, name)
		if err != nil || m == nil {
			return err
		}
		return r.deleteCluster(ctx, m, d.Purge)
	})
	if err == nil && m != nil {
		err = r.awaitGone(ctx, m, d)
	}
	if err != nil {
		return err
	}
	var secretDeleted bool
	err = retryOnRace(func() (err error) {
		secretDeleted, err = r.deleteSecret(ctx, name)
		return err
	})
	if err != nil {
		return fmt.Errorf("the Cluster is gone, but not its Secret %s/%s: %w", Namespace, name, err)
	}
	switch {
	case m == nil && !secretDeleted:
		return fmt.Errorf("no cluster has joined as %q: `kubectl get clusters` lists them", name)
	case m == nil && d.Purge:
		d.Progress("the Cluster was gone already, so only its credentials were left to remove")
	}
	return nil
}

// deleteCluster sets or clears the purge annotation and finalizer, and deletes the Cluster.
func (r *Registry) deleteCluster(ctx context.Context, m *api.Member, purge bool) error {
	if purge && m.DeletionTimestamp != nil && !slices.Contains(m.Finalizers, api.PurgeFinalizer) {
		return fmt.Errorf("%s is already leaving without a purge: join it again once it is gone, and then purge it",
			m.Name)
	}
	var p patch
	finalizers := slices.DeleteFunc(slices.Clone(m.Finalizers), func(f string) bool { return f == api.PurgeFinalizer })
	p.Metadata.Annotations, p.Metadata.Finalizers = map[string]*string{api.PurgeAnnotation: nil}, &finalizers
	if purge {
		p.Metadata.Annotations[api.PurgeAnnotation] = new(api.Versioned("true"))
		finalizers = append(finalizers, api.PurgeFinalizer)
	}
	written, err := r.patch(ctx, m, p)
	if err == nil && m.DeletionTimestamp == nil {
		err = r.hub.Delete(ctx, clusters.At("", m.Name), string(m.UID), written.ResourceVersion)
	}
	if errors.Is(err, kube.ErrAbsent) {
		return nil
	}
	return err
}

func (r *Registry) awaitGone(ctx context.Context, leaving *api.Member, d UnjoinOptions) error {
	const reportEvery = 5 * time.Second
	began := time.Now()
	for next := began.Add(time.Second); ; {
		m, err := r.get(ctx, leaving.Name)
		switch {
		case ctx.Err() != nil:
			return fmt.Errorf("%s is still leaving: "+
				"run this command again to wait for that and to remove its credentials", leaving.Name)
		case err != nil:
			return err
		case m == nil || m.UID != leaving.UID:
			return nil
		case d.Timeout > 0 && time.Since(began) > d.Timeout && d.Purge:
			return fmt.Errorf("after %v, %s. The purge goes on whenever a courier runs and reaches the member: "+
				"run this command again to wait for it, "+
				"or without --purge to let the member go as it is", d.Timeout, blocker(m))
		case d.Timeout > 0 && time.Since(began) > d.Timeout:
			return fmt.Errorf("after %v, %s: run this command again once they are gone", d.Timeout, blocker(m))
		case time.Now().After(next):
			d.Progress(blocker(m))
			next = time.Now().Add(reportEvery)
		}
		backoff.Sleep(ctx, 100*time.Millisecond)
	}
}

// blocker says why a deleted Cluster still exists.
func blocker(m *api.Member) string {
	ready := meta.FindStatusCondition(m.Status.Conditions, api.ClusterReady)
	switch {
	case !slices.Contains(m.Finalizers, api.PurgeFinalizer):
		return fmt.Sprintf("%s is kept by the finalizers %q", m.Name, m.Finalizers)
	case ready == nil:
		return fmt.Sprintf("no courier has looked at %s yet (is `swell up --deliver` or swell-courier running?)",
			m.Name)
	case ready.Status != metav1.ConditionTrue:
		return fmt.Sprintf("%s is not ready (%s)", m.Name, ready.Message)
	case Held(m) != "":
		return fmt.Sprintf("the brake of %s waits for `swell approve %[1]s` (%s)", m.Name, Held(m))
	}
	return fmt.Sprintf("a courier has yet to finish the purge of %s (its last status: %s)", m.Name, ready.Message)
}

// deleteSecret deletes a former member's Secret, unless a Cluster names it.
func (r *Registry) deleteSecret(ctx context.Context, name string) (bool, error) {
	all, err := r.List(ctx)
	if err != nil || slices.ContainsFunc(all, func(m *api.Member) bool {
		return m.Spec.SecretRef != nil && *m.Spec.SecretRef == api.SecretRef{Namespace: Namespace, Name: name}
	}) {
		return false, err
	}
	ref := api.Secrets.At(Namespace, name)
	raw, err := r.hub.Get(ctx, ref)
	if err == nil {
		head := gjson.GetBytes(raw, "metadata")
		err = r.hub.Delete(ctx, ref, head.Get("uid").Str, head.Get("resourceVersion").Str)
	}
	if errors.Is(err, kube.ErrAbsent) {
		return false, nil
	}
	return err == nil, err
}
