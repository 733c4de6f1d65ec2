package wiring

import (
	"context"
	"path/filepath"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/service/agent"
	"github.com/swell-io/swell/internal/service/binder"
	"github.com/swell-io/swell/internal/service/bridge"
	"github.com/swell-io/swell/internal/service/courier"
	"github.com/swell-io/swell/internal/service/matcher"
)

// Each service's Config is built here, from the settings and from what the process has learnt of the hub and the log.

func (p *process) bridgeConfig(shares []event.Share) bridge.Config {
	return bridge.Config{
		HubID:     p.hub.id,
		Shares:    shares,
		Shadow:    p.Shadow,
		Settings:  p.decisions,
		Skipped:   p.Bridge.Skipped,
		Retention: bridge.Retention{Age: p.Bridge.Retention.Age, Bytes: p.Bridge.Retention.Bytes},
	}
}

func (p *process) matcherConfig(partitions []event.Partition) matcher.Config {
	return matcher.Config{
		Dir:          filepath.Join(p.DataDir, "index"),
		Partitions:   partitions,
		Holder:       p.name,
		Parallel:     p.Matcher.Parallel,
		Window:       p.Matcher.Window,
		CacheMiB:     p.Matcher.CacheMiB,
		NormalEvents: p.Matcher.NormalEvents,
		RefreshRate:  p.Matcher.RefreshRate,
	}
}

func (p *process) binderConfig(shares []event.Share) binder.Config {
	return binder.Config{
		Namespaced:    p.Binder.Namespaced,
		ClusterScoped: p.Binder.ClusterScoped,
		Status:        p.Courier.StatusSyncs,
		Kinds:         p.Binder.Kinds,
		Shares:        shares,
	}
}

func (p *process) courierConfig() courier.Config {
	agents := agent.Config{
		HubID:          p.hub.id,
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
		HubID:        p.hub.id,
		Agent:        runAgent,
		WorkSyncs:    p.Courier.WorkSyncs,
		ClusterSyncs: p.Courier.ClusterSyncs,
		Limits:       p.Courier.Limits,
		BrakeShare:   p.Courier.BrakeShare,
		BrakeFloor:   p.Courier.BrakeFloor,

		ProtectedKinds: p.Courier.ProtectedKinds,
		Agents:         p.agents,
		Webhooks:       p.hub.webhooks,
	}
}
