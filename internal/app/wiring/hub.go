package wiring

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/swell-io/swell/internal/admin/takeover"
	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/webhook"
)

// A hub has a client for each service, so that many writes do not use up the rate limit of the reads.
type hub struct {
	reader, writer, courier *kube.Client
	webhooks                *webhook.Client
	id                      string // Set by check.
}

func newHub(s *settings.Settings) (*hub, error) {
	config, err := kube.LoadConfig(s.Kubeconfig, s.Context)
	if err != nil {
		return nil, err
	}
	if s.Shadow {
		kube.ReadOnly(config)
	}
	h := &hub{webhooks: webhook.New(webhook.ServiceResolver(config))}
	h.reader, err = kube.New(config, s.Limits)
	if err != nil {
		return nil, err
	}
	h.courier, err = kube.New(config, s.Limits)
	if err != nil {
		return nil, err
	}
	// Writes use HTTP/1.1. One connection for each write in progress costs both ends less than HTTP/2's streams do,
	// and a load balancer spreads them over the hub's API servers.
	config.NextProtos = []string{"http/1.1"}
	h.writer, err = kube.New(config, s.Limits)
	return h, err
}

// createOwnObjects creates the digest key and the takeover record, for bridges that may only read. It retries until
// they exist or ctx is done, since a binder may be granted its rights after it starts. The bridges report what is
// missing.
func (h *hub) createOwnObjects(ctx context.Context) {
	for retry := backoff.New(100*time.Millisecond, 15*time.Second); ctx.Err() == nil; retry.Wait(ctx) {
		_, keyErr := h.writer.DigestKey(ctx)
		served, err := h.writer.Discover(ctx)
		if err == nil {
			_, err = takeover.Begin(ctx, h.writer, served)
		}
		err = errors.Join(keyErr, err)
		if err == nil {
			return
		}
		slog.Debug("Swell's own objects cannot be made yet", "error", err)
	}
}

// check says what to do if the hub cannot be used.
func (h *hub) check(ctx context.Context, s *settings.Settings) error {
	served, err := h.reader.Discover(ctx)
	if err != nil {
		return err
	}
	if err := served.CheckCRDs(); err != nil {
		return err
	}
	names := slices.Collect(maps.Keys(s.Binder.Kinds))
	for _, kind := range s.Log.Dedicated {
		names = append(names, kind.String())
	}
	for _, name := range names {
		named := func(k kube.Kind) bool { return strings.EqualFold(k.Collection.GroupKind().String(), name) }
		if !slices.ContainsFunc(served.Kinds, named) {
			slog.Warn("a setting names a kind that the hub does not serve now; a kind is written as Deployment.apps",
				"kind", name)
		}
	}
	h.id, err = h.reader.ID(ctx)
	return err
}
