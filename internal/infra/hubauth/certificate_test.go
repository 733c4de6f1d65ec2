package hubauth

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"errors"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"
)

func selfSigned(t *testing.T, key crypto.Signer) *tls.Certificate {
	t.Helper()
	c, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "alice"}, key)
	if err != nil {
		t.Fatal(err)
	}
	return &tls.Certificate{Certificate: [][]byte{c.Raw}, PrivateKey: key}
}

func TestAProofTakesTheKeyAndIsShortLived(t *testing.T) {
	rsaKey, _ := rsa.GenerateKey(rand.Reader, 2048)
	ecKey, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	otherKey, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	_, edKey, _ := ed25519.GenerateKey(rand.Reader)
	for name, c := range map[string]struct {
		certificate *tls.Certificate
		made        time.Duration
		good        bool
	}{
		"RSA":              {selfSigned(t, rsaKey), 0, true},
		"ECDSA":            {selfSigned(t, ecKey), 0, true},
		"Ed25519":          {selfSigned(t, edKey), 0, true},
		"a slow clock":     {selfSigned(t, ecKey), -time.Minute, true},
		"an old one":       {selfSigned(t, ecKey), -4 * time.Minute, false},
		"one made to last": {selfSigned(t, ecKey), time.Hour, false},
		"another's key":    {&tls.Certificate{Certificate: selfSigned(t, ecKey).Certificate, PrivateKey: otherKey}, 0, false},
		"no certificate":   {&tls.Certificate{PrivateKey: ecKey}, 0, false},
	} {
		proof, err := prove(c.certificate, time.Now().Add(c.made))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		chain, err := ProvenChain(proof)
		if c.good && (err != nil || chain[0].Subject.CommonName != "alice") || !c.good && !errors.Is(err, ErrRejected) {
			t.Errorf("%s: got %d certificates and %v", name, len(chain), err)
		}
	}
}

func TestCredentialsGoOnlyOverTLSOrLoopback(t *testing.T) {
	for address, good := range map[string]bool{
		"https://swell.example.com": true, "http://127.0.0.1:80": true, "http://[::1]:80": true, "http://localhost": true,
		"http://swell.example.com": false, "http://localhost.example.com": false, "swell.example.com": false, "": false,
	} {
		if err := CheckURL(address); good != (err == nil) {
			t.Errorf("%q: got %v", address, err)
		}
	}
}
