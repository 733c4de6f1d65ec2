package process

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/admin/preflight"
	"github.com/swell-io/swell/internal/infra/backoff"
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
	p.probesLater = preflight.HasPassed(ctx, p.Hub.Reader, served)
	if p.probesLater {
		return nil
	}
	return p.checkControllers(ctx)
}

// whileProbing runs the services. The search for workload controllers takes seconds, so on a hub that has passed it
// before, they do not wait for it. They stop if it finds one, or if the hub does not allow the search. A single service
// then waits to be allowed, as it does at its first start, since the refusal may last only a moment.
func (p *Process) whileProbing(ctx context.Context, serve func(context.Context) error) error {
	if !p.probesLater {
		return serve(ctx)
	}
	waits := p.waits // Read now, since `swell up` sets it once it serves.
	refused, err := p.serveUntilRefused(ctx, serve)
	if !refused || !waits || p.isPermanent(err) {
		return err
	}
	if err := p.retry(ctx, func() error { return p.checkControllers(ctx) }); err != nil {
		return err
	}
	return serve(ctx)
}

func (p *Process) serveUntilRefused(ctx context.Context, serve func(context.Context) error) (refused bool, err error) {
	ctx, stop := context.WithCancelCause(ctx)
	var probe sync.WaitGroup
	defer probe.Wait() // It deletes its workloads.
	defer stop(nil)
	probe.Go(func() {
		for retry := backoff.New(time.Second, time.Minute); ctx.Err() == nil; retry.Wait(ctx) {
			switch err := p.checkControllers(ctx); {
			case err == nil:
				return
			case forbidsDelivery(err):
				stop(err)
			case ctx.Err() == nil:
				slog.Warn("the search for workload controllers will be repeated", "error", err)
			}
		}
	})
	err = serve(ctx)
	if refusal := context.Cause(ctx); forbidsDelivery(refusal) {
		return true, refusal
	}
	return false, err
}

func forbidsDelivery(err error) bool {
	return errors.Is(err, preflight.ErrRefused) || apierrors.IsForbidden(err) || apierrors.IsInvalid(err) ||
		apierrors.IsBadRequest(err)
}

func (p *Process) checkControllers(ctx context.Context) error {
	err := preflight.CheckControllers(ctx, p.Hub.Reader)
	if apierrors.IsForbidden(err) && !p.Has(Courier) {
		slog.Info("this bridge may only read, so it leaves the search for workload controllers to the couriers")
		return nil
	}
	return err
}
