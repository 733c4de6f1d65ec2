package query

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/inspect"
)

// An AboutRequest asks what there is to ask about, and where a moment is in the log.
type AboutRequest struct{ At Moment }

// About describes the log, and what the caller may see of it.
type About struct {
	// Live is false for an export.
	Live     bool `json:"live"`
	Delivers bool `json:"delivers"`
	// Fleet says that the caller may see every namespace, and Members that they may list the Clusters.
	Fleet   bool `json:"fleet"`
	Members bool `json:"members"`
	// Namespace is the default one, if any was chosen: the kubeconfig's, or an export's only one.
	Namespace string `json:"namespace,omitzero"`
	// Kinds are the full names of those that Swell watches, such as deployments.apps.
	Kinds []string `json:"kinds"`
	// The log reaches from Oldest to Newest, which is now or when the export was made.
	Oldest time.Time `json:"oldest"`
	Newest time.Time `json:"newest"`
	// Position and Time are those of the moment that was asked about.
	Position uint64    `json:"position"`
	Time     time.Time `json:"time"`
	// Paused says that Swell writes nothing to the hub for now.
	Paused bool `json:"paused,omitzero"`
}

// About costs no more for the past than for the present.
func (s *Service) About(ctx context.Context, r AboutRequest) (*About, error) {
	return serve(ctx, s, func(c *call) (*About, error) {
		kinds, err := c.kinds(ctx)
		if err != nil {
			return nil, err
		}
		a := &About{
			Live: c.engine != nil, Delivers: c.checkDelivery(ctx) == nil, Kinds: kinds.WatchedNames(),
			Fleet:     c.seesFleet(ctx) && c.log.Namespace == "",
			Members:   c.access.allows(ctx, Access{Verb: List, Kind: api.Cluster}) && c.log.Namespace == "",
			Namespace: cmp.Or(c.log.Namespace, c.namespace), Paused: c.pause().Paused,
			Oldest: c.log.Held.Oldest.UTC(), Newest: c.log.Exported.UTC(),
		}
		if a.Position, err = r.At.lastPosition(ctx, c.log); err != nil {
			return nil, err
		}
		a.Time, err = r.At.time(ctx, c.log)
		a.Time = a.Time.UTC()
		return a, err
	})
}

// maxProbed is how many namespaces Namespaces asks the Authorizer about.
const maxProbed = 200

// Namespaces returns those that the caller may see. In a hub with more than 200, a caller who may not see all gets
// none, and has to name one.
func (s *Service) Namespaces(ctx context.Context) ([]string, error) {
	return serve(ctx, s, func(c *call) ([]string, error) {
		if c.log.Namespace != "" {
			return []string{c.log.Namespace}, nil
		}
		client, err := c.client(ctx, "", Moment{})
		if err != nil {
			return nil, err
		}
		filter := inspect.Filter{Set: inspect.Templates, Kind: inspect.NameOf(object.Key{Kind: api.Namespace})}
		found, err := client.Of("").Find(ctx, filter, nil, maxProbed, func(object.Kind) bool { return true })
		if err != nil || found.More && !c.seesFleet(ctx) {
			return nil, err
		}
		var names []string
		for _, one := range found.First {
			if c.seesFleet(ctx) || c.access.allows(ctx, seeing(one.Object.Name)) {
				names = append(names, one.Object.Name)
			}
		}
		slices.Sort(names)
		return names, nil
	})
}
