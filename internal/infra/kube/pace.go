package kube

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// A pacer lets the rate of requests follow how the server copes, so that its other clients do not suffer.
// It judges one period at a time:
//
//	In the period                                     The rate
//	the server answered 429                           becomes half of what was sent, down to slowestRefused
//	most answers took much longer than the fastest    becomes 3/4 of what was sent, down to slowestDelayed
//	neither, and half of the rate was used            doubles; near the rate of the last trouble it grows by a tenth
//
// A nil pacer allows any rate.
type pacer struct {
	limiter *rate.Limiter

	mu sync.Mutex
	// fastest is the latency of the server when it is idle. It creeps up, since the way to the server may change.
	fastest time.Duration
	// troubled is what was sent in a second when the rate was last cut; zero if it never was.
	troubled float64
	// cutAt is when that was. Requests that were under way then do not cut it again.
	cutAt time.Time

	// lastUsed is what was sent in a second of the last period. A 429 ends a period before that can be measured.
	lastUsed float64

	// These are about the current period.
	began         time.Time
	answers, slow int
}

// In requests a second.
const firstRate, slowestDelayed, slowestRefused = 100, 40, 5

const (
	pacePeriod = 250 * time.Millisecond
	// An answer is slow if it takes twice as long as the fastest, and this much more.
	tolerableDelay = 40 * time.Millisecond
	// fewestAnswers keeps one slow request from counting as load.
	fewestAnswers = 4
)

func newPacer(burst int) *pacer { return &pacer{limiter: rate.NewLimiter(firstRate, burst)} }

func (p *pacer) wait(ctx context.Context) error {
	if p == nil {
		return nil
	}
	return p.limiter.Wait(ctx)
}

// note takes in a request that has been answered.
func (p *pacer) note(sent, now time.Time, refused bool) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if sent.Before(p.cutAt) {
		return
	}
	idle := now.Sub(p.began) > 8*pacePeriod
	if idle {
		p.lastUsed = 0
	}
	if p.answers == 0 || idle {
		p.began, p.answers, p.slow = now, 0, 0 // The time without requests says nothing.
	}
	took := now.Sub(sent)
	if !refused && (p.fastest == 0 || took < p.fastest) {
		p.fastest = took
	}
	p.answers++
	if took > 2*p.fastest+tolerableDelay {
		p.slow++
	}
	if lasted := now.Sub(p.began); refused || lasted >= pacePeriod && p.answers >= fewestAnswers {
		used := float64(p.answers) / max(lasted, pacePeriod).Seconds()
		if refused {
			used = max(used, p.lastUsed)
		}
		p.limiter.SetLimitAt(now, rate.Limit(p.nextRate(used, refused, now)))
		p.answers, p.lastUsed = 0, used
		p.fastest += p.fastest / 256
	}
}

func (p *pacer) nextRate(used float64, refused bool, now time.Time) float64 {
	allowed := float64(p.limiter.Limit())
	switch {
	case refused:
		p.troubled, p.cutAt = min(used, allowed), now
		return max(p.troubled/2, slowestRefused)
	case p.slow > p.answers/2:
		p.troubled, p.cutAt = min(used, allowed), now
		return max(p.troubled*3/4, min(allowed, slowestDelayed))
	case used < allowed/2:
		return allowed
	case p.troubled > 0 && allowed < 2*p.troubled:
		return allowed * 1.1
	}
	return allowed * 2
}
