package bridge

import (
	"testing"
	"time"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/event"
)

func TestRetention(t *testing.T) {
	now := time.Date(2026, 1, 31, 9, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		Retention
		age       time.Duration // Of a baseline of 100 events.
		since     uint64        // Events after it. With its decisions, each takes 10 bytes.
		due, drop bool
	}{
		"no limits":                 {Retention{}, 1000 * time.Hour, 1e9, false, false},
		"half the age":              {Retention{Age: time.Hour}, 30 * time.Minute, 1e9, false, false},
		"over half the age":         {Retention{Age: time.Hour}, 31 * time.Minute, 0, true, false},
		"over the age":              {Retention{Age: time.Hour}, 61 * time.Minute, 0, true, true},
		"a quarter of the size":     {Retention{Bytes: 40_000}, 0, 1000, false, false},
		"over a quarter":            {Retention{Bytes: 40_000}, 0, 1001, true, false},
		"three quarters, all told":  {Retention{Bytes: 40_000}, 0, 2900, true, false},
		"over three quarters":       {Retention{Age: time.Hour, Bytes: 40_000}, 0, 2901, true, true},
		"a size below one baseline": {Retention{Bytes: 500}, 0, 100, false, true},
		"once that is outgrown":     {Retention{Bytes: 500}, 0, 101, true, true},
	} {
		baseline := event.Entry{Event: (&event.Baseline{Start: 1}).Event(), Position: 101, Time: now.Add(-c.age)}
		n := 100 + c.since
		status := eventlog.Status{Events: eventlog.Span{First: 1, Last: n + 1, Messages: n, Bytes: 6 * n}, Decisions: eventlog.Span{Bytes: 4 * n}}
		if due, drop := c.Retention.due(c.age, estimate(status, []event.Entry{baseline}), time.Minute), c.mayDrop(status, baseline, now); due != c.due || drop != c.drop {
			t.Errorf("%s: got due %v and drop %v", name, due, drop)
		}
	}
}

func TestABaselineWaitsForAnIdleLog(t *testing.T) {
	r := Retention{Age: 8 * time.Hour, Bytes: 4000}
	if r.due(4*time.Hour+time.Minute, growth{}, time.Second) {
		t.Error("a baseline began by age while the log was busy")
	}
	if !r.due(5*time.Hour+time.Minute, growth{}, time.Second) {
		t.Error("a log that is always busy got no baseline")
	}
	if !r.due(0, growth{since: 1001}, time.Second) {
		t.Error("a baseline that is due by size waited")
	}
}

func TestTheLowestSizeCounts(t *testing.T) {
	for _, c := range []struct{ set, events, decisions, capacity, want uint64 }{
		{0, 0, 0, 0, 0}, {5, 0, 0, 0, 5}, {0, 7, 0, 0, 7}, {5, 7, 0, 6, 5}, {5, 4, 3, 0, 3}, {5, 4, 3, 2, 2},
	} {
		status := eventlog.Status{Events: eventlog.Span{Limit: c.events}, Decisions: eventlog.Span{Limit: c.decisions}}
		if got := (Retention{Bytes: c.set}).within(status, c.capacity).Bytes; got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
