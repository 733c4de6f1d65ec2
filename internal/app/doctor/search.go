package doctor

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/skip"
)

// A templateSearch narrows findTemplates. Each field is optional.
type templateSearch struct {
	namespace string
	labels    string // A label selector.
	// keeps is asked about each object, of which it gets only the metadata.
	keeps func(collection *object.Ref, raw []byte) bool
}

// findTemplates searches every kind that can be propagated, and returns the sorted titles of what it finds. If the
// hub forbids a list, it goes on, and returns that refusal too. Other checks report a kind that nobody can read.
func (h *hub) findTemplates(ctx context.Context, s templateSearch) (titles []string, refusal error) {
	for _, k := range h.served.Kinds {
		if s.namespace != "" && !k.Namespaced || (skip.APIs{}).Skips(k.Collection.GVK()) {
			continue
		}
		query := kube.Query{Collection: k.Collection.At(s.namespace, ""), Labels: s.labels, MetadataOnly: true}
		_, err := h.client.List(ctx, query, func(raw []byte) error {
			if s.keeps == nil || s.keeps(k.Collection, raw) {
				titles = append(titles, api.Title(kube.KeyOf(k.Collection, raw)))
			}
			return nil
		})
		if apierrors.IsForbidden(err) {
			refusal = err
		}
	}
	slices.Sort(titles)
	return titles, refusal
}
