package faults

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/integration/rig"
)

// A fault must bear being begun and mended while others last, itself included.
type fault struct {
	name  string
	begin func(*world) (mend func())
	lasts time.Duration
	// losesEvents says that events which were decided on may be gone, or that the log may be made anew at any moment.
	losesEvents bool
}

// pastLease outlasts a lease, and the matcher's wait for an outcome.
const pastLease = 7 * time.Second

var faults = []fault{
	{name: "kill -9 of a bridge", begin: kill(bridge)},
	{name: "kill -9 of a matcher", begin: kill(matcher)},
	{name: "kill -9 of a binder", begin: kill(binder)},
	{name: "a bridge is frozen past its lease", begin: freeze(bridge), lasts: pastLease},
	{name: "a matcher is frozen past its lease", begin: freeze(matcher), lasts: pastLease},
	{name: "a binder is frozen with decisions in hand", begin: freeze(binder), lasts: pastLease},
	{name: "a Pebble folder is lost", begin: harmFolder(func(_ *world, file string) error { return os.Remove(file) })},
	{name: "a Pebble folder is corrupt", begin: harmFolder(corrupt)},
	{name: "the API server restarts", begin: func(w *world) func() { rig.Must(w.t, w.hub.Restart()); return func() {} }},
	{name: "watch history has expired", begin: expireHistory, lasts: time.Second},
	{name: "429s, 500s and timeouts", begin: failRequests, lasts: 3 * time.Second},
	{name: "RBAC refuses a kind", begin: refuseKind, lasts: 2 * time.Second},
	{name: "an aggregated API is broken", begin: breakAggregatedAPI, lasts: 2 * time.Second},
	{name: "decisions are duplicated and reordered", begin: repeatDecisions},
	{name: "a matcher's disk is full", begin: fillMatcherDisk, lasts: time.Second},
	{name: "a service is cut off from NATS", begin: isolateService, lasts: pastLease},
	{name: "a NATS node is lost", begin: loseNodes(1, false), lasts: 3 * time.Second, losesEvents: true},
	{name: "NATS loses its quorum", begin: loseNodes(2, false), lasts: 3 * time.Second, losesEvents: true},
	{name: "a NATS node is cut off from the others", begin: isolateNode, lasts: 5 * time.Second, losesEvents: true},
	{name: "a NATS node's disk is full", begin: fillNodeDisk, lasts: 2 * time.Second, losesEvents: true},
	{name: "NATS loses all its data", begin: loseNodes(3, true), losesEvents: true},
}

// revive starts a replica unless another fault's mending has.
func (r *replica) revive() {
	if !r.Alive() {
		r.Process = r.Again()
	}
}

func kill(service role) func(*world) func() {
	return func(w *world) func() {
		r := pick(w.Rand, w.replicas[service]...)
		r.Kill()
		return r.revive
	}
}

func freeze(service role) func(*world) func() {
	return func(w *world) func() {
		p := pick(w.Rand, w.replicas[service]...).Process
		p.Signal(syscall.SIGSTOP)
		return func() { p.Signal(syscall.SIGCONT) }
	}
}

func harmFolder(harm func(w *world, file string) error) func(*world) func() {
	return func(w *world) func() {
		r := pick(w.Rand, w.replicas[matcher]...)
		r.Kill()
		partitions, err := filepath.Glob(filepath.Join(r.dir, "index", "*", "*"))
		rig.Must(w.t, err)
		for _, file := range partitions {
			if info, err := os.Stat(file); err == nil && info.Mode().Type() != fs.ModeDir {
				rig.Must(w.t, harm(w, file))
			}
		}
		return r.revive
	}
}

// corrupt leaves a file alone, cuts it short, removes it or overwrites some of it.
func corrupt(w *world, file string) error {
	data, err := os.ReadFile(file)
	if err != nil || len(data) == 0 {
		return err
	}
	switch at := w.IntN(len(data)); w.IntN(6) {
	case 0:
		return os.Truncate(file, int64(at))
	case 1:
		return os.Remove(file)
	case 2, 3:
		copy(data[at:], "not what Pebble wrote")
	}
	return os.WriteFile(file, data, 0o600)
}

func loseNodes(n int, withData bool) func(*world) func() {
	return func(w *world) func() {
		for _, i := range w.Perm(len(w.NATS.Nodes))[:n] {
			w.NATS.Nodes[i].Kill()
		}
		if withData {
			for _, node := range w.NATS.Nodes {
				rig.Must(w.t, os.RemoveAll(node.Store))
			}
		}
		return func() { w.NATS.Start(w.t) }
	}
}

func isWatch(r *http.Request) bool { return r.URL.Query().Get("watch") == "true" }

// expireHistory keeps all watches away while the workload goes on, and then has none of what they missed.
func expireHistory(w *world) func() {
	reconnect := w.filter(func(rw http.ResponseWriter, r *http.Request, hub http.Handler) {
		if isWatch(r) {
			rig.Refuse(rw, http.StatusServiceUnavailable, "ServiceUnavailable", "no watches now")
			return
		}
		hub.ServeHTTP(rw, r)
	})
	w.Drop()
	return func() {
		now, err := w.hub.Resource(configMaps, "").List(w.t.Context(), metav1.ListOptions{Limit: 1})
		rig.Must(w.t, err)
		w.filter(func(rw http.ResponseWriter, r *http.Request, hub http.Handler) {
			if isWatch(r) && padded(r.URL.Query().Get("resourceVersion")) < padded(now.GetResourceVersion()) {
				fmt.Fprintln(rw, `{"type":"ERROR","object":{"apiVersion":"v1","kind":"Status","status":"Failure","code":410,"reason":"Expired","message":"too old resource version"}}`)
				return
			}
			hub.ServeHTTP(rw, r)
		})
		reconnect()
	}
}

// failRequests fails a third of all requests, some of which the hub carries out all the same, at once or late.
func failRequests(w *world) func() {
	var mu sync.Mutex
	var late sync.WaitGroup
	dice := rand.New(rand.NewPCG(w.Uint64(), 0))
	remove := w.filter(func(rw http.ResponseWriter, r *http.Request, hub http.Handler) {
		mu.Lock()
		n := dice.IntN(15)
		mu.Unlock()
		switch {
		case n > 4:
			hub.ServeHTTP(rw, r)
		case n == 0:
			rw.Header().Set("Retry-After", "1")
			rig.Refuse(rw, http.StatusTooManyRequests, "TooManyRequests", "later")
		case n == 1 || !rig.IsWrite(r):
			rig.Refuse(rw, http.StatusInternalServerError, "InternalError", "etcd is unwell")
		case n == 2:
			hub.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		default:
			copied := rig.Detach(r)
			late.Go(func() {
				defer func() { _ = recover() }() // The proxy aborts if the hub is down.
				time.Sleep(time.Duration(n) * 300 * time.Millisecond)
				hub.ServeHTTP(httptest.NewRecorder(), copied)
			})
			rig.Refuse(rw, http.StatusGatewayTimeout, "Timeout", "the request did not complete in time")
		}
	})
	w.Drop()
	return func() {
		remove()
		late.Wait()
	}
}

// refuseKind has the hub take Swell, where it asks about Deployments, for a user without rights.
func refuseKind(w *world) func() {
	defer w.Drop()
	return w.filter(func(rw http.ResponseWriter, r *http.Request, hub http.Handler) {
		if path.Base(r.URL.Path) == "deployments" || path.Base(path.Dir(r.URL.Path)) == "deployments" {
			r.Header.Set("Impersonate-User", "nobody")
		}
		hub.ServeHTTP(rw, r)
	})
}

// breakAggregatedAPI registers an API whose Service does not exist.
func breakAggregatedAPI(w *world) func() {
	group := fmt.Sprintf("broken%d.example.com", w.Uint32())
	w.hub.Create(fmt.Sprintf(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.%s}, spec: {
		group: %[1]s, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: default, name: absent}}}`, group))
	w.Drop() // A broken watch makes the bridge look at discovery again.
	return func() { w.hub.Delete("APIService.apiregistration.k8s.io", "v1."+group) }
}

// repeatDecisions sends the binders recent decisions again, in any order.
func repeatDecisions(w *world) func() {
	ctx, cancel := context.WithTimeout(w.t.Context(), 3*time.Second)
	defer cancel()
	stream, err := w.js.Stream(ctx, w.Prefix+"_decisions")
	if err != nil {
		// Only while another fault has taken NATS away.
		rig.Must(w.t, rig.Want("faults overlap, as "+err.Error(), *soak > 0, true))
		return func() {}
	}
	state := stream.CachedInfo().State
	for range min(state.Msgs, 200) {
		if old, err := stream.GetMsg(ctx, state.LastSeq-w.Uint64N(min(state.Msgs, 100))); err == nil {
			_ = w.js.Conn().PublishMsg(&nats.Msg{Subject: old.Subject, Header: old.Header, Data: old.Data}) // NATS may be away.
		}
	}
	return func() {}
}
