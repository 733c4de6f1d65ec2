package debug

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/swell-io/swell/internal/eventlog"
	"github.com/swell-io/swell/internal/replay"
)

// A moment is a flag that names a place in the log: by position, by time, or by how long ago.
type moment struct {
	text     string
	position uint64
	// when gives the time, given the present. It is nil for a position.
	when func(now time.Time) time.Time
}

const momentForms = "a position, a time (2026-01-31T09:30:00Z, \"2026-01-31 09:30\", 09:30) or an age (10m, 2d)"

func (m *moment) add(f *pflag.FlagSet, name, usage string) { f.Var(m, name, usage+": "+momentForms) }

func (m *moment) set() bool      { return m.text != "" }
func (m *moment) String() string { return m.text }
func (*moment) Type() string     { return "moment" }

func (m *moment) Set(text string) (err error) {
	*m = moment{text: text}
	if m.position, err = strconv.ParseUint(text, 10, 64); err == nil {
		return nil
	}
	if age, ok := parseAge(text); ok {
		m.when = func(now time.Time) time.Time { return now.Add(-age) }
		return nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04", time.DateOnly, time.TimeOnly, "15:04"} {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			m.when = func(now time.Time) time.Time { return dated(t, now) }
			return nil
		}
	}
	return errors.New("want " + momentForms)
}

// parseAge reads Go's durations, and days as kubectl prints them.
func parseAge(text string) (time.Duration, bool) {
	days, rest, found := strings.Cut(text, "d")
	if !found {
		days, rest = "0", text
	}
	n, err := strconv.ParseUint(days, 10, 16)
	age, restErr := time.ParseDuration(cmp.Or(rest, "0"))
	return time.Duration(n)*24*time.Hour + age, text != "" && err == nil && restErr == nil && age >= 0
}

// dated puts a time of day on the last day on which it has come.
func dated(t, now time.Time) time.Time {
	if t.Year() > 0 {
		return t
	}
	year, month, day := now.Local().Date()
	if t = time.Date(year, month, day, t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), time.Local); t.After(now) {
		return t.AddDate(0, 0, -1)
	}
	return t
}

// until returns the last position up to the moment, which is the log's end if none is set.
func (m *moment) until(ctx context.Context, l *replay.Log) (position uint64, err error) {
	switch position = m.position; {
	case !m.set():
		return l.Held.Last, nil
	case m.when != nil:
		// Times are printed to the millisecond, and one that is typed back must include its event.
		if position, err = l.PositionAt(ctx, m.when(l.Exported).Add(time.Millisecond-1)); err != nil {
			return 0, err
		}
	case position > l.Held.Last:
		return 0, fmt.Errorf("the log ends at position %d, before %s", l.Held.Last, m.text)
	}
	if position < l.Start {
		return 0, fmt.Errorf("the log reaches back to position %d, at %s, and not to %s", l.Start, clock(l.Held.Oldest), m.text)
	}
	return min(position, l.Held.Last), nil
}

// clock returns the time at the moment, which is the log's present if none is set.
func (m *moment) clock(ctx context.Context, l *replay.Log) (time.Time, error) {
	if m.when != nil {
		return m.when(l.Exported), nil
	}
	if m.set() {
		// An export of one namespace may lack the event at that very position.
		for e, err := range l.Events(ctx, eventlog.Filter{}, m.position-1) {
			return e.Time, err
		}
	}
	return l.Exported, nil
}

// from returns the first position from the moment on, which is 0 if none is set.
func (m *moment) from(ctx context.Context, l *replay.Log) (uint64, error) {
	if m.when == nil {
		return m.position, nil
	}
	position, err := l.PositionAt(ctx, m.when(l.Exported).Add(-1))
	return position + 1, err
}

// A window is --from and --until.
type window struct{ from, until moment }

func (w *window) add(f *pflag.FlagSet) {
	w.from.add(f, "from", "where to begin")
	w.until.add(f, "until", "where to end")
}

func (w *window) resolve(ctx context.Context, l *replay.Log) (r replay.Window, err error) {
	if r.From, err = w.from.from(ctx, l); err != nil {
		return r, err
	}
	if r.Until, err = w.until.until(ctx, l); err == nil && w.until.set() && r.From > r.Until+1 {
		err = fmt.Errorf("--from %s comes after --until %s", w.from.text, w.until.text)
	}
	return r, err
}

// clock prints a time in the local zone, in a form that a moment reads.
func clock(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05.000") }
