package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/skip"
)

// checkSkipped reports what users put into a skipped namespace, as many charts do with a Role in kube-system.
func (h *hub) checkSkipped(ctx context.Context, name string) error {
	settings := h.catalog.GetSettings()
	if settings == nil {
		settings = event.DefaultSettings()
	}
	skipped := skip.CompileNamespaces(settings.GetSkippedNamespaces())
	var namespaces []string
	failures := []error{h.each(ctx, api.Namespace, func(o gjson.Result) {
		if namespace := o.Get("metadata.name").Str; skipped.Skips(namespace) {
			namespaces = append(namespaces, namespace)
		}
	})}
	for _, namespace := range namespaces {
		written, err := h.writtenByUsers(ctx, namespace)
		failures = append(failures, err)
		if written != nil {
			h.add(Warning, name, fmt.Sprintf("the namespace %s is skipped, so no member gets %s", namespace, some(written)),
				skipped.Remedy(namespace))
		}
	}
	return errors.Join(failures...)
}

func (h *hub) writtenByUsers(ctx context.Context, namespace string) (titles []string, refusal error) {
	for _, k := range h.served.Kinds {
		if !k.Namespaced || (skip.APIs{}).Skips(k.Collection.GVK()) {
			continue
		}
		query := kube.Query{Collection: k.Collection.At(namespace, ""), MetadataOnly: true}
		_, err := h.client.List(ctx, query, func(raw []byte) error {
			if o := gjson.ParseBytes(raw); isUsers(o) {
				titles = append(titles, title(k.Collection.GroupKind(), o))
			}
			return nil
		})
		// Other checks report a kind that nobody can read.
		if apierrors.IsForbidden(err) {
			refusal = err
		}
	}
	slices.Sort(titles)
	return titles, refusal
}

// ownManagers are the field managers of the hub's own programs.
var ownManagers = []string{"kube-apiserver", "kube-controller-manager", api.FieldManager}

// isUsers reports whether an object is neither the hub's own, nor a right of Swell's services, nor Helm's record.
func isUsers(o gjson.Result) bool {
	labels := o.Get("metadata.labels").Map()
	if labels["app.kubernetes.io/name"].Str == "swell" || labels["owner"].Str == "helm" {
		return false
	}
	return slices.ContainsFunc(o.Get("metadata.managedFields.#.manager").Array(), func(manager gjson.Result) bool {
		return !slices.Contains(ownManagers, manager.Str)
	})
}
