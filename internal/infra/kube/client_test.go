package kube

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/swell-io/swell/internal/model/object"
)

func TestRefusals(t *testing.T) {
	secret := &object.Ref{Version: "v1", Kind: "Secret", Resource: "secrets", Namespace: "shop", Name: "db"}
	pod := &object.Ref{Version: "v1", Kind: "Pod", Resource: "pods", Namespace: "shop", Name: "db"}
	denied := apierrors.NewBadRequest("hunter2 is too short")
	for name, c := range map[string]struct {
		ref                  *object.Ref
		answer               *apierrors.StatusError
		absent, slows, quote bool
	}{
		"the object is gone":     {ref: pod, answer: apierrors.NewNotFound(schema.GroupResource{Resource: "pods"}, "db"), absent: true},
		"its kind is not served": {ref: pod, answer: apierrors.NewNotFound(schema.GroupResource{}, "")},
		"the server is busy":     {ref: pod, answer: apierrors.NewTooManyRequests("Too many requests", 30), slows: true},
		"one kind's cache is":    {ref: pod, answer: apierrors.NewTooManyRequests("storage is (re)initializing", 30)},
		"admission quotes a Pod": {ref: pod, answer: denied, quote: true},
		"or a Secret":            {ref: secret, answer: denied},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			status := c.answer.Status()
			status.APIVersion, status.Kind = "v1", "Status"
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(int(status.Code))
			_ = json.NewEncoder(w).Encode(status)
		}))
		t.Cleanup(server.Close)
		client, err := New(&rest.Config{Host: server.URL}, Limits{})
		if err != nil {
			t.Fatal(err)
		}
		if _, err = client.Get(t.Context(), c.ref); err == nil {
			t.Fatalf("%s: no error", name)
		}
		absent, slows, quote := errors.Is(err, ErrAbsent), client.notBefore.Load() != nil, strings.Contains(err.Error(), "hunter2")
		if absent != c.absent || slows != c.slows || quote != c.quote {
			t.Errorf("%s: absent %v, all requests wait %v, error %q", name, absent, slows, err)
		}
	}
}
