package uplink

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"
)

// A proxyDialer opens a TCP connection, through an HTTP proxy if it has one.
type proxyDialer struct{ proxy *url.URL }

// newProxyDialer takes the proxy that is given, or else the one that HTTPS_PROXY and NO_PROXY name for the hub.
func newProxyDialer(given string, hub *url.URL) (d proxyDialer, err error) {
	d.proxy, err = http.ProxyFromEnvironment(&http.Request{URL: &url.URL{Scheme: "https", Host: hub.Host}})
	if given != "" {
		d.proxy, err = url.Parse(given)
	}
	if err != nil || d.proxy != nil && (d.proxy.Scheme != "http" || d.proxy.Hostname() == "") {
		// The URL may have a password, and the parser's error quotes it.
		return d, errors.New("the proxy has to be written as http://[USER:PASSWORD@]HOST:PORT")
	}
	return d, nil
}

// Dial implements nats.CustomDialer.
func (d proxyDialer) Dial(network, address string) (net.Conn, error) {
	tcp := &net.Dialer{Timeout: handshakeTimeout}
	if d.proxy == nil {
		return tcp.DialContext(context.Background(), network, address)
	}
	conn, err := tcp.DialContext(context.Background(), network,
		net.JoinHostPort(d.proxy.Hostname(), cmp.Or(d.proxy.Port(), "80")))
	if err != nil {
		return nil, fmt.Errorf("the proxy at %s does not answer", d.proxy.Host)
	}
	if err := d.ask(conn, address); err != nil {
		conn.Close()
		return nil, fmt.Errorf("the proxy at %s: %w", d.proxy.Host, err)
	}
	return conn, nil
}

// ask has the proxy connect to an address. Nothing follows its answer until the agent begins TLS.
func (d proxyDialer) ask(conn net.Conn, address string) error {
	request := &http.Request{
		Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{},
	}
	if user := d.proxy.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
		request.Header = http.Header{"Proxy-Authorization": request.Header["Authorization"]}
	}
	if err := cmp.Or(conn.SetDeadline(time.Now().Add(handshakeTimeout)), request.Write(conn)); err != nil {
		return err
	}
	answer, err := http.ReadResponse(bufio.NewReader(conn), request) //nolint:bodyclose // Its body is the connection.
	if err != nil {
		return err
	} else if answer.StatusCode != http.StatusOK {
		return errors.New("it answers " + answer.Status)
	}
	return conn.SetDeadline(time.Time{})
}
