package preflight

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

// pluginMetric has a series for each admission plugin that has seen a request. Every plugin sees the API server's own
// writes, whatever kinds it cares for. No API lists the plugins.
var pluginMetric = regexp.MustCompile(
	`(?m)^apiserver_admission_controller_admission_duration_seconds_count\{name="(\w+)"`)

// AdmissionPlugins returns the names of those that a hub runs.
func AdmissionPlugins(ctx context.Context, config *rest.Config) (map[string]bool, error) {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	metrics, err := client.RESTClient().Get().AbsPath("/metrics").SetHeader("Accept", "text/plain").Do(ctx).Raw()
	if err != nil {
		return nil, fmt.Errorf("reading /metrics: %w", err)
	}
	series := pluginMetric.FindAllSubmatch(metrics, -1)
	if series == nil {
		return nil, errors.New("the hub's /metrics names no admission plugin")
	}
	plugins := map[string]bool{}
	for _, match := range series {
		plugins[string(match[1])] = true
	}
	return plugins, nil
}
