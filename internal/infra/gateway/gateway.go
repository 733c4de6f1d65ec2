// Package gateway is where remote agents connect: a NATS server within the courier, which listens for WebSocket over
// TLS.
//
// It has no JetStream and no route to the NATS that has the log. An agent may publish on one subject and subscribe to
// one other, both named for its cluster and its key. A packet's sender is taken from that subject alone, and nothing is
// ever sent to a reply subject.
//
// An agent may reach any courier's gateway. If another courier has its member, the two pass its packets over the NATS
// that they share. Those are sealed, and no stream takes them.
package gateway

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/swell-io/swell/internal/infra/tunnel"
)

// A Reply sends a packet back the way that another came.
type Reply func(tunnel.Packet) error

// A Handler is the courier. Its methods must not block.
type Handler interface {
	// Knows reports whether a key may speak for a member.
	Knows(tunnel.Address) bool
	// Refuse answers a packet from a key that it does not know.
	Refuse(tunnel.Address, tunnel.Packet, Reply)
	// Take is given every other packet. It reports false if it does not have the member.
	Take(tunnel.Address, tunnel.Packet, Reply) bool
}

// Config says where a gateway listens.
type Config struct {
	Address     string
	Certificate tls.Certificate
	// Couriers leads to the other couriers, under subjects that begin with Prefix. It is nil if there are none.
	Couriers *nats.Conn
	Prefix   string
}

// A Gateway is safe for concurrent use.
type Gateway struct {
	Config
	handler Handler
	server  *server.Server
	callers *callers
	// agents is the courier's own connection to the server.
	agents *nats.Conn
	relays []*nats.Subscription
}

// Listen returns a gateway that takes connections. Call Run next.
func Listen(config Config, handler Handler) (*Gateway, error) {
	host, portText, _ := net.SplitHostPort(config.Address) // The server reports an address that is none.
	port, _ := strconv.Atoi(portText)
	g := &Gateway{Config: config, handler: handler, callers: newCallers(handler.Knows, rand.Text())}
	var err error
	g.server, err = server.NewServer(&server.Options{
		ServerName: "swell-gateway", DontListen: true, NoSigs: true, NoSystemAccount: true,
		CustomClientAuthentication: g.callers, AlwaysEnableNonce: true, AuthTimeout: 10,
		// Without headers an agent cannot ask for a trace of its message to be sent anywhere.
		NoHeaderSupport: true, MaxPayload: tunnel.MaxPacket, MaxSubs: 1,
		// All packets for agents share one connection, which must not wait for an agent that does not read.
		NoFastProducerStall: true,
		Websocket: server.WebsocketOpts{
			Host: host, Port: port, HandshakeTimeout: 10 * time.Second,
			TLSConfig: &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{config.Certificate}},
		},
	})
	if err != nil {
		return nil, err
	}
	log := &logger{}
	g.server.SetLogger(log, false, false)
	g.callers.disconnect = g.server.DisconnectClientByID
	g.server.Start()
	if fatal := log.fatal.Load(); fatal != nil {
		err = errors.New(*fatal)
	} else {
		err = g.subscribe()
	}
	if err != nil {
		g.close()
		return nil, fmt.Errorf("cannot listen for agents at %s: %w", config.Address, err)
	}
	return g, nil
}

func (g *Gateway) subscribe() (err error) {
	g.agents, err = nats.Connect("", nats.InProcessServer(g.server), nats.Token(g.callers.ownToken),
		nats.MaxReconnects(-1), nats.ReconnectWait(100*time.Millisecond), nats.Timeout(time.Minute))
	if err != nil {
		return err
	}
	if _, err := g.agents.Subscribe(tunnel.Everyone.Up(), g.fromAgent); err != nil || g.Couriers == nil {
		return err
	}
	for subject, handle := range map[string]nats.MsgHandler{
		tunnel.Everyone.Up(): g.fromOtherGateway, tunnel.Everyone.Down(): g.fromOtherCourier,
	} {
		sub, err := g.Couriers.Subscribe(g.Prefix+"."+subject, handle)
		if err != nil {
			return err
		}
		g.relays = append(g.relays, sub)
	}
	return nil
}

// Run shuts out the keys that are no longer known, and closes the gateway when ctx is done.
func (g *Gateway) Run(ctx context.Context) error {
	defer g.close()
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-tick:
			g.callers.sweep()
		}
	}
}

func (g *Gateway) close() {
	for _, sub := range g.relays {
		_ = sub.Unsubscribe() // It fails only on a closed connection.
	}
	g.agents.Close()
	g.server.Shutdown()
	g.server.WaitForShutdown()
}

func (g *Gateway) fromAgent(m *nats.Msg) {
	from := tunnel.AddressOf(m.Subject)
	switch p := tunnel.Decode(m.Data); {
	case !g.callers.allow(from), p.Kind == 0:
	case !g.handler.Knows(from):
		g.handler.Refuse(from, p, g.direct(from))
	case g.handler.Take(from, p, g.direct(from)):
	case g.Couriers != nil:
		_ = g.Couriers.Publish(g.Prefix+"."+from.Up(), m.Data) // The tunnel notices a loss.
	}
}

func (g *Gateway) fromOtherGateway(m *nats.Msg) {
	if from := tunnel.AddressOf(m.Subject); g.handler.Knows(from) {
		g.handler.Take(from, tunnel.Decode(m.Data), g.relayed(from))
	}
}

func (g *Gateway) fromOtherCourier(m *nats.Msg) {
	_ = g.agents.Publish(tunnel.AddressOf(m.Subject).Down(), m.Data) // The tunnel notices a loss.
}

func (g *Gateway) direct(to tunnel.Address) Reply {
	return func(p tunnel.Packet) error { return g.agents.Publish(to.Down(), p.Encode()) }
}

func (g *Gateway) relayed(to tunnel.Address) Reply {
	return func(p tunnel.Packet) error { return g.Couriers.Publish(g.Prefix+"."+to.Down(), p.Encode()) }
}

// Recall makes an agent open a new tunnel at once, whichever gateway it is connected to.
func (g *Gateway) Recall(agent tunnel.Address) {
	reply := g.direct(agent)
	if g.Couriers != nil {
		reply = g.relayed(agent) // That comes back to this gateway too.
	}
	_ = reply(tunnel.Packet{Kind: tunnel.Close}) // Otherwise its next heartbeat has the same effect.
}

// logger keeps why the server could not start. Its other lines are mostly about strangers' connections.
type logger struct{ fatal atomic.Pointer[string] }

func (l *logger) Fatalf(format string, v ...any) { l.fatal.Store(new(fmt.Sprintf(format, v...))) }
func (l *logger) Errorf(format string, v ...any) { l.Warnf(format, v...) }
func (*logger) Warnf(format string, v ...any) {
	slog.Debug("gateway", "detail", fmt.Sprintf(format, v...))
}
func (*logger) Noticef(string, ...any) {}
func (*logger) Debugf(string, ...any)  {}
func (*logger) Tracef(string, ...any)  {}
