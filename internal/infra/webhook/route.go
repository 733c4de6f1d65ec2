package webhook

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/utils/ptr"
)

const connectTimeout = 30 * time.Second

// poolKey holds all that decides whether two webhooks may share connections.
type poolKey struct {
	caBundle string
	service  Service
}

// route returns where to send a webhook's questions, and through which connections.
func (c *Client) route(config admissionregistrationv1.WebhookClientConfig) (*url.URL, *http.Transport, error) {
	key := poolKey{caBundle: string(config.CABundle)}
	var address *url.URL
	switch ref := config.Service; {
	case (ref == nil) == (config.URL == nil):
		return nil, nil, errors.New("its clientConfig needs exactly one of url and service")
	case ref != nil:
		// The certificate is checked against the Service's DNS name, wherever that resolves to.
		key.service = Service{Namespace: ref.Namespace, Name: ref.Name, Port: ptr.Deref(ref.Port, 443)}
		address = &url.URL{Scheme: "https", Host: key.service.dnsAddress(), Path: ptr.Deref(ref.Path, "")}
	default:
		var err error
		address, err = url.Parse(*config.URL)
		if err != nil || address.Scheme != "https" || address.Host == "" {
			return nil, nil, errors.New("its clientConfig.url must have the form https://host[:port][/path]")
		}
	}
	transport, err := c.pool(key)
	return address, transport, err
}

func (c *Client) pool(key poolKey) (*http.Transport, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	cached, _ := c.pools.Get(key)
	if transport, ok := cached.(*http.Transport); ok {
		return transport, nil
	}
	transport := &http.Transport{
		TLSClientConfig:     &tls.Config{MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout: connectTimeout,
		DialContext:         c.dialer(key.service),
		MaxIdleConnsPerHost: 32,
		IdleConnTimeout:     90 * time.Second,
	}
	if key.service == (Service{}) {
		transport.Proxy = http.ProxyFromEnvironment
	}
	if key.caBundle != "" {
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(key.caBundle)) {
			return nil, errors.New("its caBundle holds no PEM certificate")
		}
	}
	c.pools.Add(key, transport)
	return transport, nil
}

// dialer resolves a Service once per connection, not once per question.
func (c *Client) dialer(service Service) func(ctx context.Context, network, address string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (_ net.Conn, err error) {
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		if service != (Service{}) && c.resolve != nil {
			address, err = c.resolve(ctx, service)
			if err != nil {
				return nil, fmt.Errorf("cannot resolve Service %s/%s: %w", service.Namespace, service.Name, err)
			}
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
}
