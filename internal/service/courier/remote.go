package courier

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/gateway"
	"github.com/swell-io/swell/internal/infra/pull"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/infra/tunnel"
	"github.com/swell-io/swell/internal/infra/wake"
	"github.com/swell-io/swell/internal/model/api"
)

// A remote is the courier's end of a pulled member's tunnels. It finds out which of them is the member's agent.
//
//	A tunnel's state  Input                                              Next state
//	opening           a Hello with another key to be known by            ended, once the Cluster has that key
//	opening           a Hello from another cluster or protocol           ended, with a refusal
//	opening           a Hello while another agent still answers          the same
//	opening           any other Hello                                    waiting, and the last agent's tunnel ends
//	waiting           the member's next session begins                   in that session
//	any               a lost packet, silence, or the end of the session  ended
type remote struct {
	member *member
	// ctx is the lease's.
	ctx context.Context
	// callers is nil if the courier has no gateway.
	callers *callers
	// arrived is raised when a tunnel is waiting.
	arrived wake.Signal
	// admitting is locked while a Hello is answered.
	admitting sync.Mutex
	openings  *rate.Limiter
	complaint rate.Sometimes

	mu      sync.Mutex
	tunnels map[uint64]*tunnel.Conn
	// agent is the last that was admitted, and waiting says that no session has taken it.
	agent   *admitted
	waiting bool

	// The rest is for the member's own goroutine. expected is when the member became one whose agent is waited for.
	expected time.Time
	reports  *reports
}

// An admitted agent has proved its key and its cluster.
type admitted struct {
	*pull.Peer
	key, instance string
}

const (
	mostTunnels  = 4
	helloTimeout = 15 * time.Second
	// probeTimeout is how long an agent has to answer before another replaces it.
	probeTimeout = 3 * time.Second
)

func newRemote(ctx context.Context, m *member, callers *callers) *remote {
	return &remote{
		member: m, ctx: ctx, callers: callers, arrived: wake.New(), tunnels: map[uint64]*tunnel.Conn{},
		openings: rate.NewLimiter(1, 10), complaint: rate.Sometimes{Interval: time.Minute},
	}
}

// take passes a packet to its tunnel. It never blocks.
func (r *remote) take(from tunnel.Address, p tunnel.Packet, reply gateway.Reply) {
	r.mu.Lock()
	defer r.mu.Unlock()
	conn := r.tunnels[p.ID]
	if conn == nil && p.Opens() && len(r.tunnels) < mostTunnels && r.openings.Allow() {
		conn = tunnel.New(r.ctx, p.ID, reply)
		r.tunnels[p.ID] = conn
		go r.follow(conn, from.Key)
	}
	if conn != nil {
		conn.Deliver(p)
	} else if p.Kind != tunnel.Close {
		_ = reply(tunnel.Packet{Kind: tunnel.Close, ID: p.ID}) // Its next packet gets another.
	}
}

// follow returns when the tunnel has ended.
func (r *remote) follow(conn *tunnel.Conn, key string) {
	if err := r.greet(conn, key); err != nil {
		conn.End(err)
	}
	<-conn.Context().Done()
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.tunnels, conn.ID())
}

func (r *remote) greet(conn *tunnel.Conn, key string) error {
	timeout := time.AfterFunc(helloTimeout, func() { conn.End(pull.ErrSilent) })
	sealed, err := conn.SealAsHub(r.callers.key, key)
	timeout.Stop()
	if err != nil {
		return err
	}
	peer := pull.NewPeer(conn, sealed, pull.MaxFromAgent, helloTimeout)
	first, err := peer.Receive()
	if err == nil {
		err = r.answer(peer, key, first.GetHello())
	}
	if refusal, ok := errors.AsType[*pull.Refusal](err); ok {
		r.complaint.Do(func() {
			slog.Warn("an agent is refused", "cluster", r.member.name, "reason", refusal.GetMessage())
		})
		peer.Finish(pull.Wrap(refusal), err)
	}
	return err
}

func (r *remote) answer(peer *pull.Peer, key string, hello *pull.Hello) error {
	r.admitting.Lock()
	defer r.admitting.Unlock()
	cluster := r.member.cluster.Load()
	keys, _ := cluster.AgentKeys() // The gateway knows no key of a Cluster with a bad annotation.
	if err := checkHello(hello, key == keys.Key); err != nil {
		return err
	}
	if err := r.member.vet(hello.GetClusterId(), cluster); err != nil {
		return pull.Refusef("this agent runs in the wrong cluster for %s: %v", cluster.Name, err)
	}
	if hello.GetNextKey() != "" {
		if err := r.enroll(cluster, key, hello); err != nil {
			return err
		}
		peer.Finish(pull.Wrap(&pull.Enrolled{}), errors.New("its agent has a new key"))
		return nil
	}
	next := &admitted{peer, key, transport.Brief(hello.GetInstance())}
	last := r.last()
	if last != nil && last.key == key && last.instance != next.instance && answers(last.Peer) {
		return &pull.Refusal{
			Reason:  pull.Refusal_REASON_DUPLICATE,
			Message: fmt.Sprintf("another agent, %q, serves %s: this one stands by", last.instance, cluster.Name),
		}
	}
	r.mu.Lock()
	r.agent, r.waiting = next, true
	r.mu.Unlock()
	if last != nil {
		last.End(errors.New("its agent has connected again"))
	}
	r.arrived.Raise()
	r.member.review.Raise()
	return nil
}

func checkHello(hello *pull.Hello, ownKey bool) error {
	speaks := fmt.Sprintf("it speaks version %d of the protocol, and the hub %d to %d",
		hello.GetProtocol(), pull.OldestProtocol, pull.Protocol)
	switch next := hello.GetNextKey(); {
	case hello.GetProtocol() < pull.OldestProtocol:
		return pull.Refusef("this agent is too old: %s; upgrade the agent", speaks)
	case hello.GetProtocol() > pull.Protocol:
		return pull.Refusef("this agent is too new: %s; upgrade the hub first", speaks)
	case api.CheckHubID(hello.GetClusterId()) != nil:
		return pull.Misconduct("its cluster's ID is no UID")
	case next == "" && !ownKey, next != "" && !tunnel.IsPublic(next):
		return pull.Misconduct("a token is good only in exchange for a key of the agent's own")
	}
	return nil
}

// enroll has the Cluster name the agent's next key. The write is conditional, so a token is used only once.
func (r *remote) enroll(cluster *api.Member, key string, hello *pull.Hello) error {
	if err := checkKey(cluster, key); err != nil {
		return err
	}
	keys, _ := cluster.AgentKeys() // checkKey has read them.
	if hello.GetNextKey() == keys.Token {
		return pull.Misconduct("a token cannot be the agent's key")
	}
	keys.Key, keys.Used = hello.GetNextKey(), keys.Used || key == keys.Token
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}},"spec":{"id":%q}}`,
		api.AgentAnnotation, keys.String(), hello.GetClusterId())
	written, err := r.member.hub.Patch(r.ctx, clusters.At("", cluster.Name), cluster.ResourceVersion, patch)
	r.member.status.complain(r.ctx, err)
	if err != nil {
		return err
	}
	slog.Info("a member's agent has a new key", "cluster", cluster.Name, "resourceVersion", written.ResourceVersion)
	// The agent comes back at once, and should then be known.
	for tries := 0; tries < 50 && r.member.cluster.Load() == cluster; tries++ {
		backoff.Sleep(r.ctx, 20*time.Millisecond)
	}
	return nil
}

// answers reports whether an agent is still there. One that was killed has not said so. It goes by packets, since the
// proxy reads none while it logs a resync.
func answers(agent *pull.Peer) bool {
	asked := time.Now()
	before, _ := agent.Arrivals()
	agent.Send(pull.Wrap(&pull.Heartbeat{Probe: true}))
	for time.Since(asked) < probeTimeout && backoff.Sleep(agent.Context(), 20*time.Millisecond) {
		if count, full := agent.Arrivals(); count != before || full {
			return true
		}
	}
	return false
}

func (r *remote) last() *admitted {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.agent
}

func (r *remote) isWaiting() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.waiting
}

// claim returns the agent that waits for a session; nil if there is none with the Cluster's key.
func (r *remote) claim(key string) *admitted {
	r.mu.Lock()
	defer r.mu.Unlock()
	waiting := r.waiting
	r.waiting = false
	if waiting && r.agent.key != key {
		r.agent.End(errors.New("its key was replaced"))
	}
	if !waiting || r.agent.Err() != nil {
		return nil
	}
	return r.agent
}

// silence is how long an agent may be silent. It leaves time to write the Cluster's status.
func (r *remote) silence() time.Duration { return r.member.config.Agents.Silence * 9 / 10 }

// connect waits for the agent, until it has been silent for too long or the Cluster changes.
func (r *remote) connect(ctx context.Context, to route) (link, error) {
	if r.callers == nil {
		return link{}, refused(errors.New("its syncMode is Pull, and its courier has no --agent-address"))
	}
	formerHubs, err := api.ParseFormerHubs(to.formerHubs)
	if err != nil {
		return link{}, refused(err)
	}
	if r.reports == nil {
		r.expect(to.agentKey)
	}
	for routeTo(r.member.cluster.Load()) == to {
		if agent := r.claim(to.agentKey); agent != nil {
			p := newProxy(agent.Peer, r.reports, proxyConfig{
				cluster: r.member.name, hubID: r.member.config.HubID, formerHubs: formerHubs, silence: r.silence(),
				paused: func() bool { return r.member.log.Status().Paused },
			})
			return link{route: to, agent: p.run}, nil
		}
		left := time.Until(r.heard().Add(r.silence()))
		if left <= 0 {
			return link{}, r.absence(to)
		}
		if !r.arrived.Await(ctx, min(left, time.Second)) {
			return link{}, context.Cause(ctx)
		}
	}
	return link{}, errClusterChanged
}

// expect is for a member that this courier has just taken over, or that was pushed to until now.
func (r *remote) expect(key string) {
	r.reports = newReports()
	if meta.IsStatusConditionTrue(r.member.cluster.Load().Status.Conditions, api.ClusterReady) {
		r.expected = time.Now()
	}
	if key != "" && r.last() == nil {
		r.callers.gateway.Recall(tunnel.Address{Cluster: r.member.name, Key: key})
	}
}

// heard returns when the agent's silence began.
func (r *remote) heard() time.Time {
	if last := r.last(); last != nil && last.Heard().After(r.expected) {
		return last.Heard()
	}
	return r.expected
}

func (r *remote) absence(to route) error {
	why := errors.New("its agent is silent")
	if to.agentKey == "" {
		why = errors.New("no agent has joined yet: run swell-agent in the member, with its join file")
	}
	return &transport.UnavailableError{Reason: transport.ReasonUnreachable, Err: why}
}
