package courier

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/model/api"
)

// awaitPurge lets the Cluster of a leaving member go once the core has had every copy deleted or released.
func (s *session) awaitPurge() error {
	m := s.member
	if _, err := api.Unversioned(m.cluster.Load().Annotations[api.PurgeAnnotation]); err != nil {
		err = fmt.Errorf("the annotation %s cannot be read: %w", api.PurgeAnnotation, err)
		return &transport.UnavailableError{Reason: transport.ReasonRefused, Err: err}
	}
	complain := rate.Sometimes{Interval: time.Minute}
	for backoff.Sleep(s.ctx, 200*time.Millisecond) {
		switch status, copies := s.status.Load(), s.copies.Load(); {
		case status == nil || copies.All > copies.Deleting:
		case status.ListError != nil:
			complain.Do(func() { slog.Warn("a member is not purged yet", "cluster", m.name, "error", status.ListError) })
		default:
			slog.Info("a member is purged", "cluster", m.name)
			s.Flush()
			return m.dismiss(s.ctx)
		}
	}
	return context.Cause(s.ctx)
}

// dismiss takes Swell's finalizer off the Cluster, and waits for the lease to end with it.
func (m *member) dismiss(ctx context.Context) error {
	ours := func(finalizer string) bool { return finalizer == api.PurgeFinalizer }
	for retry := backoff.New(firstPause, 5*time.Second); ctx.Err() == nil; retry.Wait(ctx) {
		cluster := m.cluster.Load()
		others, err := json.Marshal(slices.DeleteFunc(slices.Clone(cluster.Finalizers), ours))
		if err == nil && m.log.Writable() {
			patch := fmt.Appendf(nil, `{"metadata":{"finalizers":%s}}`, others)
			_, err = m.hub.Patch(ctx, clusters.At("", m.name), cluster.ResourceVersion, patch)
		}
		if err != nil && !transport.IsTransient(err) {
			return fmt.Errorf("taking the finalizer off its Cluster: %w", err)
		}
	}
	return context.Cause(ctx)
}
