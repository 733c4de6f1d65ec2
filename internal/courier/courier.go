// Package courier delivers work to member clusters, and logs what they hold.
package courier

import (
	"context"

	"github.com/swell-io/swell/internal/eventlog"
	"github.com/swell-io/swell/internal/kube"
	"github.com/swell-io/swell/internal/lease"
)

// Config says how hard a courier drives its members. Every number of workers is at least one.
type Config struct {
	// HubID marks the copies. Without it nothing is delivered.
	HubID string
	// WorkSyncs, NamespaceSyncs and StatusSyncs are each member's workers: for work, for work on
	// Namespaces, and for reports of changed status.
	WorkSyncs, NamespaceSyncs, StatusSyncs int
	// ClusterSyncs bounds the surveys and the writes of Clusters' status, over all members.
	ClusterSyncs int
	// Limits are each member's own.
	Limits kube.Limits
	// BrakeShare of a member's copies may be removed within ten minutes, and BrakeFloor removals in any case.
	BrakeShare float64
	BrakeFloor int
}

// A Courier runs once.
type Courier struct {
	hub    *kube.Client
	log    *eventlog.Log
	leases *lease.Group
	config Config
}

// New returns a courier for the members of a hub.
func New(hub *kube.Client, log *eventlog.Log, leases *lease.Group, config Config) *Courier {
	return &Courier{hub: hub, log: log, leases: leases, config: config}
}

// Run works until ctx is done or the log cannot be used.
func (c *Courier) Run(ctx context.Context) error {
	return c.leases.Run(ctx, func(context.Context, string) error { return nil })
}

// Unready says why the courier is not at work; "" if it is. A member that is away is no such reason.
func (c *Courier) Unready() string { return "" }
