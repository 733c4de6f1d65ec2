package rig

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

// IsWholeList reports whether a request lists one of the resources, as only a baseline or a resync does.
func IsWholeList(r *http.Request, resources ...string) bool {
	return r.Method == http.MethodGet && r.URL.Query().Get("limit") == "500" && !r.URL.Query().Has("fieldSelector") &&
		slices.Contains(resources, path.Base(r.URL.Path))
}

// DelayLists has the server answer whole lists of the resources at once, and keeps those answers from their clients
// until release is called. It returns once one answer waits.
func (f *Front) DelayLists(tb testing.TB, resources ...string) (release func()) {
	tb.Helper()
	var waiting atomic.Bool
	released := make(chan struct{})
	release = sync.OnceFunc(func() { close(released) })
	tb.Cleanup(release)
	f.Use(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if !IsWholeList(r, resources...) {
			server.ServeHTTP(w, r)
			return
		}
		answer := httptest.NewRecorder()
		server.ServeHTTP(answer, r)
		waiting.Store(true)
		<-released
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w) // The client may have gone.
	})
	Eventually(tb, func() error { return Want("a list waits", waiting.Load(), true) })
	return release
}
