// Package replay runs a log through the core into scratch indexes: to rebuild a past moment,
// to decide again, and to check what was decided. It writes to neither the hub nor the log.
package replay

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/export"
)

// A Source is the reading side of eventlog.Log. A filter only saves work: more may come than it picks.
type Source interface {
	Span(context.Context) (eventlog.Span, error)
	DecisionSpan(context.Context) (eventlog.Span, error)
	Events(ctx context.Context, f eventlog.Filter, after uint64) iter.Seq2[event.Entry, error]
	Decisions(ctx context.Context, f eventlog.Filter, after uint64) iter.Seq2[event.Order, error]
	Event(ctx context.Context, position uint64) (event.Entry, error)
	Decision(ctx context.Context, sequence uint64) (event.Order, error)
	DecisionsAbout(context.Context, object.Key) ([]event.Order, error)
	LastCatalog(context.Context) (event.Entry, error)
	PositionAt(context.Context, time.Time) (uint64, error)
}

// A Log is an engine's log as it was when it was opened, or an export.
type Log struct {
	Source
	export.Header
	// Held is what it holds of the events stream.
	Held eventlog.Span
	// Progress, if set, is told now and then how far a long task has come.
	Progress func(task string, done, total uint64)
}

// Live opens an engine's log.
func Live(ctx context.Context, l *eventlog.Log) (*Log, error) {
	span, err := l.Span(ctx)
	return &Log{
		Source: l, Header: export.Header{Log: l.ID, Layout: l.Layout, Exported: time.Now(), Start: span.First},
		Held: span,
	}, err
}

// Exported opens an export.
func Exported(ctx context.Context, f *export.File) (*Log, error) {
	span, err := f.Span(ctx)
	return &Log{Source: f, Header: f.Header, Held: span}, err
}

// Trimmed reports whether the log has lost its beginning.
func (l *Log) Trimmed() bool { return l.Start > 1 }

// Partitions returns the one that decides about a namespace or, given none, all that the log covers.
func (l *Log) Partitions(namespace string) ([]event.Partition, error) {
	switch {
	case namespace == "" && l.Namespace == "":
		return l.Layout.Partitions(), nil
	case namespace == "":
		return []event.Partition{l.Layout.Of(l.Namespace)}, nil
	}
	return []event.Partition{l.Layout.Of(namespace)}, l.Covers(namespace)
}

// Covers refuses a namespace, empty for the cluster scope, that an export left out.
func (l *Log) Covers(namespace string) error {
	if l.Namespace != "" && l.Namespace != namespace {
		return fmt.Errorf("the export holds only what is in namespace %s", l.Namespace)
	}
	return nil
}

// A Window is a part of the log: the events from From to Until, both included.
type Window struct{ From, Until uint64 }

func (w Window) holds(position uint64) bool { return w.From <= position && position <= w.Until }

// A Focus picks objects. The zero Focus picks all.
type Focus struct {
	Kinds     []object.Kind
	Namespace string
	// Statuses has Decide report the statuses that it would write, which may be one for each word from a member.
	Statuses bool
}

// Picks reports whether key is in focus.
func (f Focus) Picks(key object.Key) bool {
	return (f.Namespace == "" || f.Namespace == key.Namespace) &&
		(len(f.Kinds) == 0 || slices.Contains(f.Kinds, key.Kind))
}

func (l *Log) progress(task string, done, total uint64) {
	if l.Progress != nil {
		l.Progress(task, done, total)
	}
}

// eachDecision passes over stray messages.
func (l *Log) eachDecision(
	ctx context.Context, filter eventlog.Filter, task string, do func(event.Order) error,
) error {
	span, err := l.DecisionSpan(ctx)
	if err != nil {
		return err
	}
	for o, err := range l.Decisions(ctx, filter, 0) {
		if err == nil && o.GetSubject() != nil {
			l.progress(task, o.Sequence-span.First, span.Last-span.First)
			err = do(o)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
