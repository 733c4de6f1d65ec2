package doctor

import (
	"context"

	"github.com/swell-io/swell/internal/admin/install"
)

// checkProtection reports objects that are labelled as protected, on a hub that would let anyone delete them.
func (h *hub) checkProtection(ctx context.Context, name string) error {
	if h.plugins == nil || h.plugins[install.ProtectionPlugin] {
		return nil
	}
	titles, refusal := h.findTemplates(ctx, templateSearch{labels: install.ProtectedSelector})
	if titles != nil {
		h.add(Error, name, "these objects are labelled as protected, and can be deleted all the same: "+some(titles),
			install.ProtectionRemedy)
	}
	return refusal
}
