package uplink

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/swell-io/swell/internal/infra/pull"
	"github.com/swell-io/swell/internal/infra/tunnel"
)

// A dialer opens tunnels, one at a time. It keeps its connection to the gateway from one to the next.
type dialer struct {
	join    *pull.JoinFile
	options []nats.Option

	gateway *nats.Conn
	address tunnel.Address
	tunnel  atomic.Pointer[tunnel.Conn]
}

const (
	// handshakeTimeout allows for a courier that a thousand agents call at once.
	handshakeTimeout = 10 * time.Second
	// welcomeTimeout is longer than a courier's pause between sessions.
	welcomeTimeout = 30 * time.Second
)

func newDialer(join *pull.JoinFile, proxy string) (*dialer, error) {
	address, err := url.Parse(join.URL)
	if err != nil {
		return nil, err
	}
	network, err := newProxyDialer(proxy, address)
	if err != nil {
		return nil, err
	}
	// An ingress may have a public certificate. The tunnel trusts the hub's key alone, whoever ends this TLS.
	trusted, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	trusted.AppendCertsFromPEM([]byte(join.Authority))
	return &dialer{join: join, options: []nats.Option{
		nats.Name(join.Cluster), nats.NoReconnect(), nats.Timeout(handshakeTimeout), nats.PingInterval(time.Minute),
		nats.Secure(&tls.Config{MinVersion: tls.VersionTLS12, RootCAs: trusted, ServerName: address.Hostname()}),
		nats.SetCustomDialer(network), nats.SkipHostLookup(), nats.ProxyPath(address.Path),
		// Each of those errors ends the tunnel, which says why.
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	}}, nil
}

// call says hello with a key, and passes the hub's answer to serve. It returns why the connection ended.
func (d *dialer) call(
	ctx context.Context, key *tunnel.Key, hello *pull.Hello, serve func(context.Context, *pull.Peer, *pull.Frame) error,
) error {
	if err := d.connect(key); err != nil {
		return fmt.Errorf("cannot reach the hub at %s: %w", d.join.URL, err)
	}
	gateway, up := d.gateway, d.address.Up()
	conn := tunnel.New(ctx, rand.Uint64()|1, func(p tunnel.Packet) error { return gateway.Publish(up, p.Encode()) })
	d.tunnel.Store(conn)
	peer, answer, err := d.greet(conn, key, hello)
	if err == nil {
		err = serve(ctx, peer, answer)
	}
	conn.End(err)
	// The tunnel's own cause beats what TLS makes of it, but not a refusal that came before it.
	if _, refused := errors.AsType[*pull.Refusal](err); !refused && answer == nil {
		err = context.Cause(conn.Context())
	}
	switch {
	case errors.Is(err, tunnel.ErrClosed):
		return errRecalled
	case errors.Is(err, pull.ErrSilent):
		d.close() // The connection may be broken without any sign.
		return fmt.Errorf("the hub at %s does not answer", d.join.URL)
	case errors.Is(err, tunnel.ErrWrongKey):
		return fmt.Errorf("the hub at %s is not the one that wrote the join file", d.join.URL)
	}
	return err
}

func (d *dialer) greet(conn *tunnel.Conn, key *tunnel.Key, hello *pull.Hello) (*pull.Peer, *pull.Frame, error) {
	timeout := time.AfterFunc(handshakeTimeout, func() { conn.End(pull.ErrSilent) })
	sealed, err := conn.SealAsAgent(key, d.join.HubKey)
	timeout.Stop()
	if err != nil {
		return nil, nil, err
	}
	peer := pull.NewPeer(conn, sealed, pull.MaxFromCourier, welcomeTimeout)
	peer.Send(pull.Wrap(hello))
	for {
		if answer, err := peer.Receive(); answer.GetHeartbeat() == nil {
			return peer, answer, err
		}
	}
}

// connect does nothing if the gateway is connected with that key.
func (d *dialer) connect(key *tunnel.Key) error {
	address := tunnel.Address{Cluster: d.join.Cluster, Key: key.Public}
	if d.gateway != nil && d.gateway.IsConnected() && d.address == address {
		return nil
	}
	d.close()
	gateway, err := nats.Connect(d.join.URL, append([]nats.Option{
		nats.Nkey(key.Public, func(nonce []byte) ([]byte, error) { return key.Sign(nonce), nil }),
		nats.NoCallbacksAfterClientClose(),
		nats.ClosedHandler(func(*nats.Conn) { d.end(errors.New("the connection to the hub was lost")) }),
	}, d.options...)...)
	if errors.Is(err, nats.ErrNoServers) {
		return errors.New("the connection is refused")
	} else if err != nil {
		return err
	}
	d.gateway, d.address = gateway, address
	_, err = gateway.Subscribe(address.Down(), func(m *nats.Msg) { d.deliver(address, tunnel.Decode(m.Data)) })
	return err
}

// deliver passes over the packets for another agent with the same key.
func (d *dialer) deliver(to tunnel.Address, p tunnel.Packet) {
	switch conn := d.tunnel.Load(); {
	case conn == nil || p.ID != conn.ID() && (p.ID != 0 || p.Kind != tunnel.Close):
	case p.Kind != tunnel.Refuse:
		conn.Deliver(p)
	default:
		if refusal := pull.ReadRefusal(d.join.HubKey, to, p); refusal != nil {
			conn.End(refusal)
		} else {
			conn.End(tunnel.ErrWrongKey)
		}
	}
}

func (d *dialer) end(cause error) {
	if conn := d.tunnel.Load(); conn != nil {
		conn.End(cause)
	}
}

// close tells the courier first, so that another agent can take over at once.
func (d *dialer) close() {
	if conn := d.tunnel.Load(); conn != nil && d.gateway != nil {
		_ = d.gateway.Publish(d.address.Up(), tunnel.Packet{Kind: tunnel.Close, ID: conn.ID()}.Encode())
	}
	d.gateway.Close()
	d.gateway = nil
}
