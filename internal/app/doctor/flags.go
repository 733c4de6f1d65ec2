package doctor

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"

	"github.com/swell-io/swell/internal/admin/hubflags"
	"github.com/swell-io/swell/internal/model/object"
)

// pluginMetric has a series for each admission plugin that has seen a request. Every plugin sees the API server's own
// writes, whatever kinds it cares for. No API lists the plugins.
var pluginMetric = regexp.MustCompile(
	`(?m)^apiserver_admission_controller_admission_duration_seconds_count\{name="(\w+)"`)

func (h *hub) checkPlugins(ctx context.Context, name string) error {
	client, err := discovery.NewDiscoveryClientForConfig(h.config)
	if err != nil {
		return err
	}
	metrics, err := client.RESTClient().Get().AbsPath("/metrics").SetHeader("Accept", "text/plain").Do(ctx).Raw()
	if err != nil {
		return fmt.Errorf("reading /metrics: %w", err)
	}
	series := pluginMetric.FindAllSubmatch(metrics, -1)
	if series == nil {
		return errors.New("the hub's /metrics names no admission plugin")
	}
	h.plugins = map[string]bool{}
	for _, match := range series {
		h.plugins[string(match[1])] = true
	}
	var effects []string
	for _, plugin := range hubflags.Plugins() {
		if h.plugins[plugin.Name] {
			effects = append(effects, plugin.Name+" "+plugin.Effect)
		}
	}
	if effects != nil {
		h.add(Warning, name, "admission plugins act on the templates: "+strings.Join(effects, "; "),
			"start kube-apiserver with "+hubflags.Flag(hubflags.DisablePlugins))
	}
	return nil
}

// A flagProbe is an object that the hub refuses as invalid if it lacks a flag.
type flagProbe struct {
	flag, problem string
	collection    *object.Ref
	fields        string
	// refusal is part of the hub's answer without the flag.
	refusal string
}

var flagProbes = []flagProbe{{
	flag: "allow-privileged", problem: "the hub refuses workloads with a privileged container",
	collection: &object.Ref{Version: "v1", Kind: "PodTemplate", Resource: "podtemplates"},
	fields: `"template": {"spec": {"containers": [
		{"name": "probe", "image": "probe", "securityContext": {"privileged": true}}]}}`,
	refusal: "privileged",
}, {
	flag: "service-cluster-ip-range", problem: "the hub refuses Services that ask for both IPv4 and IPv6",
	collection: &object.Ref{Version: "v1", Kind: "Service", Resource: "services"},
	fields:     `"spec": {"ipFamilyPolicy": "RequireDualStack", "ports": [{"port": 80}]}`,
	refusal:    "ipFamilyPolicy",
}}

func (h *hub) checkFlags(ctx context.Context, name string) error {
	var failures []error
	for _, p := range flagProbes {
		body := fmt.Appendf(nil, `{"apiVersion": "v1", "kind": %q, "metadata": {"generateName": "swell-doctor-"}, %s}`,
			p.collection.GetKind(), p.fields)
		err := h.client.Validate(ctx, p.collection.At(metav1.NamespaceSystem, ""), body)
		if apierrors.IsInvalid(err) && strings.Contains(err.Error(), p.refusal) {
			h.add(Warning, name, p.problem, "start kube-apiserver with "+hubflags.Flag(p.flag))
		} else {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}
