package agent

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/testing/testhub"
)

var (
	configMaps  = &object.Ref{Version: "v1", Kind: "ConfigMap", Resource: "configmaps"}
	deployments = &object.Ref{Group: "apps", Version: "v1", Kind: "Deployment", Resource: "deployments"}
)

// A filter answers a request to the member itself, or passes it on.
type filter func(w http.ResponseWriter, r *http.Request, member http.Handler)

// A harness runs an agent against a real API server, and is its transport. Its hub's ID is its namespace,
// so that tests which share the server do not see each other's copies.
type harness struct {
	t         *testing.T
	namespace string
	// admin reaches the member directly, and the agent through proxy.
	admin *kube.Client
	// user writes as other field managers than Swell.
	user   dynamic.Interface
	proxy  string
	filter atomic.Pointer[filter]
	writes atomic.Int64

	work    chan event.Order
	results chan *event.WorkResult
	ended   chan error
	stop    func()

	mu sync.Mutex
	// These are what the agent has reported in its present session.
	copies map[object.Key]*event.ObservedCopy
	count  transport.CopyCount
	status *transport.Status
	usage  *transport.Usage
	// These are the hub's side: what it has, what it renders, and why it confirms no write.
	atHub    map[object.Key]bool
	rendered []byte
	veto     error
}

func newHarness(t *testing.T, server *testhub.Hub, namespace string) *harness {
	t.Helper()
	h := &harness{t: t, namespace: namespace, atHub: map[object.Key]bool{}, results: make(chan *event.WorkResult, 1)}
	var err error
	h.admin, err = kube.New(server.Config, kube.Limits{})
	h.must(err)
	quiet := rest.CopyConfig(server.Config)
	quiet.WarningHandler = rest.NoWarnings{}
	h.user, err = dynamic.NewForConfig(quiet)
	h.must(err)
	target, err := url.Parse(server.Config.Host)
	h.must(err)
	member := httputil.NewSingleHostReverseProxy(target)
	member.Transport, err = rest.TransportFor(server.Config)
	h.must(err)
	member.FlushInterval = -1
	member.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") {
			h.writes.Add(1)
		}
		if f := h.filter.Load(); f != nil {
			(*f)(w, r, member)
		} else {
			member.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(proxy.Close)
	h.proxy = proxy.URL
	h.create(api.Namespaces.At("", namespace), "")
	h.start()
	return h
}

// start begins a session, and waits for the end of its resync.
func (h *harness) start() {
	h.t.Helper()
	ctx, cancel := context.WithCancel(h.t.Context())
	client, err := kube.NewMember(ctx, &rest.Config{Host: h.proxy}, kube.Limits{})
	h.must(err)
	h.work, h.ended, h.copies, h.status = make(chan event.Order), make(chan error, 1), map[object.Key]*event.ObservedCopy{}, nil
	var session sync.WaitGroup
	session.Go(func() {
		h.ended <- Config{HubID: h.namespace, WorkSyncs: 2, NamespaceSyncs: 1, StatusSyncs: 1}.Run(ctx, client, h)
	})
	h.stop = func() {
		cancel()
		session.Wait()
	}
	h.t.Cleanup(h.stop)
	h.await("the end of the resync", func() bool { return h.status != nil })
}

func (h *harness) Work() <-chan event.Order { return h.work }

func (*harness) Requests() <-chan transport.Request { return nil }

func (*harness) Flush() {}

func (h *harness) Send(m transport.Message) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case m.Status != nil:
		h.status = m.Status
	case m.Usage != nil:
		h.usage = m.Usage
	case m.Report.GetObserved() != nil:
		h.copies[m.Report.GetRef().Key()], h.count = m.Report.GetObserved(), m.Copies
	case m.Report != nil:
		h.results <- m.Report.GetWorkResult()
	}
}

func (h *harness) Complete(_ context.Context, d *event.Decision, lacking []*event.Prerequisite) (transport.Completion, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	c := transport.Completion{Body: d.GetWork().GetBody()}
	if c.Body == nil {
		c.Body = h.rendered
	}
	for _, need := range lacking {
		if h.atHub[need.GetRef().Key()] {
			c.Needs = append(c.Needs, need.GetRef())
		}
	}
	return c, nil
}

func (*harness) Sources(context.Context, *event.Decision, []*event.Prerequisite) ([]transport.Source, error) {
	return nil, nil
}

func (*harness) Schema(context.Context, *event.Decision) ([]byte, error) { return nil, nil }

func (*harness) Retain(context.Context, *event.Decision, []byte, []byte) ([]byte, error) {
	return nil, errors.New("no work here has a webhook")
}

func (h *harness) Confirm(context.Context, *event.Decision) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.veto
}

// locked runs f while the agent reports nothing.
func (h *harness) locked(f func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	f()
}

func (h *harness) await(what string, done func() bool) {
	h.t.Helper()
	err := wait.PollUntilContextTimeout(h.t.Context(), 10*time.Millisecond, time.Minute, true, func(context.Context) (ok bool, _ error) {
		h.locked(func() { ok = done() })
		return ok, nil
	})
	if err != nil {
		h.t.Fatalf("waiting for %s: %v", what, err)
	}
}

func (h *harness) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// manifest returns an object with more fields, which are in YAML.
func (h *harness) manifest(ref *object.Ref, fields string) []byte {
	body, err := yaml.YAMLToJSON(fmt.Appendf(nil, "{apiVersion: %s, kind: %s, metadata: {namespace: %q, name: %q}, %s}",
		ref.APIVersion(), ref.GetKind(), ref.GetNamespace(), ref.GetName(), fields))
	h.must(err)
	return body
}

// create makes an object as someone in the member would.
func (h *harness) create(ref *object.Ref, fields string) {
	h.t.Helper()
	_, err := h.resource(ref).Create(h.t.Context(), h.parse(h.manifest(ref, fields)), metav1.CreateOptions{FieldManager: "kubectl-create"})
	h.must(err)
}

func (h *harness) resource(ref *object.Ref) dynamic.ResourceInterface {
	return h.user.Resource(ref.GVK().GroupVersion().WithResource(ref.GetResource())).Namespace(ref.GetNamespace())
}

func (h *harness) parse(manifest []byte) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	h.must(o.UnmarshalJSON(manifest))
	return o
}

// edit sends a patch, which may be YAML, as someone in the member would.
func (h *harness) edit(ref *object.Ref, how types.PatchType, patch []byte) error {
	body, err := yaml.YAMLToJSON(patch)
	h.must(err)
	options := metav1.PatchOptions{FieldManager: "kubectl-edit"}
	if how == types.ApplyPatchType {
		options = metav1.PatchOptions{FieldManager: "kubectl", Force: new(true)}
	}
	_, err = h.resource(ref).Patch(h.t.Context(), ref.GetName(), how, body, options)
	return err
}

func (h *harness) patch(ref *object.Ref, patch string) {
	h.t.Helper()
	h.must(h.edit(ref, types.MergePatchType, []byte(patch)))
}

// field returns "absent" for an object that cannot be read.
func (h *harness) field(ref *object.Ref, path string) string {
	raw, err := h.admin.Get(h.t.Context(), ref)
	if err != nil {
		return "absent"
	}
	return gjson.GetBytes(raw, path).String()
}

func (h *harness) wantField(ref *object.Ref, path, want string) {
	h.t.Helper()
	if got := h.field(ref, path); got != want {
		h.t.Fatalf("%s of %v is %q, want %q", path, ref.Key(), got, want)
	}
}

// order returns a work for the copy as it was last reported. Fields serve as its digest.
func (h *harness) order(verb event.Work_Verb, ref *object.Ref, fields string) *event.Decision {
	w := &event.Work{Verb: verb}
	if verb == event.Work_VERB_APPLY {
		w.Digest, w.Body = "of "+fields, h.manifest(ref, fields)
	}
	h.locked(func() {
		if o := h.copies[ref.Key()]; o.Live() {
			w.SeenUid, w.SeenDigest = o.GetUid(), o.GetDigest()
		}
	})
	return &event.Decision{Subject: &event.Assumption{Ref: ref, Uid: "template"}, Work: w}
}

// do sends a work, and checks its result, written as "done" or "waiting OBSTACLE_DEPENDENCY".
func (h *harness) do(d *event.Decision, want string) *event.WorkResult {
	h.t.Helper()
	h.work <- event.Order{Decision: d}
	select {
	case r := <-h.results:
		got := r.GetResult().Word()
		if r.GetObstacle() != event.WorkResult_OBSTACLE_UNSPECIFIED {
			got += " " + r.GetObstacle().String()
		}
		if got != want {
			h.t.Fatalf("%s of %v: %s (%s), want %s", d.GetWork().GetVerb().Word(), d.Key(), got, r.GetMessage(), want)
		}
		return r
	case err := <-h.ended:
		h.t.Fatalf("the session has ended: %v", err)
		return nil
	}
}

func (h *harness) apply(ref *object.Ref, fields string) {
	h.t.Helper()
	h.do(h.order(event.Work_VERB_APPLY, ref, fields), "done")
}

func (h *harness) configMap(name string) *object.Ref { return configMaps.At(h.namespace, name) }

// refuse has the member answer the requests that match with an error.
func (h *harness) refuse(code int, matches func(*http.Request) bool) {
	h.filter.Store(new(filter(func(w http.ResponseWriter, r *http.Request, member http.Handler) {
		if matches(r) {
			w.WriteHeader(code)
		} else {
			member.ServeHTTP(w, r)
		}
	})))
}
