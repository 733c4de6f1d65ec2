package courier

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"time"

	"golang.org/x/time/rate"

	"github.com/swell-io/swell/internal/infra/gateway"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/pull"
	"github.com/swell-io/swell/internal/infra/tunnel"
	"github.com/swell-io/swell/internal/model/api"
)

// Agents says how the agents of pulled members reach a courier. Without an Address they cannot.
type Agents struct {
	// Address is where the gateway listens, and URL what agents call.
	Address, URL string
	// Trusted has the PEM certificates of whatever ends TLS before the gateway.
	Trusted []byte
	// Silence is how long an agent may be silent before its member is not ready.
	Silence time.Duration
	// Prefix begins the subjects on which couriers pass each other's packets on; "" if there is no other courier.
	Prefix string
}

// callers is the courier's side of its gateway. It tells which keys may speak for which members.
type callers struct {
	courier *Courier
	// ctx is the courier's lifetime, for the gateway's calls.
	ctx     context.Context
	key     *tunnel.Key
	gateway *gateway.Gateway
	// lookups limits the reads at the hub that unknown keys cause.
	lookups *rate.Limiter
}

// openGateway also stores at the hub what `swell join --pull` has to know.
func (c *Courier) openGateway(ctx context.Context) (*callers, error) {
	agents := c.config.Agents
	identity, err := pull.Publish(ctx, c.hub, agents.URL, agents.Trusted)
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(agents.URL)
	if err != nil {
		return nil, err
	}
	config := gateway.Config{Address: agents.Address, Prefix: agents.Prefix}
	if agents.Prefix != "" {
		config.Couriers = c.log.Conn()
	}
	config.Certificate, err = identity.Certificate(address.Hostname())
	if err != nil {
		return nil, err
	}
	cs := &callers{courier: c, ctx: ctx, key: identity.Key, lookups: rate.NewLimiter(50, 50)}
	cs.gateway, err = gateway.Listen(config, cs)
	if err == nil {
		slog.Info("agents can connect", "url", agents.URL)
	}
	return cs, err
}

// Knows implements gateway.Handler.
func (cs *callers) Knows(a tunnel.Address) bool {
	cs.courier.mu.Lock()
	defer cs.courier.mu.Unlock()
	return cs.courier.agentKeys[a.Cluster].Accepts(a.Key, time.Now())
}

// Take implements gateway.Handler.
func (cs *callers) Take(a tunnel.Address, p tunnel.Packet, reply gateway.Reply) bool {
	m := cs.courier.member(a.Cluster)
	if m != nil {
		m.remote.take(a, p, reply)
	}
	return m != nil
}

// Refuse implements gateway.Handler. An agent stops when it is refused, so the hub is asked first: the watch may be
// late.
func (cs *callers) Refuse(a tunnel.Address, p tunnel.Packet, reply gateway.Reply) {
	tryAgain := tunnel.Packet{Kind: tunnel.Close, ID: p.ID}
	if p.Kind == tunnel.Close {
		return
	}
	if !p.Opens() || !cs.lookups.Allow() {
		_ = reply(tryAgain) // If an answer is lost, the agent tries again too.
		return
	}
	go func() {
		answer := tryAgain
		if refusal, ok := errors.AsType[*pull.Refusal](cs.check(a)); ok {
			answer = refusal.Packet(cs.key, a, p.ID)
		}
		_ = reply(answer)
	}()
}

func (cs *callers) check(a tunnel.Address) error {
	raw, err := cs.courier.hub.Get(cs.ctx, clusters.At("", a.Cluster))
	if errors.Is(err, kube.ErrAbsent) {
		return pull.Refusef(
			"the hub has no member %s: it was unjoined, so stop this agent or give it a new join file", a.Cluster)
	} else if err != nil {
		return err
	}
	cluster, err := api.ParseMember(raw)
	if err != nil {
		return err
	}
	return checkKey(cluster, a.Key)
}

// checkKey returns a *pull.Refusal unless a key may speak for a member.
func checkKey(cluster *api.Member, key string) error {
	remedy := fmt.Sprintf("run `swell join %s --pull` for a new one", cluster.Name)
	switch keys, err := cluster.AgentKeys(); {
	case !cluster.Pulled():
		return pull.Refusef("the hub pushes to %s, which needs no agent: stop this one", cluster.Name)
	case err != nil:
		return pull.Refusef("%v", err)
	case keys.Accepts(key, time.Now()):
		return nil
	case key == keys.Token && keys.Used:
		return pull.Refusef("the join file's token has been used by another agent: %s", remedy)
	case key == keys.Token:
		return pull.Refusef("the join file's token expired at %s: %s", keys.Expires.UTC().Format(time.RFC3339), remedy)
	}
	unknown := pull.Refusef(
		"the hub knows neither this agent's key nor its join file, which a newer one may have replaced: %s", remedy)
	unknown.Reason = pull.Refusal_REASON_UNKNOWN_KEY
	return unknown
}
