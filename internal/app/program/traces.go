package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"golang.org/x/time/rate"

	"github.com/swell-io/swell/internal/infra/tracing"
)

// lastExportTime is how long a process that stops waits for its last spans to be sent.
const lastExportTime = 3 * time.Second

// startTracing sends spans to the OTLP endpoint that the OTEL_ variables name. Without one it does nothing.
// The function that it returns sends what is left.
func startTracing(ctx context.Context, service string) (stop func(), err error) {
	exporter, err := newExporter(ctx)
	if exporter == nil || err != nil {
		return func() {}, err
	}
	warnLimit := &rate.Sometimes{Interval: time.Minute}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		warnLimit.Do(func() { slog.Warn("traces may be incomplete", "error", err) })
	}))
	// The variables come last, so that they override the program's own name.
	process, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", service), attribute.String("service.version", Version())),
		resource.WithHost(), resource.WithProcessPID(), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return func() {}, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES must be KEY=VALUE pairs, joined by commas: %w", err)
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(process))
	tracing.Use(provider)
	return func() {
		tracing.Use(nil)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastExportTime)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			slog.Warn("the last spans were not sent", "error", err)
		}
	}, nil
}

// newExporter returns nil if tracing is off. The exporters read their other variables themselves.
func newExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	name, endpoint := otlpVariable("ENDPOINT")
	exporters := strings.Split(cmp.Or(variable("OTEL_TRACES_EXPORTER"), "otlp"), ",")
	switch {
	case endpoint == "", variable("OTEL_SDK_DISABLED") == "true", slices.Contains(exporters, "none"):
		return nil, nil
	case !slices.Contains(exporters, "otlp"):
		return nil, errors.New("OTEL_TRACES_EXPORTER must be otlp or none")
	}
	// The exporters would fall back to localhost. The value is not quoted, since a URL may hold a password.
	if u, err := url.Parse(endpoint); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("%s must be a URL that starts with http:// or https://", name)
	}
	switch name, protocol := otlpVariable("PROTOCOL"); strings.ToLower(protocol) {
	case "", "http/protobuf":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	default:
		return nil, fmt.Errorf("%s is %q, and must be http/protobuf or grpc", name, protocol)
	}
}

// variable reads one whose value is a word in any case.
func variable(name string) string { return strings.ToLower(strings.TrimSpace(os.Getenv(name))) }

// otlpVariable returns the variable for traces if that is set, and otherwise the one for all signals.
func otlpVariable(suffix string) (name, value string) {
	for _, name = range []string{"OTEL_EXPORTER_OTLP_TRACES_" + suffix, "OTEL_EXPORTER_OTLP_" + suffix} {
		if value = strings.TrimSpace(os.Getenv(name)); value != "" {
			break
		}
	}
	return name, value
}
