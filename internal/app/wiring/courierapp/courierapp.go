// Package courierapp sets the courier up from the settings, and hands it the agent that it runs for pushed members.
package courierapp

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/app/wiring/process"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/infra/webhook"
	"github.com/swell-io/swell/internal/service/agent"
	"github.com/swell-io/swell/internal/service/courier"
)

// Service returns the courier.
func Service(s *settings.Settings) process.Service {
	var a app
	return process.Service{
		Role: process.Courier, Short: "Deliver to member clusters, once the bridges have --deliver", UsesHub: true,
		Flags: []func(*pflag.FlagSet){
			s.HubFlags, s.CourierFlags, s.GatewayFlags, s.RateFlags, s.NATSFlags, s.ShapeFlags, s.ServiceFlags,
		},
		Check: func() (err error) {
			a.agents, err = agentsConfig(s)
			return err
		},
		Start: a.start, New: a.newRunner,
	}
}

// An app holds what outlasts a restart of the courier.
type app struct {
	agents   courier.Agents
	hub      *kube.Client
	webhooks *webhook.Client
}

func (a *app) start(_ context.Context, p *process.Process) (stop func(), err error) {
	a.hub, err = kube.New(p.Hub.Config, p.Limits)
	if err != nil {
		return nil, err
	}
	a.webhooks = webhook.New(webhook.ServiceResolver(p.Hub.Config))
	return a.webhooks.Close, nil
}

func (a *app) newRunner(p *process.Process, log *eventlog.Log) (process.Runner, error) {
	// A courier serves every kind, but refuses a misspelt --kinds as the other services do.
	if _, err := p.Shares(log.Shape); err != nil {
		return nil, err
	}
	return courier.New(a.hub, log, p.Leases(log, process.Courier), a.config(p)), nil
}

func (a *app) config(p *process.Process) courier.Config {
	agents := agent.Config{
		HubID:          p.Hub.ID,
		WorkSyncs:      p.Courier.WorkSyncs,
		NamespaceSyncs: p.Courier.NamespaceSyncs,
		StatusSyncs:    p.Courier.StatusSyncs,
	}
	runAgent := func(ctx context.Context, member *kube.Client, hub transport.Transport, formerHubs []string) error {
		one := agents
		one.FormerHubs = formerHubs
		return one.Run(ctx, member, hub)
	}
	return courier.Config{
		HubID:        p.Hub.ID,
		Agent:        runAgent,
		WorkSyncs:    p.Courier.WorkSyncs,
		ClusterSyncs: p.Courier.ClusterSyncs,
		Limits:       p.Courier.Limits,
		BrakeShare:   p.Courier.BrakeShare,
		BrakeFloor:   p.Courier.BrakeFloor,

		ProtectedKinds: p.Courier.ProtectedKinds,
		Agents:         a.agents,
		Webhooks:       a.webhooks,
	}
}
