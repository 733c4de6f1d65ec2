package courier

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/object"
)

// purge removes every copy from a member that is leaving, and then lets its Cluster go. No brake holds it.
func (s *session) purge(ctx context.Context) error {
	if _, err := api.Unversioned(s.cluster.Load().Annotations[api.PurgeAnnotation]); err != nil {
		return &absence{reasonRefused, fmt.Errorf("the annotation %s cannot be read: %w", api.PurgeAnnotation, err)}
	}
	complain := rate.Sometimes{Interval: time.Minute}
	for pause := (backoff{slowest: 10 * time.Second}); sleep(ctx, pause.next()); {
		err := s.purgeOnce(ctx)
		if err == nil {
			slog.Info("a member is purged", "cluster", s.name)
			s.outbox.flush()
			return s.dismiss(ctx)
		}
		if _, waiting := errors.AsType[*verdict](err); !waiting && ctx.Err() == nil {
			complain.Do(func() { slog.Warn("a member is not purged yet", "cluster", s.name, "error", err) })
		}
	}
	return context.Cause(ctx)
}

// purgeOnce returns nil if nothing is left. A Namespace or a CRD mostly has to wait for the next round.
func (s *session) purgeOnce(ctx context.Context) error {
	// Swell applies no kind that it may not list.
	failures := s.kinds.failures()
	var group errgroup.Group
	group.SetLimit(s.config.WorkSyncs)
	for _, ref := range s.ledger.standing() {
		group.Go(func() error {
			if err := s.purgeCopy(ctx, ref); err != nil {
				return fmt.Errorf("%s: %w", api.Title(ref.Key()), err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for kind, err := range failures {
		if !apierrors.IsForbidden(err) {
			return fmt.Errorf("cannot list the kind %s: %w", kind, err)
		}
	}
	return nil
}

func (s *session) purgeCopy(ctx context.Context, ref *object.Ref) error {
	o, err := s.get(ctx, ref)
	if err != nil || !o.Listed() {
		return unlessNotFound(err)
	}
	switch deletable, err := s.deletable(ctx, o); {
	case err != nil:
		return err
	case deletable:
		return s.delete(ctx, o)
	}
	return s.release(ctx, o)
}

// dismiss takes Swell's finalizer off the Cluster, and waits for the lease to end with it.
func (m *member) dismiss(ctx context.Context) error {
	for pause := (backoff{slowest: 5 * time.Second}); ; {
		cluster := m.cluster.Load()
		others, err := json.Marshal(slices.DeleteFunc(slices.Clone(cluster.Finalizers), func(f string) bool { return f == api.PurgeFinalizer }))
		if err == nil && m.log.Writable() {
			_, err = m.hub.Patch(ctx, clusters.At("", m.name), cluster.ResourceVersion, fmt.Appendf(nil, `{"metadata":{"finalizers":%s}}`, others))
		}
		if err != nil && !passing(err) {
			return fmt.Errorf("taking the finalizer off its Cluster: %w", err)
		}
		if !sleep(ctx, pause.next()) {
			return context.Cause(ctx)
		}
	}
}
