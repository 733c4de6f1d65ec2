package kube

import (
	"testing"
	"time"
)

func TestTheRateFollowsTheServer(t *testing.T) {
	p, now := newPacer(60), time.Unix(1, 0)
	// drive sends as fast as the pacer allows, but at most 5,000 requests a second. It returns the last second's rate.
	drive := func(seconds int, server func(rate float64) (latency time.Duration, refused bool)) (sent float64) {
		for end := now.Add(time.Duration(seconds) * time.Second); now.Before(end); {
			rate := min(float64(p.limiter.Limit()), 5000)
			latency, refused := server(rate)
			p.note(now, now.Add(latency), refused)
			if now = now.Add(time.Duration(float64(time.Second) / rate)); end.Sub(now) < time.Second {
				sent++
			}
		}
		return sent
	}
	within := func(what string, got, low, high float64) {
		t.Helper()
		if got < low || got > high {
			t.Errorf("%s: %.0f requests a second, want %.0f to %.0f", what, got, low, high)
		}
	}
	const far = 80 * time.Millisecond
	idle := func(float64) (time.Duration, bool) { return far, false }
	within("a distant server with room", drive(5, idle), 4900, 5100)
	within("one that queues above 300", drive(20, func(rate float64) (time.Duration, bool) {
		if rate > 300 {
			return 4 * far, false
		}
		return far, false
	}), 100, 330)
	within("one that is always slow", drive(20, func(float64) (time.Duration, bool) { return 4 * far, false }), 39, 42)
	within("one that refuses above 20", drive(20, func(rate float64) (time.Duration, bool) { return far, rate > 20 }), 5, 22)
	within("one that refuses all", drive(20, func(float64) (time.Duration, bool) { return far, true }), 4, 6)
	within("one that has recovered", drive(15, idle), 4900, 5100)

	for p.answers > 0 {
		now = now.Add(time.Second / 5000)
		p.note(now, now.Add(far), false)
	}
	p.note(now, now.Add(far), true)
	within("after one 429 at the start of a period", float64(p.limiter.Limit()), 2400, 2600)
	drive(5, idle)

	requests := 0
	within("one that is slow for every third request", drive(5, func(float64) (time.Duration, bool) {
		if requests++; requests%3 == 0 {
			return 3 * far, false
		}
		return far, false
	}), 4900, 5100)
}
