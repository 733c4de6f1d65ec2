package binder

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/swell-io/swell/internal/infra/broker/embedded"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// runBinder returns the log of a binder that writes to the hub at url.
func runBinder(t *testing.T, url string) *eventlog.Log {
	t.Helper()
	server, err := embedded.Start(t.TempDir())
	must(t, err)
	t.Cleanup(server.Close)
	conn, err := server.Dial("test")
	must(t, err)
	t.Cleanup(conn.Close)
	log, err := eventlog.Open(t.Context(), conn, eventlog.Config{Prefix: eventlog.DefaultPrefix})
	must(t, err)
	hub, err := kube.New(&rest.Config{Host: url}, kube.Limits{})
	must(t, err)
	b := New(hub, log, nil, Config{Namespaced: 1, Status: 1, Shares: []event.Share{{}}})
	stopped := make(chan error)
	go func() { stopped <- log.Watch(t.Context()) }()
	go func() { stopped <- b.Run(t.Context()) }()
	t.Cleanup(func() { <-stopped; <-stopped })
	return log
}

// refusingHub serves one object, and answers every write with status.
func refusingHub(t *testing.T, status metav1.Status) *httptest.Server {
	t.Helper()
	status.Kind, status.APIVersion, status.Status = "Status", "v1", metav1.StatusFailure
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.Method == http.MethodGet {
			_, _ = w.Write([]byte(`{"metadata":{"uid":"u","resourceVersion":"7"}}`))
			return
		}
		w.WriteHeader(int(status.Code))
		_ = json.NewEncoder(w).Encode(status)
	}))
	t.Cleanup(hub.Close)
	return hub
}

// The matcher can say why an object is stuck only if the outcome has the error's text.
func TestAStaleOutcomeSaysWhy(t *testing.T) {
	ref := &object.Ref{Version: "v1", Kind: "Service", Resource: "services", Namespace: "shop", Name: "web"}
	subject := &event.Assumption{Ref: ref, Uid: "u", ResourceVersion: "7"}
	for name, status := range map[string]metav1.Status{
		"throttled":   {Code: 429, Reason: metav1.StatusReasonTooManyRequests, Message: "too many requests"},
		"conflict":    {Code: 409, Reason: metav1.StatusReasonConflict, Message: "the object has been modified"},
		"unreachable": {Message: "connection refused"},
	} {
		for _, verb := range []event.Write_Verb{event.Write_VERB_PATCH, event.Write_VERB_STATUS} {
			t.Run(name+"/"+verb.Word(), func(t *testing.T) {
				hub := refusingHub(t, status)
				if status.Code == 0 {
					hub.Close()
				}
				log := runBinder(t, hub.URL)
				feed, err := log.FollowEvents(t.Context(), eventlog.Filter{}, 0)
				must(t, err)
				write := &event.Write{Verb: verb, Target: subject, Body: []byte(`{"a":1}`)}
				decision := &event.Decision{Format: event.Format, Subject: subject, Writes: []*event.Write{write}}
				w := log.Writer()
				must(t, w.Decide(t.Context(), decision, false))
				must(t, w.Flush(t.Context()))

				var got *event.Outcome
				for got.GetDecision() == 0 { // A status write first logs that the old status is invalid.
					select {
					case item := <-feed.C:
						must(t, item.Err)
						got = item.Value.GetOutcome()
					case <-time.After(30 * time.Second):
						t.Fatal("no outcome was logged")
					}
				}
				if got.GetResult() != event.Outcome_RESULT_STALE || !strings.Contains(got.GetError(), status.Message) {
					t.Errorf("got %v, want STALE with %q", got, status.Message)
				}
			})
		}
	}
}
