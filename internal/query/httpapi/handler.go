package httpapi

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/query"
)

// A Guard wraps a route's handler. It is told the route's name, and whether its answer may take without end.
type Guard func(name string, long bool, h http.Handler) http.Handler

// Register adds the routes to mux. Only the description is served without guard.
func Register(mux *http.ServeMux, service *query.Service, guard Guard) {
	for _, e := range endpoints {
		_, name, _ := strings.Cut(e.pattern(), Prefix)
		mux.Handle(e.pattern(), guard(name, e.isLong(), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			e.serve(&exchange{w: w, r: r, service: service})
		})))
	}
	mux.HandleFunc("GET "+Prefix+"openapi.json", serveDescription)
	mux.HandleFunc("/api/", func(w http.ResponseWriter, r *http.Request) {
		WriteError(w, fmt.Errorf("%w: %s %s; the API only reads, and %sopenapi.json lists its routes",
			ErrNoRoute, r.Method, r.URL.Path, Prefix))
	})
}

func (single[Q, A]) isLong() bool { return false }
func (stream[Q, A]) isLong() bool { return true }
func (download) isLong() bool     { return true }

// An exchange is one request and its answer.
type exchange struct {
	w       http.ResponseWriter
	r       *http.Request
	service *query.Service

	mu    sync.Mutex
	notes []string
	// streaming says that the status has been sent.
	streaming bool
}

// read returns the question, and the service that is to answer it.
func (r route[Q]) read(x *exchange) (q Q, _ query.Querier, err error) {
	var namespace string
	err = r.bind(&q, &namespace).decode(x.r.URL.RawQuery)
	note := func(sentence string) {
		x.mu.Lock()
		defer x.mu.Unlock()
		x.notes = append(x.notes, sentence)
	}
	return q, x.service.WithNamespace(namespace).WithObserver(query.Observer{Note: note}), err
}

func (r single[Q, A]) serve(x *exchange) {
	q, service, err := r.read(x)
	if err == nil && r.body != nil {
		err = r.body(x.w, x.r, &q)
	}
	d := document[*A]{Format: Format, Kind: r.kind}
	if err == nil {
		d.Value, err = r.ask(x.r.Context(), service, q)
	}
	if err != nil {
		x.fail(err)
		return
	}
	d.Meta.Notes = x.notes
	if r.aside != nil {
		r.aside(d.Value).into(&d.Meta)
	}
	x.w.Header().Set("Content-Type", jsonType)
	_ = write(x.w, d) // The caller has gone.
}

// fail prefers the reason for which the request was ended to the error which that has caused.
func (x *exchange) fail(err error) {
	err = cmp.Or(context.Cause(x.r.Context()), err)
	if x.streaming {
		_ = send(x, failureOf(err)) // The caller has gone.
	} else {
		WriteError(x.w, err)
	}
}

const (
	// heartbeat is how often a stream gets an empty line, so that a proxy does not take it for idle.
	heartbeat = 15 * time.Second
	// startAfter is how long a stream's status waits for an early error, such as a refusal.
	startAfter = 250 * time.Millisecond
	// stalled is how long a caller may leave a stream unread.
	stalled = time.Minute
)

func (r stream[Q, A]) serve(x *exchange) {
	q, service, err := r.read(x)
	var items run[A]
	if err == nil {
		items, err = r.open(x.r.Context(), service, q)
	}
	if err != nil {
		x.fail(err)
		return
	}
	stop := x.keepAlive()
	counts, err := items(func(item A) error { return send(x, document[A]{Format: Format, Kind: r.kind, Value: item}) })
	stop()
	if err := cmp.Or(context.Cause(x.r.Context()), err); err != nil {
		x.fail(err)
		return
	}
	_ = send(x, document[struct{}]{Format: Format, Kind: kindEnd, Meta: Meta{Counts: counts}}) // The caller has gone.
}

// keepAlive sends empty lines until stop returns.
func (x *exchange) keepAlive() (stop func()) {
	ctx, cancel := context.WithCancel(x.r.Context())
	var beating sync.WaitGroup
	beating.Go(func() {
		for backoff.Sleep(ctx, startAfter); ctx.Err() == nil; backoff.Sleep(ctx, heartbeat) {
			_ = x.flush(func(w io.Writer) error { // The next item finds that the caller has gone.
				_, err := io.WriteString(w, "\n")
				return err
			})
		}
	})
	return func() {
		cancel()
		beating.Wait()
	}
}

func send[T any](x *exchange, d document[T]) error {
	return x.flush(func(w io.Writer) error { return write(w, d) })
}

// flush sends the notes so far, and then one line.
func (x *exchange) flush(line func(io.Writer) error) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.streaming {
		x.w.Header().Set("Content-Type", streamType)
		x.w.Header().Set("X-Accel-Buffering", "no") // Or nginx would hold the lines back.
		x.streaming = true
	}
	to := patient{x.w}
	if x.notes != nil {
		if err := write(to, document[struct{}]{Format: Format, Kind: kindNote, Meta: Meta{Notes: x.notes}}); err != nil {
			return err
		}
		x.notes = nil
	}
	return cmp.Or(line(to), http.NewResponseController(x.w).Flush())
}

// A patient writer gives up on a caller who does not read, who would otherwise keep the turn to replay for ever.
type patient struct{ w http.ResponseWriter }

func (p patient) Write(data []byte) (int, error) {
	_ = http.NewResponseController(p.w).SetWriteDeadline(time.Now().Add(stalled)) // Only a test's writer has none.
	return p.w.Write(data)
}

func (r download) serve(x *exchange) {
	q, service, err := r.read(x)
	file := &counting{to: patient{x.w}}
	if err == nil {
		x.w.Header().Set("Content-Type", zipType)
		_, err = service.Export(x.r.Context(), q, file)
	}
	switch {
	case err != nil && file.written == 0:
		x.fail(err)
	case err != nil:
		panic(http.ErrAbortHandler) // Only a broken connection tells the caller that the file is not whole.
	}
}

type counting struct {
	to      io.Writer
	written int
}

func (c *counting) Write(data []byte) (int, error) {
	c.written += len(data)
	return c.to.Write(data)
}
