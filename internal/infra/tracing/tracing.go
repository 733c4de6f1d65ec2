// Package tracing makes the OpenTelemetry spans that follow an edit from the hub to the members.
//
// A trace's context travels in a NATS header and never in a message's body, so nothing that is decided, replayed or
// exported depends on it. Only the bridge begins traces, and so only its sampler chooses what is traced.
//
// Until Use is called, nothing is recorded or passed on, and each function here returns at once.
package tracing

import (
	"context"
	"sync/atomic"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/swell-io/swell/internal/model/object"
)

var tracer atomic.Pointer[trace.Tracer]

// Use has the process's spans recorded by a provider. Nil turns tracing off.
func Use(provider trace.TracerProvider) {
	if provider == nil {
		tracer.Store(nil)
		return
	}
	tracer.Store(new(provider.Tracer("github.com/swell-io/swell")))
}

// Enabled reports whether spans are recorded.
func Enabled() bool { return tracer.Load() != nil }

// A Span is one step of a trace. The zero Span is that of a step which is not traced, and its methods do nothing.
type Span struct{ span trace.Span }

// Root begins a trace about an object, if the sampler wants it.
func Root(name string, about object.Key) Span { return start(trace.SpanContext{}, name, about, nil) }

// Child begins a span under a parent. Without a valid parent it returns the zero Span.
// The links are the other changes that this step also serves.
func Child(parent trace.SpanContext, name string, about object.Key, links ...trace.SpanContext) Span {
	if !parent.IsValid() {
		return Span{}
	}
	return start(parent, name, about, links)
}

func start(parent trace.SpanContext, name string, about object.Key, linked []trace.SpanContext) Span {
	t := tracer.Load()
	if t == nil {
		return Span{}
	}
	var links []trace.Link
	for _, other := range linked {
		links = append(links, trace.Link{SpanContext: other})
	}
	_, span := (*t).Start(trace.ContextWithSpanContext(context.Background(), parent), name,
		trace.WithLinks(links...), trace.WithAttributes(
			attribute.String("swell.kind", about.Kind.String()),
			attribute.String("swell.namespace", about.Namespace),
			attribute.String("swell.name", about.Name)))
	if !span.IsRecording() {
		return Span{}
	}
	return Span{span}
}

// Recording reports whether the step is traced.
func (s Span) Recording() bool { return s.span != nil }

// Set adds an attribute, unless its value is empty.
func (s Span) Set(key, value string) {
	if s.span != nil && value != "" {
		s.span.SetAttributes(attribute.String(key, value))
	}
}

// Into returns a context with which the log's messages name this span as their parent.
func (s Span) Into(ctx context.Context) context.Context {
	if s.span == nil {
		return ctx
	}
	return trace.ContextWithSpan(ctx, s.span)
}

// End ends the span, as failed if err is not nil.
func (s Span) End(err error) {
	if s.span == nil {
		return
	}
	if err != nil {
		s.span.SetStatus(codes.Error, err.Error())
	}
	s.span.End()
}

// Header is the name of the W3C header that carries a span's context.
const Header = "traceparent"

// Format returns the value of Header for the span in ctx; "" if there is none.
func Format(ctx context.Context) string {
	if !Enabled() || !trace.SpanContextFromContext(ctx).IsValid() {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[Header]
}

// Parse reads the value of Header. The result is not valid if the value is empty or malformed.
func Parse(value string) trace.SpanContext {
	if !Enabled() || value == "" {
		return trace.SpanContext{}
	}
	ctx := propagation.TraceContext{}.Extract(context.Background(), propagation.MapCarrier{Header: value})
	return trace.SpanContextFromContext(ctx)
}
