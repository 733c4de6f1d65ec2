package kube

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

func TestAfterAnOutageAResourceVersionProvesNothing(t *testing.T) {
	const manifest = `{"metadata": {"name": "a", "namespace": "shop", "uid": "1", "resourceVersion": "5"},
		"data": {%q: ""}}`
	var down atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if down.Load() {
			panic(http.ErrAbortHandler)
		}
		fmt.Fprintf(w, manifest, "restored")
	}))
	defer server.Close()
	client, err := New(&rest.Config{Host: server.URL}, Limits{})
	if err != nil {
		t.Fatal(err)
	}
	check := func(content string) error {
		ref := &object.Ref{Version: "v1", Kind: "ConfigMap", Resource: "configmaps"}
		meta, _, err := object.Read(ref, fmt.Appendf(nil, manifest, content), nil)
		if err == nil {
			_, err = client.Check(t.Context(), event.Assume(meta))
		}
		return err
	}
	down.Store(true)
	if err := check("lost"); !Unreachable(err) {
		t.Fatalf("during the outage: %v", err)
	}
	down.Store(false)
	if err := check("lost"); !errors.Is(err, ErrStale) {
		t.Errorf("other content under the same resourceVersion: %v", err)
	}
	if err := check("restored"); err != nil {
		t.Errorf("the same content: %v", err)
	}
}
