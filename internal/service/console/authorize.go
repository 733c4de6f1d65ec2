package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/infra/hubauth"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query"
)

// An authorizer puts a query's questions to the hub, about the caller that it finds in the context.
type authorizer struct {
	hub *hubauth.Hub
	log *eventlog.Log

	mu sync.Mutex
	// resources has the plural of each kind, as of readAt.
	resources map[object.Kind]string
	readAt    time.Time
}

func newAuthorizer(hub *hubauth.Hub, log *eventlog.Log) *authorizer {
	return &authorizer{hub: hub, log: log}
}

// maxQuestions is how many rights one request may need, or a stream between two rechecks.
const maxQuestions = 1000

// Authorize implements query.Authorizer.
func (a *authorizer) Authorize(ctx context.Context, access query.Access) (bool, error) {
	who := callerOf(ctx)
	if who == nil || access.Verb == query.Discover {
		return who != nil, nil
	}
	exact := authorizationv1.ResourceAttributes{
		Verb: string(access.Verb), Group: "*", Resource: "*", Subresource: access.Subresource,
		Namespace: access.Namespace, Name: access.Name,
	}
	if access.Kind == api.Namespace && access.Name != "" {
		exact.Namespace = access.Name // As the hub does, so that a RoleBinding there counts.
	}
	if access.Kind != (object.Kind{}) {
		var err error
		exact.Group = access.Kind.Group
		if exact.Resource, err = a.resource(ctx, access.Kind); err != nil {
			return false, err
		}
	}
	return a.ask(ctx, who, exact)
}

func (a *authorizer) ask(ctx context.Context, who *caller, right authorizationv1.ResourceAttributes) (bool, error) {
	who.mu.Lock()
	granted := who.granted[right]
	if !granted {
		who.asked++
	}
	asked := who.asked
	who.mu.Unlock()
	if granted {
		return true, nil
	}
	if asked > maxQuestions {
		return false, fmt.Errorf("%w: it needs more than %d checks of your rights; ask about one namespace",
			query.ErrTooCostly, maxQuestions)
	}
	allowed, err := a.hub.Allows(ctx, who.user, right)
	if allowed {
		who.mu.Lock()
		who.granted[right] = true
		who.mu.Unlock()
	}
	return allowed, err
}

// resource guesses the plural of a kind that the hub does not serve, such as one whose CRD is part of a plan.
func (a *authorizer) resource(ctx context.Context, kind object.Kind) (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if age := time.Since(a.readAt); age > hubauth.Freshness || a.resources[kind] == "" && age > time.Second {
		last, err := a.log.LastCatalog(ctx)
		if err != nil && !errors.Is(err, eventlog.ErrNoEvent) {
			return "", err
		}
		a.resources, a.readAt = map[object.Kind]string{}, time.Now()
		for _, r := range last.GetCatalog().GetResources() {
			a.resources[r.Kind()] = r.GetRef().GetResource()
		}
	}
	guess, _ := meta.UnsafeGuessKindToResource(kind.WithVersion(""))
	return cmp.Or(a.resources[kind], guess.Resource), nil
}
