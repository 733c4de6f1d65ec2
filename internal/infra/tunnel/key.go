package tunnel

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"

	"github.com/nats-io/nkeys"
)

// A Key is an Ed25519 key, written as a user's nkey. An agent's opens both NATS and the tunnel.
type Key struct {
	// Seed is the private key, and Public the public one.
	Seed, Public string

	private ed25519.PrivateKey
	// certificate only carries the public key, so it has neither a name nor a time.
	certificate []byte
}

// NewKey makes a key.
func NewKey() (*Key, error) {
	pair, err := nkeys.CreateUser()
	if err != nil {
		return nil, err
	}
	seed, err := pair.Seed()
	if err != nil {
		return nil, err
	}
	return ParseKey(string(seed))
}

// ParseKey reads a Seed. Its error does not quote it.
func ParseKey(seed string) (*Key, error) {
	prefix, raw, err := nkeys.DecodeSeed([]byte(seed))
	if err != nil || prefix != nkeys.PrefixByteUser || len(raw) != ed25519.SeedSize {
		return nil, errors.New("it is cut short or mistyped")
	}
	k := &Key{Seed: seed, private: ed25519.NewKeyFromSeed(raw)}
	k.Public = encodePublic(k.private.Public().(ed25519.PublicKey))
	blank := &x509.Certificate{}
	k.certificate, err = x509.CreateCertificate(rand.Reader, blank, blank, k.private.Public(), k.private)
	return k, err
}

func encodePublic(key ed25519.PublicKey) string {
	text, _ := nkeys.Encode(nkeys.PrefixByteUser, key) // Only an unknown prefix fails.
	return string(text)
}

// IsPublic reports whether text is a Key's Public.
func IsPublic(text string) bool { return decodePublic(text) != nil }

func decodePublic(text string) ed25519.PublicKey {
	raw, err := nkeys.Decode(nkeys.PrefixByteUser, []byte(text))
	if err != nil || len(raw) != ed25519.PublicKeySize || encodePublic(raw) != text {
		return nil
	}
	return raw
}

// Sign returns a signature that Verify accepts.
func (k *Key) Sign(message []byte) []byte { return ed25519.Sign(k.private, message) }

// Verify reports whether the owner of a public key has signed a message.
func Verify(public string, message, signature []byte) bool {
	key := decodePublic(public)
	return key != nil && ed25519.Verify(key, message, signature)
}

// ErrWrongKey says that the other side has not the key that it should.
var ErrWrongKey = errors.New("the other side has another key")

// SealAsAgent returns the stream between an agent's key and the hub's. It blocks until the handshake or the tunnel
// ends.
func (c *Conn) SealAsAgent(own *Key, hub string) (io.ReadWriter, error) {
	return handshake(tls.Client(stream{c}, own.config(hub)))
}

// SealAsHub is the other side of SealAsAgent.
func (c *Conn) SealAsHub(own *Key, agent string) (io.ReadWriter, error) {
	return handshake(tls.Server(stream{c}, own.config(agent)))
}

// handshake needs no context, since the end of the tunnel fails its reads and writes, and with the cause.
func handshake(sealed *tls.Conn) (io.ReadWriter, error) {
	return sealed, sealed.HandshakeContext(context.Background())
}

func (k *Key) config(peer string) *tls.Config {
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{{Certificate: [][]byte{k.certificate}, PrivateKey: k.private}},
		// No authority is asked. The handshake proves that each side has its certificate's key, which is checked here.
		InsecureSkipVerify: true, ClientAuth: tls.RequireAnyClientCert,
		VerifyConnection: func(s tls.ConnectionState) error {
			if key, ok := s.PeerCertificates[0].PublicKey.(ed25519.PublicKey); !ok || encodePublic(key) != peer {
				return ErrWrongKey
			}
			return nil
		},
		SessionTicketsDisabled: true, DynamicRecordSizingDisabled: true,
	}
}
