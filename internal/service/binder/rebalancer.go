package binder

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/engine/bind"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

var errNotTriggered = errors.New("has yet to get the rebalancer's trigger")

// checkRebalancer answers event.CheckRebalancer.
func (a *attempt) checkRebalancer(ctx context.Context, raw []byte) ([]byte, error) {
	r, err := api.ParseRebalancer(raw)
	if err != nil {
		return nil, err
	}
	bound := make([]bool, len(r.Spec.Workloads))
	checks, ctx := errgroup.WithContext(ctx)
	checks.SetLimit(8)
	for i, w := range r.Spec.Workloads {
		checks.Go(func() (err error) {
			bound[i], err = a.isTriggered(ctx, w.Key(), r.CreationTimestamp.Time)
			return err
		})
	}
	if err := checks.Wait(); err != nil {
		return nil, err
	}
	return json.Marshal(bound)
}

// isTriggered reports false for a template without a binding, and returns an error if that lacks the trigger.
func (a *attempt) isTriggered(ctx context.Context, template object.Key, at time.Time) (bool, error) {
	if !kube.IsName(template.Name) || template.Namespace != "" && !kube.IsName(template.Namespace) {
		return false, nil
	}
	for _, taken := range []bool{false, true} {
		name := bind.Name(template, func(string) bool { return taken })
		raw, err := a.hub.Get(ctx, api.ScopeOf(template.Namespace).Bindings.At(template.Namespace, name))
		if errors.Is(err, kube.ErrAbsent) || apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return false, err
		}
		b, err := api.ParseBinding(nil, raw)
		switch {
		case err != nil:
			return false, err
		case b.Template() != template || b.Owner() == nil || gjson.GetBytes(raw, "metadata.deletionTimestamp").Exists():
		case !b.TriggeredBy(at):
			return false, fmt.Errorf("%s %w", api.Title(b.Key()), errNotTriggered)
		default:
			return true, nil
		}
	}
	return false, nil
}
