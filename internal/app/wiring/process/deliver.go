package process

import (
	"context"
	"errors"
	"log/slog"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/admin/preflight"
)

// delivers reports whether the process turns delivery on, or carries it out.
func (p *Process) delivers() bool { return p.Has(Courier) || p.Has(Bridge) && p.Delivers() }

// checkDelivery says why nothing may be delivered from the hub.
func (p *Process) checkDelivery(ctx context.Context) error {
	if p.Hub.ID == "" {
		return errors.New("delivery marks each copy with the hub's ID, " +
			"which is the UID of its namespace kube-system: let the user in --kubeconfig get that namespace")
	}
	served, err := p.Hub.Reader.Discover(ctx)
	if err != nil {
		return err
	}
	if err := preflight.CheckKarmada(ctx, p.Hub.Reader, served); err != nil {
		return err
	}
	err = preflight.CheckControllers(ctx, p.Hub.Reader)
	if apierrors.IsForbidden(err) && !p.Has(Courier) {
		slog.Info("this bridge may only read, so it leaves the search for workload controllers to the couriers")
		return nil
	}
	return err
}
