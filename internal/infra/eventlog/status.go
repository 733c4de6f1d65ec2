package eventlog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// A Span says what a stream holds. First is above Last if it is empty.
type Span struct {
	First, Last    uint64
	Oldest, Newest time.Time
	Messages       uint64
	Bytes          uint64
	// Limit is the stream's max_bytes, if its operator has set one.
	Limit uint64
}

// Span says what the events stream holds.
func (l *Log) Span(ctx context.Context) (Span, error) {
	info, err := l.info(ctx, eventsStream)
	return spanOf(info), err
}

// DecisionSpan says what the decisions stream holds.
func (l *Log) DecisionSpan(ctx context.Context) (Span, error) {
	info, err := l.info(ctx, decisionsStream)
	return spanOf(info), err
}

func spanOf(info jetstream.StreamInfo) Span {
	s := info.State
	return Span{
		First: max(s.FirstSeq, 1), Last: s.LastSeq, Oldest: s.FirstTime, Newest: s.LastTime,
		Messages: s.Msgs, Bytes: s.Bytes, Limit: uint64(max(info.Config.MaxBytes, 0)),
	}
}

func (l *Log) info(ctx context.Context, name string) (jetstream.StreamInfo, error) {
	stream, err := l.js.Stream(ctx, l.stream(name))
	if err != nil {
		return jetstream.StreamInfo{}, fmt.Errorf("asking NATS about %s: %w", l.stream(name), err)
	}
	return *stream.CachedInfo(), nil
}

// keyRival is in the metadata of the decisions stream, beside keyPaused.
const keyRival = "swell.io/rival"

// A Status is what NATS last said of the log.
type Status struct {
	Events, Decisions Span
	Paused            bool
	// Rival says what Karmada's detector wrote, if that is why writing is paused.
	Rival string
	// At is when it was asked.
	At time.Time
}

// Status returns what NATS said when the log was opened or, under Watch, within the last second.
func (l *Log) Status() Status { return *l.status.Load() }

// ErrReplaced says that the log is no longer the one that was opened.
var ErrReplaced = errors.New("the log was lost, recreated or rolled back")

func (l *Log) refresh(ctx context.Context) error {
	at := time.Now()
	events, err := l.info(ctx, eventsStream)
	if err != nil {
		return err
	}
	decisions, err := l.info(ctx, decisionsStream)
	if err != nil {
		return err
	}
	before := l.status.Load()
	rolledBack := before != nil && events.State.LastSeq < before.Events.Last
	if events.Config.Metadata[keyID] != l.ID || rolledBack {
		return ErrReplaced
	}
	l.status.Store(&Status{
		Events: spanOf(events), Decisions: spanOf(decisions), At: at,
		Paused: decisions.Config.Metadata[keyPaused] != "", Rival: decisions.Config.Metadata[keyRival],
	})
	return nil
}

const (
	watchEvery = time.Second
	// PauseDelay is how long after Pause a write may still begin.
	PauseDelay = 3 * watchEvery
)

// Watch polls the status, and returns ErrReplaced when the streams were deleted, recreated or rolled back. NATS does
// not report that to readers or writers.
func (l *Log) Watch(ctx context.Context) error {
	for tick := time.Tick(watchEvery); ; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-tick:
		}
		asking, cancel := context.WithTimeout(ctx, PauseDelay)
		err := l.refresh(asking)
		cancel()
		if errors.Is(err, ErrReplaced) || errors.Is(err, jetstream.ErrStreamNotFound) {
			return ErrReplaced
		}
	}
}

// Writable reports whether the hub may be written to. A process that cannot tell, as NATS is away, must not write.
func (l *Log) Writable() bool {
	s := l.Status()
	return !s.Paused && time.Since(s.At) < PauseDelay
}

// Pause stops or restarts all writing to the hub. It outlasts restarts, since it is kept with the decisions stream.
func (l *Log) Pause(ctx context.Context, paused bool) error { return l.setPause(ctx, paused, "") }

// PauseForRival pauses writing because Karmada's detector is writing too. Rival says what it wrote. Unlike Pause, it
// takes effect in this process at once.
func (l *Log) PauseForRival(ctx context.Context, rival string) error {
	if err := l.setPause(ctx, true, rival); err != nil {
		return err
	}
	s := l.Status()
	s.Paused, s.Rival = true, rival
	l.status.Store(&s)
	return nil
}

func (l *Log) setPause(ctx context.Context, paused bool, rival string) error {
	info, err := l.info(ctx, decisionsStream)
	if err != nil {
		return err
	}
	config := info.Config
	config.Metadata = maps.Clone(config.Metadata)
	delete(config.Metadata, keyPaused)
	if paused {
		config.Metadata[keyPaused] = "true"
	}
	if rival != "" {
		config.Metadata[keyRival] = rival
	} else if !paused {
		delete(config.Metadata, keyRival)
	}
	if _, err := l.js.UpdateStream(ctx, config); err != nil {
		return fmt.Errorf("updating %s: %w", config.Name, err)
	}
	return nil
}
