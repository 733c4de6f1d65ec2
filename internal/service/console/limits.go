package console

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/swell-io/swell/internal/infra/hubauth"
	"github.com/swell-io/swell/internal/query/httpapi"
)

// What one user may ask of one console. docs/console.md lists these for users.
const (
	requestsPerSecond, requestBurst = 20, 60
	runningRequests                 = 8
	runningStreams                  = 8
	// One address may try this many tokens that the hub rejects.
	badTokensPerSecond, badTokenBurst = 2, 20
)

// limits keeps each user, and each address that sends bad tokens, to a share of its own.
type limits struct {
	mu        sync.Mutex
	users     *lru.Cache[string, *share]
	addresses *lru.Cache[string, *rate.Limiter]
	// accepted has the hashes of the tokens that were good when they were last tried. They are tried again whatever else
	// comes from their address, which may be a proxy's.
	accepted *lru.Cache[[sha256.Size]byte, bool]
}

type share struct {
	rate *rate.Limiter
	// running counts the streams under true, and the other requests under false.
	running map[bool]int
}

func newLimits() *limits {
	const remembered = 1 << 14
	l := &limits{}
	l.users, _ = lru.New[string, *share](remembered) // Only a size below one fails.
	l.addresses, _ = lru.New[string, *rate.Limiter](remembered)
	l.accepted, _ = lru.New[[sha256.Size]byte, bool](remembered)
	return l
}

// admit counts a request until done is called.
func (l *limits) admit(user string, long bool) (done func(), err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s, known := l.users.Get(user)
	if !known {
		s = &share{rate: rate.NewLimiter(requestsPerSecond, requestBurst), running: map[bool]int{}}
		l.users.Add(user, s)
	}
	switch {
	case long && s.running[long] >= runningStreams:
		return nil, fmt.Errorf("%w: you have %d streams open; end one", httpapi.ErrTooManyRequests, runningStreams)
	case !long && s.running[long] >= runningRequests:
		return nil, fmt.Errorf("%w: %d of yours are being answered; try again", httpapi.ErrTooManyRequests, runningRequests)
	case !s.rate.Allow():
		return nil, fmt.Errorf("%w: the limit is %d a second for each user", httpapi.ErrTooManyRequests, requestsPerSecond)
	}
	s.running[long]++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		s.running[long]--
	}, nil
}

func (l *limits) ofAddress(r *http.Request) *rate.Limiter {
	host, _, _ := net.SplitHostPort(r.RemoteAddr) // A listener's addresses have a port.
	fresh := rate.NewLimiter(badTokensPerSecond, badTokenBurst)
	known, _, _ := l.addresses.PeekOrAdd(host, fresh)
	return cmp.Or(known, fresh)
}

// admitToken refuses to have the hub review a new token from an address that keeps sending bad ones.
func (l *limits) admitToken(r *http.Request, token string) error {
	if token == "" || l.accepted.Contains(sha256.Sum256([]byte(token))) || l.ofAddress(r).Tokens() >= 1 {
		return nil
	}
	return fmt.Errorf("%w: the hub has rejected many tokens from your address; wait a moment", httpapi.ErrTooManyRequests)
}

// noteToken takes in the result of a review.
func (l *limits) noteToken(r *http.Request, token string, result error) {
	switch sum := sha256.Sum256([]byte(token)); {
	case token == "":
	case result == nil:
		l.accepted.Add(sum, true)
	case errors.Is(result, hubauth.ErrRejected):
		l.accepted.Remove(sum)
		l.ofAddress(r).Allow()
	}
}
