package replay

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/event"
)

// Events go to the partitions in batches, of which a few may be under way.
const (
	batchEvents = 512
	batchBytes  = 4 << 20
	batchesOpen = 8
)

// A player takes one partition through the log, and makes findings of type T on the way.
type player[T any] interface {
	// play is given each of the partition's events, and must apply it.
	play(e event.Entry) []T
	// finish is called after the last.
	finish() []T
}

// scratch returns an empty core for each partition. Forgetful ones keep no log positions for histories.
func scratch(partitions []event.Partition, forgetful bool) ([]*core.Core, error) {
	cores := make([]*core.Core, len(partitions))
	for i, p := range partitions {
		var err error
		cores[i], err = core.New(&index.Scratch{Forgetful: forgetful}, p)
		if err != nil {
			return nil, err
		}
	}
	return cores, nil
}

// filterFor picks at least what the partitions read.
func filterFor(partitions []event.Partition) eventlog.Filter {
	if len(partitions) == 1 {
		return eventlog.OfPartition(partitions[0])
	}
	return eventlog.Filter{}
}

// run reads the log once, up to a position, and plays the partitions side by side.
// Report gets the findings of one batch at a time, partition by partition, so their order is the log's own.
func run[T any](
	ctx context.Context, l *Log, cores []*core.Core, filter eventlog.Filter, until uint64,
	newPlayer func(*core.Core) player[T], report func([]T) error,
) (events int, err error) {
	g, ctx := errgroup.WithContext(ctx)
	batches, findings := make([]chan []event.Entry, len(cores)), make([]chan []T, len(cores))
	for i, c := range cores {
		batches[i], findings[i] = make(chan []event.Entry, batchesOpen), make(chan []T, batchesOpen)
		g.Go(func() error {
			defer close(findings[i])
			return playAll(ctx, c, newPlayer(c), batches[i], findings[i])
		})
	}
	g.Go(func() (err error) {
		events, err = l.broadcast(ctx, filter, until, batches)
		if err == nil {
			for _, to := range batches {
				close(to)
			}
		}
		return err
	})
	g.Go(func() error {
		for {
			var all []T
			for _, from := range findings {
				some, ok := <-from
				if !ok {
					return nil
				}
				all = append(all, some...)
			}
			if err := report(all); err != nil {
				return err
			}
		}
	})
	err = g.Wait()
	return events, err
}

func playAll[T any](
	ctx context.Context, c *core.Core, p player[T], batches <-chan []event.Entry, findings chan<- []T,
) error {
	for more := true; more; {
		var batch []event.Entry
		select {
		case batch, more = <-batches:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		var found []T
		for _, e := range batch {
			if c.Partition.Reads(e.Event) {
				found = append(found, p.play(e)...)
			}
		}
		if !more {
			found = p.finish()
		}
		if err := cmp.Or(c.Index.Err(), send(ctx, findings, found)); err != nil {
			return err
		}
	}
	return nil
}

// broadcast sends every batch to every partition, and counts the events.
func (l *Log) broadcast(
	ctx context.Context, filter eventlog.Filter, until uint64, to []chan []event.Entry,
) (events int, err error) {
	var batch []event.Entry
	size := 0
	flush := func() error {
		for _, partition := range to {
			if err := send(ctx, partition, batch); err != nil {
				return err
			}
		}
		events, batch, size = events+len(batch), make([]event.Entry, 0, batchEvents), 0
		return nil
	}
	for e, err := range l.Events(ctx, filter, 0) {
		if err != nil {
			return 0, err
		}
		if e.Position > until {
			break
		}
		batch, size = append(batch, e), size+len(e.GetChange().GetBody())
		if len(batch) == batchEvents || size >= batchBytes {
			l.progress("replaying", e.Position-l.Start, until-l.Start)
			if err := flush(); err != nil {
				return 0, err
			}
		}
	}
	err = flush()
	return events, err
}

func send[T any](ctx context.Context, to chan<- T, value T) error {
	select {
	case to <- value:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
