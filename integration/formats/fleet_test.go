package formats

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/integration/rig"
)

// A fleet is a hub and two members, with a record of what Swell writes to them.
type fleet struct {
	hub        *rig.Hub
	front      *rig.Front
	east, west *rig.Member
	dir        string
	engine     *rig.Process

	mu     sync.Mutex
	writes []write
}

// A write is a request that is not a GET. A dry run is one too.
type write struct{ server, method, path, body string }

func (w write) String() string {
	return fmt.Sprintf("%s: %s %s %s", w.server, w.method, w.path, w.body[:min(len(w.body), 400)])
}

func newFleet(t *testing.T, hub *rig.Hub, east, west *rig.Member) *fleet {
	t.Helper()
	f := &fleet{hub: hub, front: hub.Front(), east: east, west: west, dir: t.TempDir()}
	for name, front := range map[string]*rig.Front{"hub": f.front, "east": east.Front, "west": west.Front} {
		front.Use(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if r.Method == http.MethodGet {
				server.ServeHTTP(w, r)
			} else {
				f.passWrite(name, w, r, server)
			}
		})
	}
	return f
}

// passWrite passes a request on to the server of that name, and records it unless it is one of those that every start
// of Swell makes.
func (f *fleet) passWrite(name string, w http.ResponseWriter, r *http.Request, server http.Handler) {
	body, _ := io.ReadAll(r.Body) // The server refuses one that was cut short.
	r.Body = io.NopCloser(bytes.NewReader(body))
	request := write{name, r.Method, r.URL.Path, string(body)}
	switch {
	case request.isProbeOrEvent():
		server.ServeHTTP(w, r)
	case request.mayBeRepeat():
		before := resourceVersion(r, server)
		server.ServeHTTP(w, r)
		if before == "" || resourceVersion(r, server) != before {
			f.record(request)
		}
	default:
		f.record(request)
		server.ServeHTTP(w, r)
	}
}

// isProbeOrEvent reports whether a request is for one of the short-lived workloads with which Swell looks for
// controllers at the hub, or raises a Kubernetes Event, as Swell does for each object that is still in trouble.
func (w write) isProbeOrEvent() bool {
	isProbe := strings.Contains(w.path, "/namespaces/kube-system/") && strings.Contains(w.path+w.body, "swell-probe")
	return w.server == "hub" && (isProbe || strings.HasSuffix(w.path, "/events"))
}

// mayBeRepeat reports whether a request counts only if it changes its object. Templates' statuses are not in the log,
// so Swell sends them once more after a start. And it keeps trying the copy that is in conflict.
func (w write) mayBeRepeat() bool {
	if w.server == "hub" {
		return strings.HasSuffix(w.path, "/status") && !strings.Contains(w.path, ".karmada.io/")
	}
	return w.method == http.MethodPatch && strings.HasSuffix(w.path, "/configmaps/conflicting")
}

// resourceVersion reads that of the object which a request is for.
func resourceVersion(r *http.Request, server http.Handler) string {
	get := httptest.NewRequestWithContext(context.WithoutCancel(r.Context()), http.MethodGet, r.URL.Path, nil)
	get.Header["Authorization"] = r.Header["Authorization"]
	reply := httptest.NewRecorder()
	server.ServeHTTP(reply, get)
	return gjson.Get(reply.Body.String(), "metadata.resourceVersion").Str
}

func (f *fleet) record(w write) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.writes = append(f.writes, w)
}

// takeWrites returns the writes since the last call.
func (f *fleet) takeWrites() []write {
	f.mu.Lock()
	defer f.mu.Unlock()
	writes := f.writes
	f.writes = nil
	return writes
}

func (f *fleet) countWrites() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.writes)
}

func (f *fleet) servers() map[string]*rig.Hub {
	return map[string]*rig.Hub{"hub": f.hub, "east": f.east.Hub, "west": f.west.Hub}
}

func (f *fleet) members() []*rig.Member { return []*rig.Member{f.east, f.west} }

func (f *fleet) join(t *testing.T, flags ...string) {
	t.Helper()
	for _, m := range f.members() {
		swell(t, append([]string{"join", m.Name, "--kubeconfig", f.hub.Kubeconfig,
			"--cluster-kubeconfig", m.Front.Kubeconfig}, flags...)...)
	}
}

// up runs `swell up --deliver` on a data folder, and waits until it has listed the hub and both members.
func (f *fleet) up(t *testing.T, dir string) {
	t.Helper()
	// A sample is older than any retention, so nothing is trimmed by age.
	f.engine = rig.Start(t, program("swell"), "up", "--deliver", "--kubeconfig", f.front.Kubeconfig, "--data-dir", dir,
		"--skipped-propagating-apis", bulky, "--shard-count=2", "--retention-age=0", "--cluster-api-qps=0")
	f.engine.AwaitReady()
	rig.Eventually(t, func() error {
		return rig.Want("the members that are ready", f.engine.Metric("swell_courier_member_ready"), 2)
	})
}

// awaitRest waits until every partition has read the whole log, and two seconds pass without a write.
func (f *fleet) awaitRest(t *testing.T, dir string) {
	t.Helper()
	rig.Eventually(t, func() error {
		before := f.countWrites()
		status := documents(swell(t, "status", "-o", "json", "--data-dir", dir))[0]
		for _, p := range status.Get("partitions").Array() {
			if p.Get("lag").Int() > 0 || p.Get("unready").Exists() {
				return fmt.Errorf("a partition is at work: %s", p.Raw)
			}
		}
		time.Sleep(2 * time.Second)
		return rig.Want("the writes after two seconds", f.countWrites(), before)
	})
}

// awaitBulk waits until a member has so many of Swell's copies in the namespace bulk.
func (f *fleet) awaitBulk(t *testing.T, m *rig.Member, want int) {
	t.Helper()
	rig.Eventually(t, func() error {
		copies := 0
		for _, o := range m.List("ConfigMap", "bulk") {
			if o.GetName() != "kube-root-ca.crt" {
				copies++
			}
		}
		return rig.Want("the copies in bulk of "+m.Name, copies, want)
	})
}

// wantWritesOnly fails the test for each write since the last call whose path has none of these texts.
func (f *fleet) wantWritesOnly(t *testing.T, allowed ...string) {
	t.Helper()
	for _, w := range f.takeWrites() {
		if !slices.ContainsFunc(allowed, func(text string) bool { return strings.Contains(w.path, text) }) {
			t.Errorf("Swell wrote to %v", w)
		}
	}
}
