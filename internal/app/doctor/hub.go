package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/client-go/rest"

	"github.com/swell-io/swell/internal/admin/hubflags"
	"github.com/swell-io/swell/internal/admin/install"
	"github.com/swell-io/swell/internal/admin/membership"
	"github.com/swell-io/swell/internal/admin/preflight"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A hub is the state of the checks of a hub.
type hub struct {
	*Part
	config *rest.Config
	// catalog is nil if the log cannot be read. Swell's default settings are assumed then.
	catalog *event.Catalog

	client *kube.Client
	served kube.Served
	// registry is nil unless Swell delivers from this hub.
	registry *membership.Registry
	// plugins are the admission plugins that the hub runs; nil if that is not known.
	plugins map[string]bool
}

func (h *hub) check(ctx context.Context) {
	var err error
	h.client, err = kube.New(h.config, kube.Limits{})
	if err == nil {
		h.served, err = h.client.Discover(ctx)
	}
	if err != nil {
		h.add(Error, "reachable", err.Error(), "give --kubeconfig and --context those of a running hub")
		return
	}
	h.run(ctx, "log", h.checkLog)
	h.run(ctx, "crds", h.checkCRDs)
	h.run(ctx, "api-services", h.checkAPIServices)
	h.run(ctx, "namespaces", h.checkTerminating)
	if !h.delivers(ctx) {
		return
	}
	h.run(ctx, "controllers", h.checkControllers)
	h.run(ctx, "admission-plugins", h.checkPlugins)
	h.run(ctx, "deletion-protection", h.checkProtection)
	h.run(ctx, "api-server-flags", h.checkFlags)
	h.run(ctx, "conversion-webhooks", h.checkConversions)
	h.run(ctx, "acting-templates", h.checkActingTemplates)
	h.run(ctx, "granting-templates", h.checkGrants)
	h.run(ctx, "skipped-namespaces", h.checkSkipped)
}

// run makes one check, which reports its findings under the name that it is given.
func (h *hub) run(ctx context.Context, name string, check func(ctx context.Context, name string) error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	h.failed(name, check(ctx, name))
}

// each visits the objects of a kind, if the hub serves it.
func (h *hub) each(ctx context.Context, kind object.Kind, visit func(o gjson.Result)) error {
	served, found := h.served.Find(kind)
	if !found {
		return nil
	}
	_, err := h.client.List(ctx, kube.Query{Collection: served.Collection}, func(raw []byte) error {
		visit(gjson.Parse(string(raw)))
		return nil
	})
	return err
}

func (h *hub) checkLog(ctx context.Context, name string) error {
	id, err := h.client.ID(ctx)
	if h.catalog.CheckHub(id) != nil {
		h.catalog = nil
		h.add(Error, name, "the log belongs to another hub",
			"give --kubeconfig and --nats-url, --nats-prefix or --data-dir of the same installation")
	}
	return err
}

func (h *hub) checkCRDs(ctx context.Context, name string) error {
	const remedy = "run `swell install`"
	if err := h.served.CheckCRDs(); err != nil {
		h.add(Error, name, "the hub lacks the CRDs of policies or bindings", remedy+", or check --kubeconfig")
		return nil //nolint:nilerr // It is the finding.
	}
	pending, err := install.Pending(ctx, h.config)
	names := map[install.Action][]string{}
	for _, crd := range pending {
		names[crd.Action] = append(names[crd.Action], crd.Name)
	}
	if missing := names[install.Created]; missing != nil {
		h.add(Warning, name, "the hub lacks the CRDs "+some(missing), remedy)
	}
	if different := names[install.Upgraded]; different != nil {
		h.add(Warning, name, "these CRDs are not those of this version of Swell: "+some(different), remedy)
	}
	return err
}

// delivers reports whether the hub is one that Swell delivers from. Only such a hub has to be inert, and has members.
// Without a log, every hub is taken for one unless it is Karmada's.
func (h *hub) delivers(ctx context.Context) bool {
	if h.catalog != nil && !h.catalog.GetSettings().GetDeliver() {
		return false
	}
	registry, err := membership.Open(ctx, h.client)
	switch refused := errors.Is(err, preflight.ErrRefused); {
	case err == nil:
		h.registry = registry
	case refused && h.catalog == nil:
		return false
	case refused:
		h.add(Error, "karmada", err.Error(), "stop Karmada as docs/takeover.md says, or run Swell without --deliver")
		return false
	case h.served.CheckCRDs() == nil:
		h.failed("members", err)
	}
	return true
}

func (h *hub) checkControllers(ctx context.Context, name string) error {
	err := preflight.CheckControllers(ctx, h.client)
	if errors.Is(err, preflight.ErrRefused) {
		h.add(Error, name, err.Error(), "restart kube-controller-manager with that flag, or use another API server")
		return nil
	}
	return err
}

// stuckAfter is how long a namespace may take to go. Its bindings wait for their copies, so it is not at once.
const stuckAfter = time.Minute

func (h *hub) checkTerminating(ctx context.Context, name string) error {
	return h.each(ctx, object.Kind{Kind: "Namespace"}, func(namespace gjson.Result) {
		deleted := namespace.Get("metadata.deletionTimestamp")
		if !deleted.Exists() || time.Since(deleted.Time()) < stuckAfter {
			return
		}
		problem := fmt.Sprintf("the namespace %s has been terminating since %s", namespace.Get("metadata.name"), deleted)
		reason, remedy := terminationBlocker(namespace.Get("status.conditions"))
		h.add(Error, name, problem+": "+reason, remedy)
	})
}

// terminationBlocker reads the conditions that the namespace controller gives a namespace which it cannot empty.
func terminationBlocker(conditions gjson.Result) (reason, remedy string) {
	message := func(conditionType string) string {
		return conditions.Get(`#(status=="True")#|#(type=="` + conditionType + `").message`).Str
	}
	if reason := message("NamespaceDeletionDiscoveryFailure"); reason != "" {
		return reason, "delete the APIService of that group, and apply it through `swell wrap`"
	}
	if reason := message("NamespaceDeletionContentFailure"); reason != "" {
		return reason, "remove the webhook or policy that the message names, and apply it through `swell wrap`"
	}
	if reason := message("NamespaceFinalizersRemaining"); reason != "" {
		return reason, "Karmada's finalizers wait for a member, which `swell get work` names. " +
			"Take any other off the templates, since its controller does not run at the hub"
	}
	if reason := message("NamespaceContentRemaining"); reason != "" {
		return reason, "delete those objects. A Pod with a nodeName needs --force, since the hub has no kubelet"
	}
	return "no controller empties it", "run kube-controller-manager with " + hubflags.Controllers()
}
