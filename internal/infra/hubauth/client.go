package hubauth

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
)

// Client returns an HTTP client that shows a console the credentials of a kubeconfig: a token, a client certificate, or
// whatever its login program gives. It trusts the system's authorities, the hub's, and those in extraCA.
func Client(config *rest.Config, consoleURL string, extraCA []byte) (*http.Client, error) {
	if err := CheckURL(consoleURL); err != nil {
		return nil, err
	}
	if config.Impersonate.UserName != "" {
		return nil, errors.New("the kubeconfig impersonates a user, which a console does not do: use that user's own")
	}
	// A login program is told about the hub, as it is by kubectl.
	credentials, err := config.TransportConfig()
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	hubTLS, err := transport.TLSConfigFor(credentials)
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	roots.AppendCertsFromPEM(credentials.TLS.CAData) // TLSConfigFor has read the file, if there is one.
	if extraCA != nil && !roots.AppendCertsFromPEM(extraCA) {
		return nil, errors.New("the console's authority is no certificate in PEM")
	}
	base := http.DefaultTransport.(*http.Transport).Clone()
	base.TLSClientConfig = &tls.Config{RootCAs: roots}
	if config.Proxy != nil {
		base.Proxy = config.Proxy
	}
	proving := &prover{next: base}
	if hubTLS != nil {
		proving.certificate = hubTLS.GetClientCertificate
	}
	wrapped, err := transport.HTTPWrappersForConfig(credentials, proving)
	// The wrappers would add the credentials to a request for any other host too.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Transport: wrapped, CheckRedirect: stay}, err
}

// CheckURL refuses a console's URL over which credentials would travel in the clear.
func CheckURL(text string) error {
	switch u, err := url.Parse(text); {
	case err != nil, u.Host == "", u.Scheme != "https" && u.Scheme != "http", u.RawQuery != "", u.User != nil:
		return fmt.Errorf("%q is no console's URL: want one like https://swell.example.com", text)
	case u.Scheme == "http" && !IsLoopback(u.Hostname()):
		return fmt.Errorf("%s would get your credentials in the clear: use https", text)
	}
	return nil
}

// IsLoopback reports whether only this machine can be meant by a host's name or address.
func IsLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// A prover adds ProofHeader to each request, if there is a client certificate.
type prover struct {
	next        http.RoundTripper
	certificate func(*tls.CertificateRequestInfo) (*tls.Certificate, error) // It may be nil.
}

func (p *prover) RoundTrip(r *http.Request) (*http.Response, error) {
	if p.certificate == nil {
		return p.next.RoundTrip(r)
	}
	c, err := p.certificate(&tls.CertificateRequestInfo{})
	if err != nil {
		return nil, err
	}
	if len(c.Certificate) > 0 {
		proof, err := prove(c, time.Now())
		if err != nil {
			return nil, err
		}
		r = r.Clone(r.Context())
		r.Header.Set(ProofHeader, proof)
	}
	return p.next.RoundTrip(r)
}
