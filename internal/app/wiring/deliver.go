package wiring

import (
	"context"
	"errors"
	"log/slog"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/admin/preflight"
)

// delivers reports whether the process turns delivery on, or carries it out.
func (p *process) delivers() bool { return p.has(Courier) || p.has(Bridge) && p.Delivers() }

// checkDelivery says why nothing may be delivered from the hub.
func (p *process) checkDelivery(ctx context.Context) error {
	if p.hub.id == "" {
		return errors.New("delivery marks each copy with the hub's ID, " +
			"which is the UID of its namespace kube-system: let the user in --kubeconfig get that namespace")
	}
	served, err := p.hub.reader.Discover(ctx)
	if err != nil {
		return err
	}
	if err := preflight.CheckKarmada(ctx, p.hub.reader, served); err != nil {
		return err
	}
	err = preflight.CheckControllers(ctx, p.hub.reader)
	if apierrors.IsForbidden(err) && !p.has(Courier) {
		slog.Info("this bridge may only read, so it leaves the search for workload controllers to the couriers")
		return nil
	}
	return err
}
