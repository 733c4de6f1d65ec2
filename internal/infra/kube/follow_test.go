package kube

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/swell-io/swell/internal/model/object"
)

func TestFollowerRunRetriesAListAndRelistsAfterGone(t *testing.T) {
	var lists atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Query().Has("watch"):
			fmt.Fprint(w, `{"type":"DELETED","object":{"metadata":{"name":"a","resourceVersion":"6"}}}`,
				`{"type":"ERROR","object":{"code":410,"reason":"Expired"}}`)
		case lists.Add(1) == 1:
			w.WriteHeader(http.StatusInternalServerError)
		default:
			fmt.Fprint(w, `{"metadata":{"resourceVersion":"5"},"items":[{"metadata":{"name":"a"}}]}`)
		}
	}))
	defer server.Close()
	client, err := New(&rest.Config{Host: server.URL}, Limits{})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	f := Follower{
		Query:  Query{Collection: &object.Ref{Version: "v1", Kind: "Namespace", Resource: "namespaces"}},
		Visit:  func(key object.Key, _ []byte, gone bool) { got = append(got, fmt.Sprint(key.Name, " gone=", gone)) },
		Listed: func(_ map[object.Key]bool, version string) { got = append(got, "listed at "+version) },
	}
	steps, began := 0, time.Now()
	f.Run(t.Context(), client, time.Second, func(err error) bool {
		if err != nil {
			got = append(got, "error")
		}
		steps++
		return steps < 4
	})
	want := []string{"error", "a gone=false", "listed at 5", "a gone=true", "a gone=false", "listed at 5"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if took := time.Since(began); took < 300*time.Millisecond {
		t.Errorf("took %v, want a back-off of 100 ms after the failed list and of 200 ms after the short watch", took)
	}
}
