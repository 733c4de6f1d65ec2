package rig

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"
)

// A Filter stands between Swell and the hub. It answers a request itself or passes it on.
type Filter func(w http.ResponseWriter, r *http.Request, hub http.Handler)

// A Front is a proxy of a hub or a member, through which a test sees, delays or fails Swell's requests.
type Front struct {
	// Kubeconfig names a file that leads through the front, with an administrator's rights.
	Kubeconfig string

	server *httptest.Server
	filter atomic.Pointer[Filter]

	mu sync.Mutex
	// writes has the method and the path of each write.
	writes []string
}

// Front starts a proxy that passes everything on.
func (h *Hub) Front() *Front {
	h.tb.Helper()
	f := h.front(h.Config)
	f.server.Start()
	Must(h.tb, os.WriteFile(f.Kubeconfig, []byte(Kubeconfig(f.server.URL)), 0o600))
	return f
}

// front returns a proxy that is yet to be started, and calls the hub with config's credentials.
func (h *Hub) front(config *rest.Config) *Front {
	h.tb.Helper()
	target, err := url.Parse(h.Config.Host)
	Must(h.tb, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.FlushInterval, proxy.ErrorLog = -1, log.New(io.Discard, "", 0)
	// If the server is down, Swell must see a broken connection and not the proxy's 502.
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	proxy.Transport, err = rest.TransportFor(config)
	Must(h.tb, err)

	f := &Front{Kubeconfig: filepath.Join(h.tb.TempDir(), "kubeconfig")}
	f.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if IsWrite(r) {
			f.mu.Lock()
			f.writes = append(f.writes, r.Method+" "+r.URL.Path)
			f.mu.Unlock()
		}
		if filter := f.filter.Load(); filter != nil && *filter != nil {
			(*filter)(w, r, proxy)
		} else {
			proxy.ServeHTTP(w, r)
		}
	}))
	h.tb.Cleanup(func() {
		_ = f.server.Config.Close() // This cuts open watches, for which Close below would wait for ever.
		f.server.Close()
	})
	return f
}

// Kubeconfig returns the text of a kubeconfig for a server that asks for no credentials.
func Kubeconfig(server string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: hub,
  contexts: [{name: hub, context: {cluster: hub}}],
  clusters: [{name: hub, cluster: {server: %q}}]}`, server)
}

// Use filters the requests from now on; nil passes all on.
func (f *Front) Use(filter Filter) { f.filter.Store(&filter) }

// Drop cuts every open request, so that watches have to be made again.
func (f *Front) Drop() { f.server.CloseClientConnections() }

// Hang cuts every open request, and answers no new one until mend is called.
func (f *Front) Hang() (mend func()) {
	mended := make(chan struct{})
	f.Use(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		select {
		case <-mended:
		case <-r.Context().Done():
		}
		panic(http.ErrAbortHandler)
	})
	f.Drop()
	return sync.OnceFunc(func() {
		f.Use(nil)
		close(mended)
	})
}

// Writes returns how many requests IsWrite has been true of.
func (f *Front) Writes() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.writes)
}

// WritesAfter names the writes that followed the first n, one to a line.
func (f *Front) WritesAfter(n int) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return strings.Join(f.writes[n:], "\n")
}

// IsWrite reports whether a request asks for a change. Kubernetes Events do not count, nor does anything in
// kube-system, where Swell keeps its own objects.
func IsWrite(r *http.Request) bool {
	return r.Method != http.MethodGet && !strings.HasSuffix(r.URL.Path, "/events") &&
		!strings.Contains(r.URL.Path, "/namespaces/kube-system/")
}

// Detach returns a copy of a request that can be passed on after the original is answered.
func Detach(r *http.Request) *http.Request {
	body, _ := io.ReadAll(r.Body) // One that was cut short is refused by the hub.
	copied := r.Clone(context.Background())
	copied.Body = io.NopCloser(bytes.NewReader(body))
	return copied
}

// Refuse answers with a failure's Status object, as an API server does.
func Refuse(w http.ResponseWriter, code int, reason, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	fmt.Fprintf(w, `{"apiVersion":"v1","kind":"Status","status":"Failure","code":%d,"reason":%q,"message":%q}`,
		code, reason, message)
}
