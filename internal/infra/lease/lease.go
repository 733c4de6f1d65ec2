// Package lease shares units of work, such as kinds or partitions, among the processes of one service.
//
// Every second, each process broadcasts which units it can take and which it owns. All compute the same assignment
// from what they receive. A lease expires when its owner has been silent for five seconds. Nothing is stored and no
// clocks are compared, so leases need no quorum.
//
// A lease only saves work, and is not a lock: after a freeze or a network split, two processes may briefly own a unit.
//
// In one process, a unit goes through these states:
//
//	State         Event                                       Next state
//	wanted        it is assigned here, and no peer owns it    owned: its work starts
//	owned         SetReady                                    ready
//	owned, ready  it is assigned elsewhere, or is not wanted  stopping: its work's context is cancelled
//	any           its work returns                            wanted: only now may a peer take it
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
	heartbeat = time.Second
	expiry    = 5 * time.Second
	// listenFor is how long a process waits for its peers' heartbeats before it takes a unit, after a start or an
	// outage.
	listenFor = 400 * time.Millisecond
)

// A peer is a process's heartbeat.
type peer struct {
	ID    string   `json:"id"`
	Wants []string `json:"wants"`
	Holds []string `json:"holds"`
	Ready []string `json:"ready"`
	// Hello asks the others to broadcast at once.
	Hello bool `json:"hello,omitempty"`

	lastSeen time.Time
}

// A Group is one process's part in the assignment. It runs once.
type Group struct {
	conn    *nats.Conn
	subject string
	alone   bool
	changed chan struct{}

	mu      sync.Mutex
	self    peer // Its slices are replaced, never changed.
	others  map[string]*peer
	settled bool
	news    chan struct{} // Closed and replaced when a unit may have become ready.
}

// New returns a process's part in the group that meets at a subject.
// One that knows it is alone takes its units without listening first.
func New(conn *nats.Conn, subject string, alone bool) *Group {
	return &Group{
		conn: conn, subject: subject, alone: alone, changed: make(chan struct{}, 1),
		self: peer{ID: rand.Text()}, others: map[string]*peer{}, news: make(chan struct{}),
	}
}

// Want says which units this process can take. It gives up any other that it owns.
func (g *Group) Want(units []string) {
	g.update(func() { g.self.Wants, g.settled = slices.Sorted(slices.Values(units)), false })
}

// SetReady tells everyone that an owned unit has started up. That lasts until the lease ends.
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

// Ready reports whether a unit's owner has called SetReady. If not, the channel is closed when that may have changed.
func (g *Group) Ready(unit string) (bool, <-chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.ContainsFunc(g.peers(), func(m *peer) bool { return slices.Contains(m.Ready, unit) }), g.news
}

// Held reports whether any process owns a unit.
func (g *Group) Held(unit string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.ContainsFunc(g.peers(), func(m *peer) bool { return slices.Contains(m.Holds, unit) })
}

// Share returns the units that this process owns, and whether they are exactly those assigned to it.
func (g *Group) Share() (units []string, settled bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.self.Holds, g.settled
}

func (g *Group) peers() []*peer { return append(slices.Collect(maps.Values(g.others)), &g.self) }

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

// Run calls work for each unit that is assigned to this process, with a context that ends with the lease.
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
	for tick, due := time.Tick(heartbeat), true; ; {
		// If this process was frozen or disconnected, its peers only seem silent. Ask them before expiring any lease.
		hello := time.Since(last) > 2*heartbeat || !g.conn.IsConnected()
		last = time.Now()
		if hello {
			listening = time.After(listenFor)
			if !g.conn.IsConnected() {
				listening = time.After(heartbeat + listenFor)
			}
		}
		took := r.reconcile(ctx, listening == nil)
		if took || due || hello {
			g.broadcast(hello)
		}
		due = true
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case msg := <-inbox:
			due = g.receive(msg.Data)
		case e := <-r.ended:
			r.drop(e.unit)
			if e.err != nil {
				return e.err
			}
		case <-listening:
			listening = nil
		case <-g.changed:
		case <-tick:
		}
	}
}

func (g *Group) broadcast(hello bool) {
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

// receive records a peer's heartbeat, and reports whether it asks for an answer.
func (g *Group) receive(data []byte) bool {
	m := &peer{lastSeen: time.Now()}
	g.mu.Lock()
	defer g.mu.Unlock()
	if json.Unmarshal(data, m) != nil || m.ID == g.self.ID {
		return false
	}
	g.others[m.ID] = m
	return m.Hello
}

// reconcile starts and stops work to match the assignment, and reports whether it took a unit.
func (r *run) reconcile(ctx context.Context, mayTake bool) (took bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.news)
	r.news = make(chan struct{})
	if mayTake {
		maps.DeleteFunc(r.others, func(_ string, m *peer) bool { return time.Since(m.lastSeen) > expiry })
	}
	peers := r.peers()
	owners := share(peers)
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
		case !mayTake || slices.ContainsFunc(peers, func(m *peer) bool { return slices.Contains(m.Holds, unit) }):
			r.settled = false // Its old owner has not released it yet.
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
	r.broadcast(false)
	_ = r.conn.FlushTimeout(time.Second) // If this is lost, the leases expire.
}

func without(units []string, unit string) []string {
	return slices.DeleteFunc(slices.Clone(units), func(u string) bool { return u == unit })
}
