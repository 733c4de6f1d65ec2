package kube

import (
	"errors"
	"net/http"

	"k8s.io/client-go/rest"
)

// ErrReadOnly is what a client made with ReadOnly answers to a write.
var ErrReadOnly = errors.New("a shadow writes nothing")

// ReadOnly makes every client of a config refuse to send a write, whatever its credentials allow.
func ReadOnly(config *rest.Config) {
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return readOnly{next} })
}

type readOnly struct{ next http.RoundTripper }

func (t readOnly) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodGet {
		return t.next.RoundTrip(r)
	}
	if r.Body != nil {
		_ = r.Body.Close() // It is in memory.
	}
	return nil, ErrReadOnly
}
