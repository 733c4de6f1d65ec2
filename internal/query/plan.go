package query

import (
	"cmp"
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/inspect"
	"github.com/swell-io/swell/internal/query/manifest"
	"github.com/swell-io/swell/internal/query/plan"
)

// A PlanRequest asks what applying or deleting manifests would do, or losing or draining a member.
type PlanRequest struct {
	Manifests []manifest.Manifest
	Delete    bool
	// Lose or Drain names a member to plan that for, in place of any Manifests.
	Lose, Drain string
	// Base is taken as applied already.
	Base []manifest.Manifest
	// Namespace is for manifests that name none. If it is set, one that names another is an error.
	Namespace string
	// Skips reports whether a kind that the manifests define is never propagated. It may be nil.
	Skips func(schema.GroupVersionKind) bool
	At    Moment
}

// Plan plans against a replay of the log.
func (s *Service) Plan(ctx context.Context, r PlanRequest) (*plan.Plan, error) {
	return serve(ctx, s, func(c *call) (*plan.Plan, error) {
		if r.Lose != "" || r.Drain != "" {
			// The answer speaks of all that the member has.
			if err := cmp.Or(c.access.require(ctx, listEverything), c.checkDelivery(ctx), c.log.Covers("")); err != nil {
				return nil, err
			}
		}
		if err := c.admitManifests(ctx, r); err != nil {
			return nil, err
		}
		cores, err := c.rebuild(ctx, "", r.At)
		if err != nil {
			return nil, err
		}
		if c.log.Redacted {
			c.note("The export is redacted, so a manifest with data or environment values counts as changed.")
		}
		options := r.options()
		options.Namespace = c.namespaceOrDefault(r.Namespace)
		options.Admits = func(key object.Key) error { return c.admitToPlan(ctx, key) }
		options.Shows = func(key object.Key) bool { return c.access.mayList(ctx, inspect.NameOf(key)) }
		options.OwnNamespaceOnly = c.isConfined(ctx)
		hub, err := plan.New(cores, options)
		if err != nil {
			return nil, err
		}
		p, err := r.run(ctx, hub)
		if err != nil {
			return nil, err
		}
		p.Templates = slices.DeleteFunc(p.Templates, func(t plan.Template) bool {
			return !c.access.mayList(ctx, t.Object)
		})
		for i := range p.Templates {
			p.Templates[i].NearMisses = c.access.visibleMisses(ctx, p.Templates[i].NearMisses)
		}
		return p, nil
	})
}

// admitToPlan refuses a manifest whose object the caller may not get, or that an export has left out.
func (c *call) admitToPlan(ctx context.Context, key object.Key) error {
	if err := c.access.require(ctx, getting(key)); err != nil {
		return err
	}
	if slices.Contains(api.Global, key.Kind) {
		// Every export has these. They bear on all namespaces, of which a plan's warnings and errors may speak.
		return c.admitScan(ctx)
	}
	return c.log.Covers(key.Namespace)
}

// PlanOffline plans against an empty hub with the given settings, and ignores r.At.
// It reads nothing but the request, so it needs neither a Service nor an Authorizer.
func PlanOffline(ctx context.Context, settings *event.Settings, r PlanRequest) (*plan.Plan, error) {
	hub, err := plan.Offline(settings, r.options())
	if err != nil {
		return nil, err
	}
	return r.run(ctx, hub)
}

func (r PlanRequest) options() plan.Options {
	options := plan.Options{
		Namespace: cmp.Or(r.Namespace, metav1.NamespaceDefault), Enforce: r.Namespace != "",
		Skips: r.Skips, Now: time.Now(),
	}
	if r.Skips == nil {
		options.Skips = func(schema.GroupVersionKind) bool { return false }
	}
	return options
}

func (r PlanRequest) run(ctx context.Context, hub *plan.Hub) (*plan.Plan, error) {
	if _, err := hub.Apply(ctx, r.Base); err != nil {
		return nil, err
	}
	switch {
	case r.Lose != "":
		return hub.Lose(ctx, r.Lose)
	case r.Drain != "":
		return hub.Drain(ctx, r.Drain)
	case r.Delete:
		return hub.Delete(ctx, r.Manifests)
	}
	return hub.Apply(ctx, r.Manifests)
}
