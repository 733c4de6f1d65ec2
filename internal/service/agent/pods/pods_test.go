package pods

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/testing/testhub"
)

var (
	crds        = &object.Ref{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition", Resource: "customresourcedefinitions"}
	databases   = &object.Ref{Group: "example.com", Version: "v1", Kind: "Database", Resource: "databases"}
	controllers = &object.Ref{Version: "v1", Kind: "ReplicationController", Resource: "replicationcontrollers"}
)

// A fixture is a namespace of a real API server without controllers. Its one copy is the Database db, of a CRD's kind.
type fixture struct {
	t         *testing.T
	admin     *kube.Client
	kubelet   *testhub.Kubelet
	namespace string
	member    Member
	// db is an owner reference to the copy, and gone says that the agent has lost the copy.
	db       string
	dbUID    string
	gone     atomic.Bool
	requests atomic.Int64
}

type countingTransport struct {
	http.RoundTripper
	count *atomic.Int64
}

func (c countingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	c.count.Add(1)
	return c.RoundTripper.RoundTrip(r)
}

func TestAgainstAnAPIServer(t *testing.T) {
	server := testhub.Start(t)
	admin, err := kube.New(server.Config, kube.Limits{})
	setup := &fixture{t: t, admin: admin}
	setup.must(err)
	setup.create(&object.Ref{Version: "v1", Kind: "Node", Resource: "nodes", Name: "node"}, "", "")
	setup.create(crds.At("", "databases.example.com"), "", `spec: {group: example.com, scope: Namespaced,
		names: {kind: Database, plural: databases},
		versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}`)
	kubelet, err := server.StartKubelet()
	setup.must(err)
	var served kube.Served
	setup.await("the CRD", func() bool {
		served, err = admin.Discover(t.Context())
		_, found := served.Find(databases.GroupKind())
		return found
	})
	var all sync.WaitGroup
	for namespace, test := range map[string]func(*fixture){
		"troubles": (*fixture).troublesReachTheCopy, "warnings": (*fixture).warningsAreTheFamilys,
		"readers": (*fixture).readersAreLimited, "following": (*fixture).followingResumes,
	} {
		all.Go(func() {
			t.Run(namespace, func(t *testing.T) {
				f := &fixture{t: t, admin: admin, kubelet: kubelet, namespace: namespace}
				f.setUp(server.Config, served)
				test(f)
			})
		})
	}
	all.Wait()
}

func (f *fixture) setUp(config *rest.Config, served kube.Served) {
	f.create(&object.Ref{Version: "v1", Kind: "Namespace", Resource: "namespaces", Name: f.namespace}, "", "")
	f.db = f.create(databases.At(f.namespace, "db"), "", "")
	f.dbUID = gjson.Get(f.db, "uid").Str
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return countingTransport{next, &f.requests} })
	client, err := kube.New(config, kube.Limits{})
	f.must(err)
	f.member = Member{
		Client: client, Namespaces: []string{f.namespace}, Served: func() kube.Served { return served },
		CopyOf: func(template object.Key) (*object.Ref, string) {
			if ref := databases.At(f.namespace, "db"); template == ref.Key() && !f.gone.Load() {
				return ref, f.dbUID
			}
			return nil, ""
		},
	}
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) await(what string, done func() bool) {
	f.t.Helper()
	if wait.PollUntilContextTimeout(f.t.Context(), 20*time.Millisecond, 90*time.Second, true,
		func(context.Context) (bool, error) { return done(), nil }) != nil {
		f.t.Fatalf("waited in vain for %s", what)
	}
}

// create returns a reference to the new object, as JSON. The owner is another such reference, or "".
func (f *fixture) create(ref *object.Ref, owner, fields string) string {
	f.t.Helper()
	apiVersion := ref.GVK().GroupVersion().String()
	_, err := f.admin.Create(f.t.Context(), ref, toJSON(f.t, fmt.Sprintf(
		`{apiVersion: %s, kind: %s, metadata: {name: %s, ownerReferences: [%s]}, %s}`,
		apiVersion, ref.GetKind(), ref.GetName(), owner, fields)))
	f.must(err)
	raw, err := f.admin.Get(f.t.Context(), ref)
	f.must(err)
	return fmt.Sprintf(`{"apiVersion": %q, "kind": %q, "name": %q, "uid": %q}`,
		apiVersion, ref.GetKind(), ref.GetName(), gjson.GetBytes(raw, "metadata.uid").Str)
}

func (f *fixture) controller(name, owner string) string {
	f.t.Helper()
	return f.create(controllers.At(f.namespace, name), owner,
		`spec: {template: {metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: app}]}}}`)
}

func (f *fixture) pod(name, owner, status string) string {
	f.t.Helper()
	reference := f.create(podCollection.At(f.namespace, name), owner,
		`spec: {nodeName: node, containers: [{name: app, image: app}]}`)
	f.setStatus(name, status)
	return reference
}

func (f *fixture) setStatus(pod, status string) {
	f.t.Helper()
	ref := podCollection.At(f.namespace, pod)
	raw, err := f.admin.Get(f.t.Context(), ref)
	f.must(err)
	version := gjson.GetBytes(raw, "metadata.resourceVersion").Str
	_, err = f.admin.SetStatus(f.t.Context(), ref, version, toJSON(f.t, "{"+status+"}"))
	f.must(err)
}

var (
	runs   = app(`state: {running: {}}`)
	broken = app(waiting("ErrImagePull", ""))
)

func (f *fixture) troublesReachTheCopy() {
	own := f.controller("own", f.db)
	f.pod("own-1", own, broken)
	f.pod("own-2", own, runs)
	f.pod("theirs", f.controller("theirs", f.create(databases.At(f.namespace, "other"), "", "")), broken)
	f.pod("of-an-earlier-copy", strings.Replace(f.db, f.dbUID, "earlier", 1), broken)

	tracker := NewTracker(f.member)
	var changes atomic.Int64
	var tasks sync.WaitGroup
	f.t.Cleanup(tasks.Wait)
	tasks.Go(func() { tracker.Watch(f.t.Context(), func(error) {}) })
	tasks.Go(func() {
		tracker.Run(f.t.Context(), func(key object.Key) {
			if key.Name == "db" {
				changes.Add(1)
			}
		})
	})
	troubled := func() (names string) {
		first, count := tracker.Of(f.dbUID)
		for _, t := range first {
			names += t.GetPod() + " "
		}
		return fmt.Sprint(names, count)
	}
	<-tracker.Known()
	if got := troubled(); got != "own-1 1" {
		f.t.Fatalf("after the first list: got %q, want own-1 alone", got)
	}
	f.await("a change of the copy", func() bool { return changes.Load() > 0 })

	before := changes.Load()
	f.setStatus("own-1", runs)
	f.await("its recovery", func() bool { return troubled() == "0" && changes.Load() > before })

	// A crash loop ends with time alone.
	began := time.Now().Add(5*time.Second - shortestProof).UTC().Format(time.RFC3339)
	f.setStatus("own-2", app(`restartCount: 3, state: {running: {startedAt: "`+began+`"}}, lastState: {terminated: {exitCode: 1}}`))
	f.await("the crash loop", func() bool { return troubled() == "own-2 1" })
	f.await("its end", func() bool { return troubled() == "0" })

	for i := range 5 {
		f.pod(fmt.Sprint("more-", i), own, broken)
	}
	f.await("three examples of five", func() bool { return troubled() == "more-0 more-1 more-2 5" })
	for i := range 5 {
		f.setStatus(fmt.Sprint("more-", i), "phase: Succeeded")
	}
	f.await("only the others' pods to be kept", func() bool {
		tracker.mu.Lock()
		defer tracker.mu.Unlock()
		return len(tracker.pods) == 2 && tracker.shown[f.dbUID] == nil
	})
}

func (f *fixture) newServer() *Server {
	var tasks sync.WaitGroup
	f.t.Cleanup(tasks.Wait)
	return NewServer(f.member, tasks.Go)
}

func (f *fixture) ask(s *Server, r *event.PodRequest) *event.PodReply {
	r.Template = databases.At(f.namespace, "db")
	return s.Answer(f.t.Context(), r)
}

func (f *fixture) warningsAreTheFamilys() {
	events := 0
	record := func(about, fields string) {
		events++
		involved := strings.Replace(about, "{", `{"namespace": "`+f.namespace+`", `, 1)
		f.create(eventCollection.At(f.namespace, fmt.Sprint("e", events)), "", "involvedObject: "+involved+", "+fields)
	}
	own := f.controller("own", f.db)
	pod := f.pod("own", own, runs)
	record(f.db, `type: Warning, reason: Degraded, lastTimestamp: `+at("10:00:00"))
	record(own, `type: Warning, reason: FailedCreate, count: 2, lastTimestamp: `+at("11:00:00"))
	record(pod, `type: Warning, reason: Unhealthy, count: 3, lastTimestamp: `+at("09:00:00"))
	record(pod, `type: Warning, reason: Unhealthy, count: 4, lastTimestamp: `+at("12:00:00"))
	record(pod, `type: Normal, reason: Pulled`)
	record(`{apiVersion: v1, kind: Pod, name: own, uid: an-earlier-one}`, `type: Warning, reason: Earlier`)
	const strangers = 30
	for i := range strangers {
		record(f.pod(fmt.Sprint("theirs-", i), "", runs), `type: Warning, reason: Theirs`)
	}

	reply := f.ask(f.newServer(), &event.PodRequest{Type: event.PodRequest_TYPE_WARNINGS})
	var got []string
	for _, w := range reply.GetWarnings() {
		got = append(got, fmt.Sprint(w.GetKind(), " ", w.GetReason(), " ", w.GetCount()))
	}
	if want := "Pod Unhealthy 7, ReplicationController FailedCreate 2, Database Degraded 1"; strings.Join(got, ", ") != want {
		f.t.Errorf("got %q and the error %q, want %q", got, reply.GetError(), want)
	}
	if n := f.requests.Load(); n > strangers/2 {
		f.t.Errorf("it took %d requests, so the pods were read one by one", n)
	}
}

func (f *fixture) follow(s *Server) *event.PodReply {
	return f.ask(s, &event.PodRequest{Type: event.PodRequest_TYPE_OPEN_LOGS, Options: &event.LogOptions{Follow: true}})
}

func (f *fixture) readersAreLimited() {
	f.pod("noisy", f.db, runs)
	for range 2000 {
		f.kubelet.Write(f.namespace+"/noisy/app", strings.Repeat("x", 1000))
	}
	s := f.newServer()
	for range mostReaders / 2 {
		id := f.follow(s).GetReader()
		s.mu.Lock()
		page := s.open[id].page
		s.mu.Unlock()
		f.await("a full page, and no more", func() bool {
			page.mu.Lock()
			defer page.mu.Unlock()
			return page.size >= pageSize && page.size < pageSize+2000
		})
	}
	if got := f.follow(s).GetError(); !strings.Contains(got, "the namespace already has 12 readers") {
		f.t.Errorf("one reader too many: got %q", got)
	}
	var last string
	s.mu.Lock()
	for id, r := range s.open {
		last = id
		r.expiry.Reset(0)
	}
	s.mu.Unlock()
	f.await("idle readers to give up all that they hold", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.streams.mu.Lock()
		defer s.streams.mu.Unlock()
		return len(s.open) == 0 && s.streams.all == 0
	})
	reply := f.ask(s, &event.PodRequest{Type: event.PodRequest_TYPE_READ_LOGS, Reader: last})
	if !strings.Contains(reply.GetError(), "has stopped reading") || f.follow(s).GetError() != "" {
		f.t.Errorf("an expired reader gives %v, or its place is not free", reply)
	}
}

func (f *fixture) followingResumes() {
	f.pod("web", f.db, app(waiting("ContainerCreating", "")))
	s, container := f.newServer(), f.namespace+"/web/app"
	reader, ended := f.follow(s).GetReader(), false
	expect := func(want string) {
		f.t.Helper()
		var got []string
		f.await(want, func() bool {
			reply := f.ask(s, &event.PodRequest{Type: event.PodRequest_TYPE_READ_LOGS, Reader: reader})
			for _, line := range reply.GetLines() {
				got = append(got, line.GetText())
			}
			ended = reply.GetEnd()
			return len(got) > 0 || reply.GetError() != ""
		})
		if strings.Join(got, "|") != want {
			f.t.Fatalf("got %q, want %q", got, want)
		}
	}
	expect("it has not started: ContainerCreating")
	began := time.Now()
	f.kubelet.WriteAt(container, began, "one")
	f.setStatus("web", runs)
	expect("one")

	// The stream ends though the container runs on, and the next has the first line again.
	f.kubelet.Restart(container)
	f.kubelet.WriteAt(container, began, "one", "two")
	expect("two")

	f.gone.Store(true)
	expect("the copy is gone, or was replaced")
	if !ended {
		f.t.Error("the reader goes on without a copy")
	}
}

// wellPod is about as large as a real one.
func wellPod(tb testing.TB) []byte {
	tb.Helper()
	return toJSON(tb, `{metadata: {name: web, uid: u, annotations: {padding: `+strings.Repeat("x", 3000)+`}},
		spec: {containers: [{name: app, image: app, args: [`+strings.Repeat("--flag, ", 100)+`]}]},
		status: {phase: Running, conditions: [{type: Initialized, status: "True"}, {type: Ready, status: "True"},
			{type: ContainersReady, status: "True"}, {type: PodScheduled, status: "True"}], `+app(running("11:00:00"))+`}}`)
}

func TestAPodThatIsWellIsNotKept(t *testing.T) {
	tracker := NewTracker(Member{})
	tracker.See(object.Key{Name: "web"}, wellPod(t))
	if len(tracker.pods)+len(tracker.due)+len(tracker.news) > 0 {
		t.Error("the tracker keeps it, or has woken up")
	}
}

func BenchmarkAPodThatIsWell(b *testing.B) {
	tracker, raw := NewTracker(Member{}), wellPod(b)
	b.ReportAllocs()
	for b.Loop() {
		tracker.See(object.Key{Name: "web"}, raw)
	}
}
