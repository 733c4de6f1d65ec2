package process

import (
	"fmt"
	"slices"
	"strings"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/event"
)

// Shares returns the shares that --kinds names; all, if it names none.
func (p *Process) Shares(shape eventlog.Shape) ([]event.Share, error) {
	names := p.Kinds
	all := event.Shares(shape.Dedicated)
	for _, name := range names {
		if !slices.ContainsFunc(all, func(s event.Share) bool { return strings.EqualFold(s.String(), name) }) {
			return nil, fmt.Errorf("%w: --kinds names %q, "+
				"which is neither %q nor a dedicated kind (the log has %s): see `swell layout --help`",
				eventlog.ErrUnfit, name, event.Rest, shape.Describe())
		}
	}
	return slices.DeleteFunc(all, func(s event.Share) bool { return !pinned(names, s.String()) }), nil
}

// Partitions returns those that --kinds and --shards both allow.
func (p *Process) Partitions(shape eventlog.Shape) ([]event.Partition, error) {
	if _, err := p.Shares(shape); err != nil {
		return nil, err
	}
	kinds, shards := p.Kinds, p.Shards
	all := shape.Partitions()
	for _, name := range shards {
		named := func(p event.Partition) bool { return strings.EqualFold(p.Shard.String(), name) }
		if !slices.ContainsFunc(all, named) {
			return nil, fmt.Errorf("%w: --shards names %q, and the log's are 0 to %d and %v", eventlog.ErrUnfit, name,
				shape.Layout-1, event.Global)
		}
	}
	return slices.DeleteFunc(all, func(p event.Partition) bool {
		return !pinned(kinds, p.Kinds.String()) || !pinned(shards, p.Shard.String())
	}), nil
}

func pinned(pins []string, name string) bool {
	return len(pins) == 0 || slices.ContainsFunc(pins, func(pin string) bool { return strings.EqualFold(pin, name) })
}
