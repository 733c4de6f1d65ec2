package doctor

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/admin/install"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/skip"
)

// checkProtection reports objects that are labelled as protected, on a hub that would let anyone delete them.
func (h *hub) checkProtection(ctx context.Context, name string) (refusal error) {
	if h.plugins == nil || h.plugins[install.ProtectionPlugin] {
		return nil
	}
	var titles []string
	for _, k := range h.served.Kinds {
		if (skip.APIs{}).Skips(k.Collection.GVK()) {
			continue
		}
		query := kube.Query{Collection: k.Collection, Labels: install.ProtectedSelector, MetadataOnly: true}
		_, err := h.client.List(ctx, query, func(raw []byte) error {
			titles = append(titles, api.Title(kube.KeyOf(k.Collection, raw)))
			return nil
		})
		// Other checks report a kind that nobody can read.
		if apierrors.IsForbidden(err) {
			refusal = err
		}
	}
	if titles != nil {
		slices.Sort(titles)
		h.add(Error, name, "these objects are labelled as protected, and can be deleted all the same: "+some(titles),
			install.ProtectionRemedy)
	}
	return refusal
}
