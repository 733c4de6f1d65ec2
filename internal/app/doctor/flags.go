package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/admin/hubflags"
	"github.com/swell-io/swell/internal/admin/install"
	"github.com/swell-io/swell/internal/admin/preflight"
	"github.com/swell-io/swell/internal/model/object"
)

func (h *hub) checkPlugins(ctx context.Context, name string) (err error) {
	h.plugins, err = preflight.AdmissionPlugins(ctx, h.config)
	if err != nil {
		return err
	}
	var effects []string
	for _, plugin := range hubflags.Plugins() {
		// Deletion protection needs that one, and checkActingTemplates finds the members' policies that it would enforce.
		if h.plugins[plugin.Name] && plugin.Name != install.ProtectionPlugin {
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
