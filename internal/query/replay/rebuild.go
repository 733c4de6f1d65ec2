package replay

import (
	"context"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// Rebuild returns the partitions' cores as they were at a position.
func (l *Log) Rebuild(ctx context.Context, partitions []event.Partition, until uint64) ([]*core.Core, error) {
	return l.rebuild(ctx, partitions, filterFor(partitions), until, func(*core.Core, object.Key) bool { return true })
}

// Around is Rebuild for questions about one object, at the cost of its own partition.
// The others get only what near misses need, and are fit for no verdict.
func (l *Log) Around(ctx context.Context, key object.Key, until uint64) ([]*core.Core, error) {
	partitions, err := l.Partitions("")
	if err != nil {
		return nil, err
	}
	filter := eventlog.WithPolicies(l.Layout.Of(key.Namespace))
	return l.rebuild(ctx, partitions, filter, until, func(c *core.Core, other object.Key) bool {
		return c.Partition.Owns(key) || other.Kind == api.PropagationPolicy ||
			other.Kind == key.Kind && other.Name == key.Name
	})
}

func (l *Log) rebuild(
	ctx context.Context, partitions []event.Partition, filter eventlog.Filter, until uint64,
	wants func(*core.Core, object.Key) bool,
) ([]*core.Core, error) {
	cores, err := scratch(partitions, false)
	if err == nil {
		newApplier := func(c *core.Core) player[struct{}] { return applier{c, wants} }
		_, err = run(ctx, l, cores, filter, until, newApplier, func([]struct{}) error { return nil })
	}
	return cores, err
}

// An applier only applies.
type applier struct {
	*core.Core
	wants func(*core.Core, object.Key) bool
}

func (a applier) play(e event.Entry) []struct{} {
	if key := e.Ref().Key(); key.Name == "" || a.wants(a.Core, key) {
		a.Apply(e)
	}
	return nil
}

func (applier) finish() []struct{} { return nil }
