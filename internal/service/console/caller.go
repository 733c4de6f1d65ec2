package console

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/hubauth"
	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/httpapi"
	"github.com/swell-io/swell/internal/service/console/pages"
)

// credentials are a token or a certificate chain whose key the caller has proved to have.
type credentials struct {
	token string
	chain []*x509.Certificate
	// session says that the token is a browser session's.
	session bool
}

// A caller is the user behind one request.
type caller struct {
	credentials
	user hubauth.User

	mu sync.Mutex
	// granted has the rights that the request has relied on.
	granted map[authorizationv1.ResourceAttributes]bool
	asked   int
}

type callerKey struct{}

// callerOf returns nil for a context that no guard has made.
func callerOf(ctx context.Context) *caller {
	c, _ := ctx.Value(callerKey{}).(*caller)
	return c
}

func viewerOf(r *http.Request) pages.Viewer {
	c := callerOf(r.Context())
	return pages.Viewer{Name: c.user.Username, CanSignOut: c.session}
}

func unauthenticated(err error) error {
	return &query.Error{Class: httpapi.ErrUnauthenticated, Cause: err}
}

var errNoCredentials = unauthenticated(errors.New("the request has no credentials: " +
	"send a bearer token or a client certificate that the hub accepts"))

// fromHeaders prefers a certificate, as the hub does.
func (*Console) fromHeaders(r *http.Request) (credentials, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	switch proof := r.Header.Get(hubauth.ProofHeader); {
	case r.Header.Get("Impersonate-User") != "":
		return credentials{}, fmt.Errorf("%w: the console does not impersonate", query.ErrForbidden)
	case proof != "":
		chain, err := hubauth.ProvenChain(proof)
		if err != nil {
			return credentials{}, unauthenticated(err)
		}
		return credentials{chain: chain}, nil
	case r.TLS != nil && len(r.TLS.PeerCertificates) > 0:
		return credentials{chain: r.TLS.PeerCertificates}, nil
	case strings.EqualFold(scheme, "Bearer") && strings.TrimSpace(token) != "":
		return credentials{token: strings.TrimSpace(token)}, nil
	}
	return credentials{}, errNoCredentials
}

func (c *Console) fromHeadersOrSession(r *http.Request) (credentials, error) {
	found, err := c.fromHeaders(r)
	if !errors.Is(err, errNoCredentials) {
		return found, err
	}
	if token, ok := c.sessions.token(r); ok {
		return credentials{token: token, session: true}, nil
	}
	return found, pages.ErrSignIn
}

// authenticate asks the hub who has these credentials.
func (c *Console) authenticate(ctx context.Context, given credentials) (user hubauth.User, err error) {
	if given.chain != nil {
		user, err = c.hub.Certificate(ctx, given.chain)
	} else {
		user, err = c.hub.Token(ctx, given.token)
	}
	switch {
	case errors.Is(err, hubauth.ErrRejected):
		return user, unauthenticated(err)
	case err != nil:
		return user, &query.Error{Class: query.ErrUnavailable, Cause: err}
	}
	return user, nil
}

// identify is authenticate for a new request, whose address may try only so many bad tokens.
func (c *Console) identify(r *http.Request, given credentials) (*caller, error) {
	reviewed, err := c.limits.admitToken(r, given.token)
	if err != nil {
		return nil, err
	}
	user, err := c.authenticate(r.Context(), given)
	reviewed(err)
	return &caller{credentials: given, user: user, granted: map[authorizationv1.ResourceAttributes]bool{}}, err
}

// requestTime is the longest that an answer may take, unless it is a stream. It allows for a replay.
const requestTime = 2 * time.Minute

// guard runs next only for a user whom the hub knows and who is within their limits. The request ends with serving.
func (c *Console) guard(
	serving context.Context, long bool, find func(*http.Request) (credentials, error),
	refuse func(http.ResponseWriter, *http.Request, error), next http.Handler,
) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var who *caller
		var own *share
		given, err := find(r)
		if err == nil {
			who, err = c.identify(r, given)
		}
		if err == nil {
			own, err = c.limits.admit(who.user.Username, long)
		}
		if err != nil {
			refuse(w, r, err)
			return
		}
		defer c.limits.release(own, long)
		ctx, end := context.WithCancelCause(query.WithQueue(context.WithValue(r.Context(), callerKey{}, who), own.replays))
		defer end(nil)
		defer context.AfterFunc(serving, func() { end(errStarting) })()
		if long {
			go func() { end(c.recheck(ctx, who)) }()
		} else {
			// Or a caller who does not read would keep the answer in memory for ever.
			_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(requestTime + time.Minute))
			tooSlow := fmt.Errorf("%w: it was stopped after %v", query.ErrTooCostly, requestTime)
			defer time.AfterFunc(requestTime, func() { end(tooSlow) }).Stop()
		}
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

// recheck returns once a stream's caller has lost their credentials, or any right that the stream has relied on.
func (c *Console) recheck(ctx context.Context, who *caller) error {
	for backoff.Sleep(ctx, hubauth.Freshness/2) {
		user, err := c.authenticate(ctx, who.credentials)
		if err != nil {
			return err
		}
		who.mu.Lock()
		granted := slices.Collect(maps.Keys(who.granted))
		who.asked = 0
		who.mu.Unlock()
		for _, right := range granted {
			switch allowed, err := c.hub.Allows(ctx, user, right); {
			case err != nil:
				return &query.Error{Class: query.ErrUnavailable, Cause: err}
			case !allowed:
				return fmt.Errorf("%w: you may no longer %s %s", query.ErrForbidden, right.Verb, right.Resource)
			}
		}
	}
	return nil
}
