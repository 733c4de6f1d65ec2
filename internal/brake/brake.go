// Package brake keeps one mistake from emptying a member cluster.
//
// So many removals pass within a window. The next one puts the brake on, and from then on every
// removal is held: until someone approves those that wait, or nobody asks for them any more.
//
// A brake reads no clock. Its time passes only while its owner says so, which an owner does while
// requests can reach it. So an outage is never taken for a loss of interest.
package brake

import (
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// Window is how long a removal counts.
	Window = 10 * time.Minute
	// Silence is how long a held removal is remembered unless it is asked for again. The matcher asks every two minutes.
	Silence = 3 * time.Minute
)

// A Brake is safe for concurrent use. It knows removals by the UID of the copy.
type Brake struct {
	share float64
	floor int

	mu     sync.Mutex
	now    time.Duration
	passed []removal                // Within the window, oldest first.
	held   map[string]time.Duration // When each was last asked for.
	// inherited were held before this brake was made, and are not known by name.
	inherited int

	approved map[string]bool
	credit   int           // Approved, and not known by name.
	used     time.Duration // When the approval was given or last drawn on.
}

type removal struct {
	uid    string
	at     time.Duration
	copies int // How many the member had then.
}

// New returns a brake that lets a share of the copies go within the window, and floor of them in any case.
// It starts out on if an earlier one was holding removals.
func New(share float64, floor, held int) *Brake {
	return &Brake{share: share, floor: floor, inherited: held, held: map[string]time.Duration{}}
}

// Admit reports whether a copy may be removed from a member that has so many. If so it counts, once.
func (b *Brake) Admit(uid string, copies int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.cleared(uid) {
		return true
	}
	before := copies
	if len(b.passed) > 0 {
		before = max(copies, b.passed[0].copies)
	}
	const rounding = 1e-9
	if b.on() || b.share < 1 && len(b.passed) >= max(b.floor, int(b.share*float64(before)+rounding)) {
		b.held[uid] = b.now
		return false
	}
	b.passed = append(b.passed, removal{uid, b.now, copies})
	return true
}

// Holds is Admit for a removal that is not ready yet: it holds it if the brake is on, and counts nothing.
func (b *Brake) Holds(uid string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.on() || b.cleared(uid) {
		return false
	}
	b.held[uid] = b.now
	return true
}

func (b *Brake) on() bool { return len(b.held) > 0 || b.inherited > 0 }

// cleared reports whether a removal was approved or has been counted.
func (b *Brake) cleared(uid string) bool {
	if !b.approved[uid] && b.credit > 0 {
		b.approved[uid] = true
		b.credit--
	}
	if b.approved[uid] {
		b.used = b.now
		return true
	}
	return slices.ContainsFunc(b.passed, func(r removal) bool { return r.uid == uid })
}

// Forget says that a copy's removal is no longer wanted.
func (b *Brake) Forget(uid string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.held, uid)
	delete(b.approved, uid)
}

// Approve lets through the removals that wait, and returns their number. Later ones start a new window.
func (b *Brake) Approve() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.on() {
		return 0
	}
	if b.approved == nil {
		b.approved = map[string]bool{}
	}
	for uid := range b.held {
		b.approved[uid] = true
	}
	waiting := max(len(b.held), b.inherited)
	b.credit, b.used = waiting-len(b.held), b.now
	b.inherited, b.passed = 0, nil
	clear(b.held)
	return waiting
}

// Held returns how many removals wait. The brake is on if there are any.
func (b *Brake) Held() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return max(len(b.held), b.inherited)
}

// Pass lets time go by.
func (b *Brake) Pass(d time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.now += d
	b.passed = slices.DeleteFunc(b.passed, func(r removal) bool { return b.now-r.at >= Window })
	maps.DeleteFunc(b.held, func(_ string, asked time.Duration) bool { return b.now-asked >= Silence })
	if b.now >= Silence {
		b.inherited = 0
	}
	if b.now-b.used >= Silence {
		b.approved, b.credit = nil, 0
	}
}
