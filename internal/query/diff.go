package query

import (
	"context"
	"slices"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/query/inspect"
)

// A DiffRequest asks which claims and bindings Swell would change.
type DiffRequest struct {
	// Namespace and Causes are empty for all.
	Namespace string
	Causes    []core.Cause
	At        Moment
}

// Diff replays the log, and compares the hub with what Swell decides.
func (s *Service) Diff(ctx context.Context, r DiffRequest) (*inspect.Comparison, error) {
	return serve(ctx, s, func(c *call) (*inspect.Comparison, error) {
		namespace := c.namespaceOrAll(ctx, r.Namespace)
		if err := c.access.require(ctx, Access{Verb: List, Namespace: namespace}); err != nil {
			return nil, err
		}
		cores, err := c.rebuild(ctx, namespace, r.At)
		if err != nil {
			return nil, err
		}
		all, err := inspect.Compare(ctx, cores, namespace)
		if err != nil || r.Causes == nil {
			return all, err
		}
		all.Differences = slices.DeleteFunc(all.Differences, func(d inspect.Difference) bool {
			return !slices.Contains(r.Causes, d.Cause)
		})
		return all, nil
	})
}
