package core_test

import (
	"strings"
	"testing"
	"time"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/model/event"
)

// starve takes web off west, has west refuse web's settings from now on, and places web there again.
func (f *fleet) starve() {
	f.place(`{"exclude":["west"]}`, "null", "null")
	f.wantIn(settings, "east", "north")
	f.members["west"].Refuse = func(d *event.Decision) *event.WorkResult {
		if d.Key() != settings {
			return nil
		}
		return &event.WorkResult{Result: event.WorkResult_RESULT_FAILED, Message: "no room"}
	}
	f.place("null", "null", "null")
}

// timeUntil runs the fleet until something is so, and returns how long that took; or the limit.
func (f *fleet) timeUntil(limit time.Duration, done func() bool) (took time.Duration) {
	for f.round(); took < limit && !done(); took += retryEvery {
		f.pass(retryEvery)
		f.round()
	}
	return took
}

func (f *fleet) wantFullWait() {
	f.timeUntil(time.Minute, func() bool { return f.copyIn("west", web).State == delivery.Waiting })
	took := f.timeUntil(time.Hour, func() bool { return f.members["west"].Copies[web] != nil })
	if took < delivery.DependencyTimeout || took > delivery.DependencyTimeout+retryEvery {
		f.t.Fatalf("web waited for its settings for %v, want %v", took, delivery.DependencyTimeout)
	}
}

func TestWaitForDependencies(t *testing.T) {
	story(t, "it ends after five minutes", func(f *fleet) {
		f.starve()
		f.wantFullWait()
	})
	for name, absence := range map[string]time.Duration{"a minute": time.Minute, "an hour": time.Hour} {
		story(t, "a workload that is placed again after "+name+" waits in full", func(f *fleet) {
			f.starve()
			f.timeUntil(4*time.Minute, func() bool { return false })
			f.place(`{"exclude":["west"]}`, "null", "null")
			f.settle()
			f.pass(absence)
			f.log((&event.Tick{}).Event())
			f.place("null", "null", "null")
			f.wantFullWait()
		})
	}
	story(t, "time alone does not end it, where no tick is logged", func(f *fleet) {
		f.starve()
		for range 60 {
			f.round()
			f.engines[0].now = f.engines[0].now.Add(retryEvery)
		}
		if v, _ := f.engines[0].decide(web); f.members["west"].Copies[web] != nil || v.NextLook.IsZero() {
			f.t.Fatalf("web was applied, or asks for no tick: %+v", v)
		}
	})
}

func TestAnErrorThatLastsIsAFailure(t *testing.T) {
	story(t, "429", func(f *fleet) {
		f.members["west"].Refuse = func(*event.Decision) *event.WorkResult {
			return &event.WorkResult{
				Result: event.WorkResult_RESULT_STALE, Obstacle: event.WorkResult_OBSTACLE_TRANSIENT, Message: "too many requests",
			}
		}
		f.patchf(reader, `{"rules":[]}`)
		for range 3 {
			f.round()
		}
		if v, _ := f.engines[0].decide(reader); v.State != core.Bound {
			f.t.Fatalf("at first it is %v: %s", v.State, v.Reason)
		}
		f.pass(retryEvery)
		f.round()
		v, _ := f.engines[0].decide(reader)
		if v.State != core.Failing || v.Failure != event.ReasonSyncFailed || !strings.Contains(v.Reason, "too many requests") {
			f.t.Fatalf("later it is %v: %s", v.State, v.Reason)
		}
		f.members["west"].Refuse = nil
		f.settle()
		if v, _ := f.engines[0].decide(reader); v.State != core.Bound {
			f.t.Fatalf("in the end it is %v: %s", v.State, v.Reason)
		}
	})
}
