package console

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

// tlsConfig asks for a client certificate of the hub's authority, and requires none. Naming that authority keeps a
// browser from offering its other certificates.
func (c *Console) tlsConfig(own *keyPair) *tls.Config {
	base := &tls.Config{
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return own.get() },
		NextProtos:     []string{"h2", "http/1.1"},
	}
	config := base.Clone()
	config.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		asking := base.Clone()
		// If the hub does not answer, the request is told so.
		if pool, err := c.hub.ClientAuthorities(hello.Context()); err == nil && !pool.Equal(x509.NewCertPool()) {
			asking.ClientAuth, asking.ClientCAs = tls.RequestClientCert, pool
		}
		return asking, nil
	}
	return config
}

// A keyPair is the console's certificate, which is read again from time to time, since it may have been renewed.
type keyPair struct {
	cert, key string

	mu     sync.Mutex
	loaded *tls.Certificate
	at     time.Time
}

// get keeps the last good pair while the files do not match, as they may not in the middle of a renewal.
func (k *keyPair) get() (*tls.Certificate, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.loaded != nil && time.Since(k.at) < time.Second {
		return k.loaded, nil
	}
	k.at = time.Now()
	switch pair, err := tls.LoadX509KeyPair(k.cert, k.key); {
	case err == nil:
		k.loaded = &pair
	case k.loaded == nil:
		return nil, fmt.Errorf("cannot use --console-tls-cert and --console-tls-key: %w", err)
	default:
		slog.Warn("the console's certificate cannot be read again, so the last one stays in use", "error", err)
	}
	return k.loaded, nil
}
