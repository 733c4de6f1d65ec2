package console

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/swell-io/swell/internal/infra/hubauth"
	"github.com/swell-io/swell/internal/query"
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
	addresses *lru.Cache[string, *address]
	// accepted has the hashes of the tokens that were good when they were last tried. They are tried again whatever else
	// comes from their address, which may be a proxy's.
	accepted *lru.Cache[[sha256.Size]byte, bool]
}

type share struct {
	rate *rate.Limiter
	// running counts the streams under true, and the other requests under false.
	running map[bool]int
	replays query.Queue
}

type address struct {
	rejections *rate.Limiter
	// reviewing counts its new tokens that the hub is being asked about. Each may yet be rejected.
	reviewing int
}

func newLimits() *limits {
	const remembered = 1 << 14
	l := &limits{}
	l.users, _ = lru.New[string, *share](remembered) // Only a size below one fails.
	l.addresses, _ = lru.New[string, *address](remembered)
	l.accepted, _ = lru.New[[sha256.Size]byte, bool](remembered)
	return l
}

// admit counts a request until release is called.
func (l *limits) admit(user string, long bool) (*share, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s, known := l.users.Get(user)
	if !known {
		s = &share{
			rate: rate.NewLimiter(requestsPerSecond, requestBurst), running: map[bool]int{}, replays: query.NewQueue(),
		}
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
	return s, nil
}

func (l *limits) release(s *share, long bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s.running[long]--
}

// admitToken refuses to have the hub review a new token from an address that keeps sending bad ones.
// Otherwise the review's result is to be given to reviewed.
func (l *limits) admitToken(r *http.Request, token string) (reviewed func(result error), _ error) {
	if token == "" {
		return func(error) {}, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	host, _, _ := net.SplitHostPort(r.RemoteAddr) // A listener's addresses have a port.
	from, known := l.addresses.Get(host)
	if !known {
		from = &address{rejections: rate.NewLimiter(badTokensPerSecond, badTokenBurst)}
		l.addresses.Add(host, from)
	}
	sum, risk := sha256.Sum256([]byte(token)), 0
	if !l.accepted.Contains(sum) {
		risk = 1
		if from.rejections.Tokens() < float64(from.reviewing+risk) {
			return nil, fmt.Errorf("%w: the hub has rejected many tokens from your address; wait a moment",
				httpapi.ErrTooManyRequests)
		}
	}
	from.reviewing += risk
	return func(result error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		from.reviewing -= risk
		if result == nil {
			l.accepted.Add(sum, true)
		} else if errors.Is(result, hubauth.ErrRejected) {
			l.accepted.Remove(sum)
			from.rejections.Allow()
		}
	}, nil
}
