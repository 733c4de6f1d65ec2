package process

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/infra/kube"
)

// A Hub is how a process reaches the hub.
type Hub struct {
	// Config is for a service that makes a client of its own, so that its writes do not use up the rate limit of
	// Reader. Copy it to change it.
	Config *rest.Config
	Reader *kube.Client
	// ID is set before Service.Background and Service.New are called. It is "" if the user may not read it.
	ID string
}

func newHub(s *settings.Settings) (*Hub, error) {
	config, err := kube.LoadConfig(s.Kubeconfig, s.Context)
	if err != nil {
		return nil, err
	}
	if s.Shadow {
		kube.ReadOnly(config)
	}
	reader, err := kube.New(config, s.Limits)
	return &Hub{Config: config, Reader: reader}, err
}

// check says what to do if the hub cannot be used.
func (h *Hub) check(ctx context.Context, s *settings.Settings) error {
	served, err := h.Reader.Discover(ctx)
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
	h.ID, err = h.Reader.ID(ctx)
	return err
}
