package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/query/replay"
)

// A Moment names a place in the log: by position, by time, or by how long ago. The zero Moment is unset,
// which means the present or, as the start of a window, the beginning.
type Moment struct {
	text     string
	position uint64
	// when gives the time, given the present. It is nil for a position.
	when func(now time.Time) time.Time
}

// MomentForms tells users what ParseMoment reads.
const MomentForms = "a position, a time (2026-01-31T09:30:00Z, \"2026-01-31 09:30\", 09:30) or an age (10m, 2d)"

var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04Z07:00", time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04",
	"2006-01-02T15:04", time.DateOnly, time.TimeOnly, "15:04",
}

// ParseMoment reads one of MomentForms. A time without a zone is in the given one.
func ParseMoment(text string, zone *time.Location) (Moment, error) {
	if position, err := strconv.ParseUint(text, 10, 64); err == nil {
		return Moment{text: text, position: position}, nil
	}
	if age, ok := parseAge(text); ok {
		return Moment{text: text, when: func(now time.Time) time.Time { return now.Add(-age) }}, nil
	}
	for _, layout := range timeLayouts {
		if t, err := time.ParseInLocation(layout, text, zone); err == nil {
			return Moment{text: text, when: func(now time.Time) time.Time { return withDate(t, now) }}, nil
		}
	}
	return Moment{}, errors.New("want " + MomentForms)
}

// FormatTime prints a time in the local zone, in a form that ParseMoment reads.
func FormatTime(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05.000") }

// IsZero reports whether m is unset.
func (m Moment) IsZero() bool { return m.text == "" }

// String returns the text that m was parsed from.
func (m Moment) String() string { return m.text }

// Portable returns a text that means the same moment to a process in another time zone.
func (m Moment) Portable() string {
	if _, isAge := parseAge(m.text); isAge || m.when == nil {
		return m.text
	}
	return m.when(time.Now()).UTC().Format(time.RFC3339Nano)
}

// Set parses a moment in the local zone, as a flag's value.
func (m *Moment) Set(text string) (err error) {
	*m, err = ParseMoment(text, time.Local)
	return err
}

// Type names the value in a flag's help.
func (*Moment) Type() string { return "moment" }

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

// withDate takes a time of day for today or, if that is still to come, for yesterday.
func withDate(t, now time.Time) time.Time {
	if t.Year() > 0 {
		return t
	}
	year, month, day := now.In(t.Location()).Date()
	t = time.Date(year, month, day, t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), t.Location())
	if t.After(now) {
		return t.AddDate(0, 0, -1)
	}
	return t
}

// lastPosition returns the last position up to the moment, which is the log's end if it is unset.
func (m Moment) lastPosition(ctx context.Context, l *replay.Log) (position uint64, err error) {
	position = m.position
	switch {
	case m.IsZero():
		return l.Held.Last, nil
	case m.when != nil:
		// Times are printed to the millisecond, and one that is typed back must include its event.
		position, err = l.PositionAt(ctx, m.when(l.Exported).Add(time.Millisecond-1))
		if err != nil {
			return 0, err
		}
	case position > l.Held.Last:
		return 0, fmt.Errorf("the log ends at position %d, before %v", l.Held.Last, m)
	}
	if position < l.Start {
		return 0, fmt.Errorf("the log reaches back to position %d, at %s, and not to %v",
			l.Start, FormatTime(l.Held.Oldest), m)
	}
	return min(position, l.Held.Last), nil
}

// firstPosition returns the first position from the moment on, which is 0 if it is unset.
func (m Moment) firstPosition(ctx context.Context, l *replay.Log) (uint64, error) {
	if m.when == nil {
		return m.position, nil
	}
	position, err := l.PositionAt(ctx, m.when(l.Exported).Add(-1))
	return position + 1, err
}

// time returns the time at the moment, which is the log's present if it is unset.
func (m Moment) time(ctx context.Context, l *replay.Log) (time.Time, error) {
	if m.when != nil {
		return m.when(l.Exported), nil
	}
	if !m.IsZero() {
		// An export of one namespace may lack the event at that very position, so take the next one.
		for e, err := range l.Events(ctx, eventlog.Filter{}, m.position-1) {
			return e.Time, err
		}
	}
	return l.Exported, nil
}

// A Window is a part of the log, both ends included. The zero Window is the whole log.
type Window struct{ From, Until Moment }

func (w Window) resolve(ctx context.Context, l *replay.Log) (replay.Window, error) {
	from, err := w.From.firstPosition(ctx, l)
	if err != nil {
		return replay.Window{}, err
	}
	until, err := w.Until.lastPosition(ctx, l)
	if err == nil && !w.Until.IsZero() && from > until+1 {
		err = fmt.Errorf("--from %v comes after --until %v", w.From, w.Until)
	}
	return replay.Window{From: from, Until: until}, err
}
