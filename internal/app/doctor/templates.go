package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/admin/wrap"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// The checks in this file find objects that are meant for members and act at the hub.

const wrapRemedy = "delete it, and apply its manifest through `swell wrap`"

var apiServices = object.Kind{Group: "apiregistration.k8s.io", Kind: "APIService"}

// isClaimed reports whether a policy propagates an object.
func isClaimed(o gjson.Result) bool {
	labels := o.Get("metadata.labels").Map()
	return labels[api.Scopes[0].PolicyIDLabel].Exists() || labels[api.Scopes[1].PolicyIDLabel].Exists()
}

func title(kind object.Kind, o gjson.Result) string {
	return api.Title(object.Key{Kind: kind, Namespace: o.Get("metadata.namespace").Str, Name: o.Get("metadata.name").Str})
}

func (h *hub) checkAPIServices(ctx context.Context, name string) error {
	return h.each(ctx, apiServices, func(o gjson.Result) {
		available := o.Get(`status.conditions.#(type=="Available")`)
		if o.Get("spec.service").IsObject() && available.Get("status").Str != "True" {
			h.add(Error, name, fmt.Sprintf("%s is not available (%s), so no namespace can be deleted",
				title(apiServices, o), available.Get("message")), "if its server runs in members, "+wrapRemedy)
		}
	})
}

// checkConversions reports a conversion webhook behind a Service. A bare hub runs no pod that could answer.
func (h *hub) checkConversions(ctx context.Context, name string) error {
	return h.each(ctx, event.CRDs.GroupKind(), func(crd gjson.Result) {
		if crd.Get("spec.conversion.webhook.clientConfig.service").IsObject() {
			h.add(Error, name, fmt.Sprintf("the CRD %s has a conversion webhook that runs only in members, "+
				"so the hub can neither take nor show a %s in another version than it is stored in",
				crd.Get("metadata.name"), crd.Get("spec.names.kind")),
				"apply the CRD's manifest through `swell wrap`, which gives the hub one without the webhook")
		}
	})
}

// admissionPlugins names the plugin that makes each kind act.
var admissionPlugins = map[string]string{
	"MutatingWebhookConfiguration":     "MutatingAdmissionWebhook",
	"ValidatingWebhookConfiguration":   "ValidatingAdmissionWebhook",
	"MutatingAdmissionPolicy":          "MutatingAdmissionPolicy",
	"MutatingAdmissionPolicyBinding":   "MutatingAdmissionPolicy",
	"ValidatingAdmissionPolicy":        "ValidatingAdmissionPolicy",
	"ValidatingAdmissionPolicyBinding": "ValidatingAdmissionPolicy",
}

func (h *hub) checkActingTemplates(ctx context.Context, name string) error {
	var failures []error
	for _, kind := range wrap.ActingKinds {
		plugin, isAdmission := admissionPlugins[kind.Kind]
		if kind == apiServices || isAdmission && h.plugins != nil && !h.plugins[plugin] {
			continue
		}
		failures = append(failures, h.each(ctx, kind, func(o gjson.Result) {
			remedy := wrapRemedy
			if isAdmission {
				remedy = "disable the admission plugin " + plugin + ", or " + remedy
			}
			switch {
			case o.Get("webhooks.#(clientConfig.service)").Exists():
				h.add(Error, name, title(kind, o)+" makes the hub call a Service, and no pod runs there", remedy)
			case isClaimed(o):
				h.add(Warning, name, title(kind, o)+" is propagated, and also acts at the hub", remedy)
			}
		}))
	}
	return errors.Join(failures...)
}

// checkGrants reports propagated role bindings that name users or groups. One that names only service accounts gives
// nobody anything, until someone makes a token for one at the hub.
func (h *hub) checkGrants(ctx context.Context, name string) error {
	var failures []error
	for _, kindName := range []string{"ClusterRoleBinding", "RoleBinding"} {
		kind := object.Kind{Group: "rbac.authorization.k8s.io", Kind: kindName}
		var granting []string
		failures = append(failures, h.each(ctx, kind, func(o gjson.Result) {
			if isClaimed(o) && o.Get(`subjects.#(kind!="ServiceAccount")`).Exists() {
				granting = append(granting, strings.TrimPrefix(title(kind, o), kindName+" "))
			}
		}))
		if granting != nil {
			h.add(Warning, name,
				fmt.Sprintf("these %ss are propagated, and also give users or groups rights at the hub: %s",
					kindName, some(granting)),
				"if they are meant only for members, delete them and apply them through `swell wrap --kind "+kindName+"`")
		}
	}
	return errors.Join(failures...)
}
