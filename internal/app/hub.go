package app

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/swell-io/swell/internal/kube"
	"github.com/swell-io/swell/internal/settings"
	"github.com/swell-io/swell/internal/takeover"
	"github.com/swell-io/swell/internal/webhook"
)

// A hub has a client for each service, so that a mass of writes does not use up the rate of the reads.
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
	if h.reader, err = kube.New(config, s.Limits); err != nil {
		return nil, err
	}
	if h.courier, err = kube.New(config, s.Limits); err != nil {
		return nil, err
	}
	// A connection for each write under way costs both ends less than HTTP/2's streams, and spreads over the hub's servers.
	config.NextProtos = []string{"http/1.1"}
	h.writer, err = kube.New(config, s.Limits)
	return h, err
}

// prepare creates Swell's own objects for bridges that may only read. It tries until they exist or ctx is done,
// since a binder's rights may come after its start. The bridges say what stays missing.
func (h *hub) prepare(ctx context.Context) {
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 15*time.Second) {
		_, keyErr := h.writer.DigestKey(ctx)
		served, err := h.writer.Discover(ctx)
		if err == nil {
			_, err = takeover.Begin(ctx, h.writer, served)
		}
		if err = errors.Join(keyErr, err); err == nil {
			return
		}
		slog.Debug("Swell's own objects cannot be made yet", "error", err)
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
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
		if !slices.ContainsFunc(served.Kinds, func(k kube.Kind) bool { return strings.EqualFold(k.Collection.GroupKind().String(), name) }) {
			slog.Warn("a setting names a kind that the hub does not serve now; a kind is written as Deployment.apps", "kind", name)
		}
	}
	h.id, err = h.reader.ID(ctx)
	return err
}
