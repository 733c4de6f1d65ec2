// Package lease shares units of work among the processes of one service.
//
// Each process says every second which units it can take and which it holds, and each works out
// the same sharing from what it hears. A lease lapses when its holder has been silent for five
// seconds. Nothing is stored and no clocks are compared, so leases need no quorum.
//
// A lease only saves work, and is no lock: for a moment after a pause or a split, two may hold a unit.
package lease

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	beat  = time.Second
	lapse = 5 * time.Second
	// listen is how long a process that may have missed something hears the others before it takes a unit.
	listen = 400 * time.Millisecond
)

// A member is what a process says of itself.
type member struct {
	ID    string   `json:"id"`
	Wants []string `json:"wants"`
	Holds []string `json:"holds"`
	Ready []string `json:"ready"`
	// Hello asks the others to speak at once.
	Hello bool `json:"hello,omitempty"`

	heard time.Time
}

// A Group is one process's part in the sharing. It runs once.
type Group struct {
	conn    *nats.Conn
	subject string
	alone   bool
	changed chan struct{}

	mu      sync.Mutex
	self    member // Its slices are replaced, never changed.
	others  map[string]*member
	settled bool
	news    chan struct{} // Closed and replaced when a unit may have become ready.
}

// New returns a process's part in the group that meets at a subject.
// One that knows it is alone takes its units without listening first.
func New(conn *nats.Conn, subject string, alone bool) *Group {
	return &Group{
		conn: conn, subject: subject, alone: alone, changed: make(chan struct{}, 1),
		self: member{ID: rand.Text()}, others: map[string]*member{}, news: make(chan struct{}),
	}
}

// Want says which units this process can take. It gives up any other that it holds.
func (g *Group) Want(units []string) {
	g.update(func() { g.self.Wants, g.settled = slices.Sorted(slices.Values(units)), false })
}

// SetReady tells everyone that a held unit has started up. That ends with the lease.
func (g *Group) SetReady(unit string) {
	g.update(func() { g.self.Ready = append(without(g.self.Ready, unit), unit) })
}

func (g *Group) update(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
	select {
	case g.changed <- struct{}{}:
	default:
	}
}

// Ready reports whether a unit's holder has called SetReady. If not, the channel is closed when that may have changed.
func (g *Group) Ready(unit string) (bool, <-chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.ContainsFunc(g.members(), func(m *member) bool { return slices.Contains(m.Ready, unit) }), g.news
}

// Held reports whether any process holds a unit.
func (g *Group) Held(unit string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.ContainsFunc(g.members(), func(m *member) bool { return slices.Contains(m.Holds, unit) })
}

// Share returns the units that this process holds, and whether they are just those that fall to it.
func (g *Group) Share() (units []string, settled bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.self.Holds, g.settled
}

func (g *Group) members() []*member { return append(slices.Collect(maps.Values(g.others)), &g.self) }

// A run is the state of Run's goroutine.
type run struct {
	*Group
	work    func(context.Context, string) error
	cancels map[string]context.CancelFunc
	ended   chan ending
}

type ending struct {
	unit string
	err  error // Nil if it was told to stop.
}

// Run calls work for each unit that falls to this process, with a context that ends with the lease.
// When ctx is done or some work fails, it stops the rest and hands all units over at once.
func (g *Group) Run(ctx context.Context, work func(ctx context.Context, unit string) error) error {
	inbox := make(chan *nats.Msg, 1024)
	sub, err := g.conn.ChanSubscribe(g.subject, inbox)
	if err != nil {
		return err
	}
	defer func() { _ = sub.Unsubscribe() }() // It fails only on a closed connection.
	r := &run{Group: g, work: work, cancels: map[string]context.CancelFunc{}, ended: make(chan ending)}
	defer r.leave()

	var listening <-chan time.Time
	var last time.Time
	if g.alone {
		last = time.Now()
	}
	for tick, speak := time.Tick(beat), true; ; {
		// After a pause or an outage, the silence of the others proves nothing.
		hello := time.Since(last) > 2*beat || !g.conn.IsConnected()
		if last = time.Now(); hello {
			listening = time.After(listen)
			if !g.conn.IsConnected() {
				listening = time.After(beat + listen)
			}
		}
		if r.reconcile(ctx, listening == nil) || speak || hello {
			g.speak(hello)
		}
		speak = true
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case msg := <-inbox:
			speak = g.hear(msg.Data)
		case e := <-r.ended:
			if r.drop(e.unit); e.err != nil {
				return e.err
			}
		case <-listening:
			listening = nil
		case <-g.changed:
		case <-tick:
		}
	}
}

func (g *Group) speak(hello bool) {
	g.mu.Lock()
	m := g.self
	g.mu.Unlock()
	m.Hello = hello
	data, err := json.Marshal(m)
	if err == nil {
		err = g.conn.Publish(g.subject, data)
	}
	if err != nil {
		slog.Debug("leases could not be renewed", "error", err)
	}
}

// hear takes in another's words, and reports whether they ask for an answer.
func (g *Group) hear(data []byte) bool {
	m := &member{heard: time.Now()}
	g.mu.Lock()
	defer g.mu.Unlock()
	if json.Unmarshal(data, m) != nil || m.ID == g.self.ID {
		return false
	}
	g.others[m.ID] = m
	return m.Hello
}

// reconcile starts and stops work to match the sharing, and reports whether it took a unit.
func (r *run) reconcile(ctx context.Context, mayTake bool) (took bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.news)
	r.news = make(chan struct{})
	if mayTake {
		maps.DeleteFunc(r.others, func(_ string, m *member) bool { return time.Since(m.heard) > lapse })
	}
	members := r.members()
	owners := share(members)
	r.settled = mayTake
	for unit, cancel := range r.cancels {
		if owners[unit] != &r.self {
			cancel()
			r.settled = false
		}
	}
	for _, unit := range r.self.Wants {
		switch {
		case owners[unit] != &r.self || r.cancels[unit] != nil:
		case !mayTake || slices.ContainsFunc(members, func(m *member) bool { return slices.Contains(m.Holds, unit) }):
			r.settled = false // Its holder has yet to let go.
		default:
			r.take(ctx, unit)
			took = true
		}
	}
	return took
}

func (r *run) take(ctx context.Context, unit string) {
	ctx, r.cancels[unit] = context.WithCancel(ctx)
	r.self.Holds = append(slices.Clip(r.self.Holds), unit)
	go func() {
		err := r.work(ctx, unit)
		if ctx.Err() != nil {
			err = nil
		}
		r.ended <- ending{unit, err}
	}()
}

func (r *run) drop(unit string) {
	r.cancels[unit]()
	delete(r.cancels, unit)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.self.Holds, r.self.Ready = without(r.self.Holds, unit), without(r.self.Ready, unit)
}

func (r *run) leave() {
	for _, cancel := range r.cancels {
		cancel()
	}
	for len(r.cancels) > 0 {
		r.drop((<-r.ended).unit)
	}
	r.Want(nil)
	r.speak(false)
	_ = r.conn.FlushTimeout(time.Second) // Unheard, the leases lapse.
}

func without(units []string, unit string) []string {
	return slices.DeleteFunc(slices.Clone(units), func(u string) bool { return u == unit })
}
