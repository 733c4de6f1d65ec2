package program

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/infra/tracing"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/testing/otlptest"
)

func TestOTELVariables(t *testing.T) {
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT=URL "
	for _, c := range []struct{ variables, service, refusal string }{
		{variables: ""},
		{variables: endpoint, service: "swell-test"},
		{variables: "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=URL/v1/traces", service: "swell-test"},
		{variables: endpoint + "OTEL_EXPORTER_OTLP_PROTOCOL=grpc OTEL_SERVICE_NAME=hub-a", service: "hub-a"},
		{variables: endpoint + "OTEL_SDK_DISABLED=TRUE"},
		{variables: endpoint + "OTEL_TRACES_EXPORTER=none"},
		{variables: endpoint + "OTEL_TRACES_SAMPLER=always_off"},
		{variables: endpoint + "OTEL_TRACES_EXPORTER=zipkin", refusal: "must be otlp or none"},
		{variables: endpoint + "OTEL_EXPORTER_OTLP_PROTOCOL=http/json", refusal: "must be http/protobuf or grpc"},
		{variables: endpoint + "OTEL_RESOURCE_ATTRIBUTES=hub", refusal: "must be KEY=VALUE pairs"},
		{variables: "OTEL_EXPORTER_OTLP_ENDPOINT=no-scheme", refusal: "OTEL_EXPORTER_OTLP_ENDPOINT must be a URL"},
	} {
		t.Run(c.variables, func(t *testing.T) {
			receiver := otlptest.Start(t)
			for _, entry := range os.Environ() {
				if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "OTEL_") {
					t.Setenv(name, "")
				}
			}
			for entry := range strings.FieldsSeq(c.variables) {
				name, value, _ := strings.Cut(entry, "=")
				t.Setenv(name, strings.Replace(value, "URL", receiver.URL, 1))
			}
			s, output := settings.New(), &bytes.Buffer{}
			root := NewRoot("swell-test", "", s)
			s.ProcessFlags(root.Flags())
			root.Run = func(*cobra.Command, []string) { tracing.Root("step", object.Key{Name: "web"}).End(nil) }
			root.SetArgs([]string{})
			root.SetErr(output)
			if status := Run(root); (status != 0) != (c.refusal != "") || !strings.Contains(output.String(), c.refusal) {
				t.Fatalf("status %d and %q, want %q", status, output, c.refusal)
			}
			var services []string
			for _, span := range receiver.Spans() {
				services = append(services, span.Attributes["service.name"])
			}
			if service := strings.Join(services, ","); service != c.service {
				t.Errorf("got spans of %q, want %q", service, c.service)
			}
		})
	}
}
