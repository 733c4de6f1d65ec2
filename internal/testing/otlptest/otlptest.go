// Package otlptest receives OTLP traces on loopback, for tests.
package otlptest

import (
	"context"
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
)

// A Span has its IDs in hex.
type Span struct {
	Name, Trace, ID, Parent string
	// Attributes include those of the process.
	Attributes map[string]string
	// Links are the IDs of the linked spans.
	Links []string
}

// A Receiver takes both http/protobuf and gRPC at one URL.
type Receiver struct {
	collector.UnimplementedTraceServiceServer
	URL string

	mu    sync.Mutex
	spans []Span
}

// Start returns a receiver that lasts as long as the test.
func Start(tb testing.TB) *Receiver {
	tb.Helper()
	r, rpc, mux := &Receiver{}, grpc.NewServer(), http.NewServeMux()
	collector.RegisterTraceServiceServer(rpc, r)
	mux.Handle("/", rpc)
	mux.HandleFunc("POST /v1/traces", func(w http.ResponseWriter, request *http.Request) {
		sent := &collector.ExportTraceServiceRequest{}
		if body, err := io.ReadAll(request.Body); err != nil || proto.Unmarshal(body, sent) != nil {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		_, _ = r.Export(request.Context(), sent) // It cannot fail.
	})
	server := httptest.NewUnstartedServer(mux)
	server.Config.Protocols = &http.Protocols{}
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	tb.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

// Export implements collector.TraceServiceServer.
func (r *Receiver) Export(
	_ context.Context, sent *collector.ExportTraceServiceRequest,
) (*collector.ExportTraceServiceResponse, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, process := range sent.GetResourceSpans() {
		for _, scope := range process.GetScopeSpans() {
			for _, s := range scope.GetSpans() {
				span := Span{
					Name: s.GetName(), Trace: hex.EncodeToString(s.GetTraceId()), ID: hex.EncodeToString(s.GetSpanId()),
					Parent: hex.EncodeToString(s.GetParentSpanId()), Attributes: map[string]string{},
				}
				for _, a := range slices.Concat(process.GetResource().GetAttributes(), s.GetAttributes()) {
					span.Attributes[a.GetKey()] = a.GetValue().GetStringValue()
				}
				for _, link := range s.GetLinks() {
					span.Links = append(span.Links, hex.EncodeToString(link.GetSpanId()))
				}
				r.spans = append(r.spans, span)
			}
		}
	}
	return &collector.ExportTraceServiceResponse{}, nil
}

// Spans returns all that have come.
func (r *Receiver) Spans() []Span {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.spans)
}
