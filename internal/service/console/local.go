package console

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"github.com/swell-io/swell/internal/infra/hubauth"
	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/service/console/pages"
)

// A Local serves the pages on loopback to whoever has its URL, with the rights of its Querier.
// The URL holds a random key, since other users of the machine, and other sites' pages, can reach loopback too.
type Local struct {
	URL    string
	server *http.Server
}

// ListenLocally starts one. Source says whose rights or which file the pages show.
func ListenLocally(ctx context.Context, address string, querier query.Querier, source string) (*Local, error) {
	if host, _, err := net.SplitHostPort(address); err != nil || !hubauth.IsLoopback(host) {
		return nil, fmt.Errorf("--address is %q, and takes one on loopback, such as 127.0.0.1:8080: "+
			"these pages have your rights; `swell up --console-address` serves others", address)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot serve the console (%w): give another --address", err)
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	// A browser sends a host's cookies to all of its ports.
	gate := keyGate{key: rand.Text(), cookie: "swell-ui-" + port}
	mux := http.NewServeMux()
	site := pages.Site{Querier: querier, Viewer: func(*http.Request) pages.Viewer { return pages.Viewer{Name: source} }}
	site.Register(mux, func(_ string, h http.Handler) http.Handler { return gate.guard(h) })
	l := &Local{URL: "http://" + listener.Addr().String() + "/?key=" + gate.key, server: newServer(mux)}
	go func() { _ = l.server.Serve(listener) }() // It ends only by Close.
	return l, nil
}

// Close ends all requests.
func (l *Local) Close() { _ = l.server.Close() }

type keyGate struct{ key, cookie string }

func (g keyGate) opens(key string) bool {
	return subtle.ConstantTimeCompare([]byte(key), []byte(g.key)) == 1
}

// guard moves the key from the URL into a cookie, so that an address which is passed on does not have it.
func (g keyGate) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		parameters := r.URL.Query()
		switch cookie, err := r.Cookie(g.cookie); {
		case g.opens(parameters.Get("key")):
			http.SetCookie(w, &http.Cookie{
				Name: g.cookie, Value: g.key, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode,
			})
			parameters.Del("key")
			http.Redirect(w, r, (&url.URL{Path: r.URL.Path, RawQuery: parameters.Encode()}).String(), http.StatusSeeOther)
		case err == nil && g.opens(cookie.Value):
			next.ServeHTTP(w, r.WithContext(pages.WithoutSignIn(r.Context())))
		default:
			pages.Error(w, r, pages.ErrNoKey)
		}
	})
}
