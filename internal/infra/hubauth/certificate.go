package hubauth

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// ProofHeader carries the proof that a caller has a client certificate's key. TLS itself proves that only to whoever
// ends the connection, which may be a proxy, and not at all on loopback without TLS.
//
// The proof is a JWT that is signed with that key, and has the certificate's chain in its x5c header.
// It is good for one minute, and only at a console.
const ProofHeader = "Swell-Client-Certificate"

const (
	proofAudience = "swell-console"
	proofLifetime = time.Minute
	clockSkew     = 2 * time.Minute
)

// ClientAuthorities returns those whose certificates the hub takes for users. The pool may be empty.
func (h *Hub) ClientAuthorities(ctx context.Context) (*x509.CertPool, error) {
	return h.authorities.get(ctx, "", func(ctx context.Context) (*x509.CertPool, error) {
		const path = "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication"
		result := h.rest.Get().AbsPath(path).Do(ctx)
		if err := result.Error(); err != nil && !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("the console cannot read the hub's client authority: %w", err)
		}
		body, _ := result.Raw() // Without the ConfigMap, the hub takes no certificates.
		pool := x509.NewCertPool()
		pool.AppendCertsFromPEM([]byte(gjson.GetBytes(body, "data.client-ca-file").Str))
		return pool, nil
	})
}

// Certificate returns the user that the hub would take a chain's holder for. The caller has seen that the holder has
// the key.
func (h *Hub) Certificate(ctx context.Context, chain []*x509.Certificate) (User, error) {
	roots, err := h.ClientAuthorities(ctx)
	if err != nil {
		return User{}, err
	}
	options := x509.VerifyOptions{
		Roots: roots, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	for _, c := range chain[1:] {
		options.Intermediates.AddCert(c)
	}
	subject := chain[0].Subject
	if _, err := chain[0].Verify(options); err != nil {
		return User{}, fmt.Errorf("%w: %w", ErrRejected, err)
	} else if subject.CommonName == "" {
		return User{}, fmt.Errorf("%w: the certificate names no user", ErrRejected)
	}
	groups := append(slices.Clone(subject.Organization), "system:authenticated")
	return User{Username: subject.CommonName, Groups: groups}, nil
}

// prove makes the value of ProofHeader.
func prove(c *tls.Certificate, now time.Time) (string, error) {
	var method jwt.SigningMethod
	switch key := c.PrivateKey.(type) {
	case *rsa.PrivateKey:
		method = jwt.SigningMethodPS256
	case *ecdsa.PrivateKey:
		method = map[int]jwt.SigningMethod{
			256: jwt.SigningMethodES256, 384: jwt.SigningMethodES384, 521: jwt.SigningMethodES512,
		}[key.Params().BitSize]
	case ed25519.PrivateKey:
		method = jwt.SigningMethodEdDSA
	}
	if method == nil {
		return "", errors.New("the client certificate's key is none of RSA, ECDSA and Ed25519")
	}
	token := jwt.NewWithClaims(method, jwt.RegisteredClaims{
		Audience: jwt.ClaimStrings{proofAudience}, ExpiresAt: jwt.NewNumericDate(now.Add(proofLifetime)),
	})
	token.Header["x5c"] = c.Certificate // JSON gives each in base64, as RFC 7515 asks.
	return token.SignedString(c.PrivateKey)
}

// ProvenChain returns the chain of a proof that its first certificate's key has signed. Whether the hub trusts that is
// for Certificate to say.
func ProvenChain(proof string) (chain []*x509.Certificate, err error) {
	const longestChain = 8
	var claims jwt.RegisteredClaims
	_, err = jwt.ParseWithClaims(proof, &claims, func(token *jwt.Token) (any, error) {
		var certificates [][]byte
		header, _ := json.Marshal(token.Header["x5c"]) // It was read from JSON.
		if json.Unmarshal(header, &certificates) != nil || len(certificates) == 0 || len(certificates) > longestChain {
			return nil, errors.New("it has no certificate chain")
		}
		if chain, err = x509.ParseCertificates(bytes.Join(certificates, nil)); err != nil || len(chain) == 0 {
			return nil, errors.New("its certificates cannot be read")
		}
		return chain[0].PublicKey, nil
	}, jwt.WithValidMethods([]string{"PS256", "ES256", "ES384", "ES512", "EdDSA"}),
		jwt.WithAudience(proofAudience), jwt.WithExpirationRequired(), jwt.WithLeeway(clockSkew))
	if err == nil && time.Until(claims.ExpiresAt.Time) > proofLifetime+clockSkew {
		err = errors.New("it is dated in the future")
	}
	if err != nil {
		return nil, fmt.Errorf("%w: the proof of the client certificate is bad (%w); check your clock", ErrRejected, err)
	}
	return chain, nil
}
