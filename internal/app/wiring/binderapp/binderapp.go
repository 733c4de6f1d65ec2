// Package binderapp sets the binder up from the settings.
package binderapp

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"

	"github.com/swell-io/swell/internal/admin/takeover"
	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/app/wiring/process"
	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/webhook"
	"github.com/swell-io/swell/internal/service/binder"
)

// Service returns the binder.
func Service(s *settings.Settings) process.Service {
	var a app
	return process.Service{
		Role: process.Binder, Short: "Write decisions to the hub", UsesHub: true,
		Flags: []func(*pflag.FlagSet){
			s.HubFlags, s.ShadowFlags, s.BinderFlags, s.RateFlags, s.NATSFlags, s.ShapeFlags, s.ServiceFlags,
		},
		Start: a.start, Background: a.createOwnObjects, New: a.newRunner,
	}
}

// An app holds what outlasts a restart of the binder.
type app struct {
	hub      *kube.Client
	webhooks *webhook.Client
}

func (a *app) start(_ context.Context, p *process.Process) (stop func(), err error) {
	// Writes use HTTP/1.1. One connection for each write in progress costs both ends less than HTTP/2's streams do,
	// and a load balancer spreads them over the hub's API servers.
	config := rest.CopyConfig(p.Hub.Config)
	config.NextProtos = []string{"http/1.1"}
	a.hub, err = kube.New(config, p.Limits)
	if err != nil {
		return nil, err
	}
	a.webhooks = webhook.New(webhook.ServiceResolver(p.Hub.Config))
	return a.webhooks.Close, nil
}

func (a *app) newRunner(p *process.Process, log *eventlog.Log) (process.Runner, error) {
	shares, err := p.Shares(log.Shape)
	if err != nil {
		return nil, err
	}
	return binder.New(a.hub, log, a.webhooks, binder.Config{
		Namespaced:    p.Binder.Namespaced,
		ClusterScoped: p.Binder.ClusterScoped,
		Status:        p.Courier.StatusSyncs,
		Kinds:         p.Binder.Kinds,
		Shares:        shares,
	}), nil
}

// createOwnObjects creates the digest key and the takeover record, for bridges that may only read. It retries until
// they exist or ctx is done, since a binder may be granted its rights after it starts. The bridges report what is
// missing.
func (a *app) createOwnObjects(ctx context.Context, p *process.Process) {
	if p.Has(process.Bridge) || p.Shadow {
		return
	}
	for retry := backoff.New(100*time.Millisecond, 15*time.Second); ctx.Err() == nil; retry.Wait(ctx) {
		_, keyErr := a.hub.DigestKey(ctx)
		served, err := a.hub.Discover(ctx)
		if err == nil {
			_, err = takeover.Begin(ctx, a.hub, served)
		}
		err = errors.Join(keyErr, err)
		if err == nil {
			return
		}
		slog.Debug("Swell's own objects cannot be made yet", "error", err)
	}
}
