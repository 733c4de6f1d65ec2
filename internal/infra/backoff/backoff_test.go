package backoff

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestDelaysDoubleUpToTheLimit(t *testing.T) {
	b := New(time.Second, 5*time.Second)
	for range 2 {
		for i, seconds := range []int{1, 2, 4, 5, 5} {
			least := time.Duration(seconds) * time.Second
			if got := b.Next(); got < least || got > least+least/5 || b.Failures() != i+1 {
				t.Errorf("failure %d: got %v, counted as %d; want %v or up to a fifth more", i+1, got, b.Failures(), least)
			}
		}
		b.Reset()
	}
}

func TestOnlyAStableAttemptResets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, began := New(time.Second, time.Minute), time.Now()
		if !b.WaitUnlessStable(t.Context(), Stable) || b.Failures() != 1 || time.Since(began) < time.Second {
			t.Errorf("a short attempt: %d failures, slept %v", b.Failures(), time.Since(began))
		}
		began = time.Now()
		if !b.WaitUnlessStable(t.Context(), 2*Stable) || b.Failures() != 0 || time.Since(began) != 0 {
			t.Errorf("a stable attempt: %d failures, slept %v", b.Failures(), time.Since(began))
		}
	})
}

func TestSleepEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		began := time.Now()
		if Sleep(ctx, time.Hour) || time.Since(began) != time.Second {
			t.Errorf("slept %v, want false after 1s", time.Since(began))
		}
	})
}
