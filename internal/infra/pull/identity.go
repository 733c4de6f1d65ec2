package pull

import (
	"cmp"
	"context"
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"net"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/tunnel"
	"github.com/swell-io/swell/internal/model/api"
)

// The fields of api.GatewaySecret. The keys' names carry the format's version.
const (
	hubKeyField       = "hub-key.v1"
	authorityKeyField = "authority-key.v1"
	authorityField    = "authority.crt"
	urlField          = "url"
	trustedField      = "trusted.crt"
)

// An Identity is what agents know a hub by. It is stored at the hub, so that it outlives all of Swell's own state.
type Identity struct {
	// Key is the hub's end of every tunnel.
	Key *tunnel.Key
	// authority signs the certificates of the gateways.
	authority tls.Certificate
}

// Publish returns the hub's identity, and makes one if it has none. It also stores what join files are to say: the
// address, and further PEM certificates to trust there.
func Publish(ctx context.Context, hub *kube.Client, url string, trusted []byte) (*Identity, error) {
	data, err := hub.EditSecret(ctx, api.GatewaySecret, func(data map[string][]byte) error {
		if len(data) == 0 {
			fresh, err := newIdentity()
			if err != nil {
				return err
			}
			maps.Copy(data, fresh)
		}
		data[urlField], data[trustedField] = []byte(url), trusted
		return nil
	})
	if err != nil {
		return nil, err
	}
	return identityOf(data)
}

func newIdentity() (map[string][]byte, error) {
	key, err1 := tunnel.NewKey()
	authorityKey, err2 := keyutil.MakeEllipticPrivateKeyPEM()
	signer, err3 := keyutil.ParsePrivateKeyPEM(authorityKey)
	if err := cmp.Or(err1, err2, err3); err != nil {
		return nil, err
	}
	// Agents keep their join file for good, so it outlasts them. It starts early for members whose clock is behind.
	now := time.Now()
	authority := &x509.Certificate{
		NotBefore: now.AddDate(0, 0, -1), NotAfter: now.AddDate(100, 0, 0),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	authority.Subject.CommonName = "Swell's gateways"
	signed, err := x509.CreateCertificate(rand.Reader, authority, authority, signer.(crypto.Signer).Public(), signer)
	return map[string][]byte{
		hubKeyField: []byte(key.Seed), authorityKeyField: authorityKey,
		authorityField: pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: signed}),
	}, err
}

func identityOf(data map[string][]byte) (*Identity, error) {
	key, keyErr := tunnel.ParseKey(string(data[hubKeyField]))
	authority, err := tls.X509KeyPair(data[authorityField], data[authorityKeyField])
	if keyErr != nil || err != nil {
		return nil, fmt.Errorf("%s has no valid %s, %s and %s: it is damaged, or a newer Swell wrote it",
			api.Title(api.GatewaySecret), hubKeyField, authorityKeyField, authorityField)
	}
	return &Identity{key, authority}, nil
}

// ErrNoGateway says that no courier has offered agents an address.
var ErrNoGateway = errors.New(
	"the hub has no address for agents: give `swell up --deliver` or the couriers --agent-address")

// ReadEndpoint returns what Publish stored.
func ReadEndpoint(ctx context.Context, hub *kube.Client) (Endpoint, error) {
	data, err := hub.ReadSecret(ctx, api.GatewaySecret)
	if err != nil || len(data) == 0 {
		return Endpoint{}, cmp.Or(err, ErrNoGateway)
	}
	id, err := identityOf(data)
	if err != nil {
		return Endpoint{}, err
	}
	trusted := string(data[authorityField]) + string(data[trustedField])
	return Endpoint{URL: string(data[urlField]), Authority: trusted, HubKey: id.Key.Public}, nil
}

// Certificate issues a gateway's, with a key that is stored nowhere.
func (id *Identity) Certificate(host string) (tls.Certificate, error) {
	text, err1 := keyutil.MakeEllipticPrivateKeyPEM()
	key, err2 := keyutil.ParsePrivateKeyPEM(text)
	if err := cmp.Or(err1, err2); err != nil {
		return tls.Certificate{}, err
	}
	authority := id.authority.Leaf
	leaf := &x509.Certificate{
		NotBefore: authority.NotBefore, NotAfter: authority.NotAfter, DNSNames: []string{host},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ip := net.ParseIP(host); ip != nil {
		leaf.DNSNames, leaf.IPAddresses = nil, []net.IP{ip}
	}
	signed, err := x509.CreateCertificate(
		rand.Reader, leaf, authority, key.(crypto.Signer).Public(), id.authority.PrivateKey)
	return tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key}, err
}
