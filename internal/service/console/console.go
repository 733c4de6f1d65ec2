// Package console serves the web console and its HTTP API, to everyone whom the hub knows.
//
// The hub authenticates each caller (caller.go) and authorizes each answer (authorize.go). Each user has a share of
// requests that no other can use up (limits.go). Nothing is written anywhere, and the hub does not depend on the
// console: it is no aggregated API.
//
// Package pages has the HTML, and package httpapi the API. Local serves the pages to one user, for `swell ui`.
package console

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/infra/hubauth"
	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/httpapi"
	"github.com/swell-io/swell/internal/service/console/pages"
)

// Config says where and how a console listens.
type Config struct {
	Address string
	// Cert and Key are files. Both are empty for plain HTTP.
	Cert, Key string
	// BehindProxy allows plain HTTP off loopback.
	BehindProxy bool
	// ReplayLimit is the most events that one replay may read.
	ReplayLimit uint64
}

// Check refuses a Config under which credentials would cross a network in the clear.
func (c Config) Check() error {
	host, _, err := net.SplitHostPort(c.Address)
	switch {
	case err != nil:
		return errors.New("--console-address is needed, as HOST:PORT")
	case (c.Cert == "") != (c.Key == ""):
		return errors.New("--console-tls-cert and --console-tls-key go together")
	case c.Cert == "" && !c.BehindProxy && !hubauth.IsLoopback(host):
		return fmt.Errorf("--console-address %s is not on loopback, so callers' credentials need TLS: give "+
			"--console-tls-cert and --console-tls-key, or --console-behind-proxy if a proxy provides it", c.Address)
	}
	return nil
}

// A Console listens until it is closed. It answers questions while Serve runs, and says that it cannot otherwise.
type Console struct {
	// URL is where it listens.
	URL string

	config   Config
	hub      *hubauth.Hub
	server   *http.Server
	budget   *query.Budget
	sessions *sessions
	limits   *limits
	// routes is replaced with each log.
	routes atomic.Pointer[http.ServeMux]
}

// Listen starts a console.
func Listen(ctx context.Context, hub *hubauth.Hub, config Config) (*Console, error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	c := &Console{
		config: config, hub: hub, budget: query.NewBudget(config.ReplayLimit), sessions: newSessions(), limits: newLimits(),
	}
	c.routes.Store(starting())
	c.server = newServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.routes.Load().ServeHTTP(w, r)
	}))
	scheme, serve := "http", c.server.Serve
	if config.Cert != "" {
		certificate := &keyPair{cert: config.Cert, key: config.Key}
		if _, err := certificate.get(); err != nil {
			return nil, err
		}
		c.server.TLSConfig = c.tlsConfig(certificate)
		scheme, serve = "https", func(l net.Listener) error { return c.server.ServeTLS(l, "", "") }
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", config.Address)
	if err != nil {
		return nil, fmt.Errorf("cannot serve the console (%w): give another --console-address", err)
	}
	c.URL = scheme + "://" + listener.Addr().String()
	go func() { _ = serve(listener) }() // It ends only by Close.
	return c, nil
}

// Close ends all requests.
func (c *Console) Close() { _ = c.server.Close() }

// Serve answers from a log until ctx is done, which also ends the requests that read it.
func (c *Console) Serve(ctx context.Context, log *eventlog.Log) {
	service := query.ForEngine(log, newAuthorizer(c.hub, log)).WithBudget(c.budget)
	mux := http.NewServeMux()
	httpapi.Register(mux, service, func(name string, long bool, h http.Handler) http.Handler {
		return measure("api/"+name, long, c.guard(ctx, long, c.fromHeaders, apiError, h))
	})
	site := pages.Site{Querier: service, Viewer: viewerOf}
	site.Register(mux, func(name string, h http.Handler) http.Handler {
		return measure(name, false, c.guard(ctx, false, c.fromHeadersOrSession, pages.Error, h))
	})
	mux.Handle("POST "+pages.SignInPath, measure("sign-in", false, http.HandlerFunc(c.signIn)))
	mux.Handle("POST "+pages.SignOutPath, measure("sign-out", false, http.HandlerFunc(c.signOut)))
	c.routes.Store(mux)
	<-ctx.Done()
	c.routes.Store(starting())
}

var errStarting = &query.Error{
	Class: query.ErrUnavailable, Cause: errors.New("the console is waiting for Swell's log: try again in a moment"),
}

func apiError(w http.ResponseWriter, _ *http.Request, err error) { httpapi.WriteError(w, err) }

func starting() *http.ServeMux {
	mux := http.NewServeMux()
	pages.RegisterAssets(mux)
	mux.HandleFunc("/api/", func(w http.ResponseWriter, r *http.Request) { apiError(w, r, errStarting) })
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { pages.Error(w, r, errStarting) })
	return mux
}

// contentPolicy lets a page load only the console's own script and styles, and lets no script make HTML of text.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

// newServer adds what every answer has, and refuses forms that another site submits.
func newServer(h http.Handler) *http.Server {
	h = http.NewCrossOriginProtection().Handler(h)
	return &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Security-Policy", contentPolicy)
			w.Header().Set("X-Content-Type-Options", "nosniff")
			w.Header().Set("Referrer-Policy", "same-origin")
			w.Header().Set("Cache-Control", "no-store")
			if r.Method == http.MethodPost {
				// A server's own ReadTimeout would also end the streams.
				_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(requestTime))
			}
			h.ServeHTTP(w, r)
		}),
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 128 << 10,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
	}
}
