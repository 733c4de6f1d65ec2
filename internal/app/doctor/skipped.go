package doctor

import (
	"context"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/selector"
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
		written, err := h.findTemplates(ctx, templateSearch{namespace: namespace, keeps: isUsers})
		failures = append(failures, err)
		if written != nil {
			h.add(Warning, name, fmt.Sprintf("the namespace %s is skipped, so no member gets %s", namespace, some(written)),
				skipped.Remedy(namespace))
		}
	}
	return errors.Join(failures...)
}

// isUsers reports whether an object is neither the hub's own, nor Swell's, nor one that a controller or Helm keeps.
func isUsers(collection *object.Ref, raw []byte) bool {
	key, body := kube.KeyOf(collection, raw), func() []byte { return raw }
	meta := &object.Meta{Ref: collection.At(key.Namespace, key.Name), Labels: map[string]string{}}
	for name, value := range gjson.GetBytes(raw, "metadata.labels").ForEach {
		meta.Labels[name.Str] = value.Str
	}
	bySwell := gjson.GetBytes(raw, `metadata.managedFields.#(manager=="`+api.FieldManager+`")`).Exists()
	return !bySwell && !selector.MadeByHub(meta, body) && selector.Derived(meta, body) == ""
}
