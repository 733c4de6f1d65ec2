package courier

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/kube"
	"github.com/swell-io/swell/internal/object"
)

var bindings = []*object.Ref{
	{Group: api.ResourceBinding.Group, Version: "v1alpha2", Kind: api.ResourceBinding.Kind, Resource: "resourcebindings"},
	{Group: api.ClusterResourceBinding.Group, Version: "v1alpha2", Kind: api.ClusterResourceBinding.Kind, Resource: "clusterresourcebindings"},
}

// purge removes every copy from a member that is leaving, and then lets its Cluster go. No brake holds it.
func (s *session) purge(ctx context.Context) error {
	if _, err := api.Unversioned(s.cluster.Load().Annotations[api.PurgeAnnotation]); err != nil {
		return &absence{reasonRefused, fmt.Errorf("the annotation %s cannot be read: %w", api.PurgeAnnotation, err)}
	}
	complain := rate.Sometimes{Interval: time.Minute}
	var preserved map[string]bool
	for pause := (backoff{slowest: 10 * time.Second}); sleep(ctx, pause.next()); {
		var err error
		if preserved == nil {
			preserved, err = s.preserved(ctx)
		}
		if err == nil {
			err = s.purgeOnce(ctx, preserved)
		}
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
func (s *session) purgeOnce(ctx context.Context, preserved map[string]bool) error {
	// Swell applies no kind that it may not list.
	failures := s.kinds.failures()
	var group errgroup.Group
	group.SetLimit(s.config.WorkSyncs)
	for _, ref := range s.ledger.standing() {
		group.Go(func() error {
			if err := s.purgeCopy(ctx, ref, preserved); err != nil {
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

// preserved returns the UIDs of the templates whose bindings preserve. A member that was away has not heard of them all.
func (s *session) preserved(ctx context.Context) (map[string]bool, error) {
	uids := map[string]bool{}
	for _, collection := range bindings {
		_, err := s.hub.List(ctx, kube.Query{Collection: collection}, func(raw []byte) error {
			if spec := gjson.GetBytes(raw, "spec"); spec.Get("preserveResourcesOnDeletion").Bool() {
				uids[strings.Clone(spec.Get("resource.uid").Str)] = true
			}
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("cannot list the hub's bindings: %w", err)
		}
	}
	return uids, nil
}

func (s *session) purgeCopy(ctx context.Context, ref *object.Ref, preserved map[string]bool) error {
	o, err := s.get(ctx, ref)
	if err != nil || !o.Listed() {
		return unlessNotFound(err)
	}
	if preserved[o.Mark.Template] {
		return s.release(ctx, o)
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
