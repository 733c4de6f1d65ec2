package query

import (
	"testing"
	"time"
)

func TestATimeWithoutAZoneIsInTheGivenOne(t *testing.T) {
	now, tokyo := time.Date(2026, 1, 31, 20, 0, 0, 0, time.UTC), time.FixedZone("", 9*60*60)
	for text, want := range map[string]string{
		"2026-01-31 09:30": "2026-01-31 00:30:00", "04:00": "2026-01-31 19:00:00", "06:00": "2026-01-30 21:00:00",
		"2026-01-31T09:30Z": "2026-01-31 09:30:00",
	} {
		m, err := ParseMoment(text, tokyo)
		if err != nil {
			t.Fatal(err)
		}
		if got := m.when(now).UTC().Format(time.DateTime); got != want {
			t.Errorf("%s: got %s UTC, want %s", text, got, want)
		}
	}
}
