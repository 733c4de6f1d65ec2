package conformance

import (
	"context"
	"net/http"
	"slices"
	"strings"
)

// releaseBindings stands for Karmada's binding controllers, which let a deleted binding go. It is
// called again and again, so a request that fails is simply left to the next call.
func (c *client) releaseBindings(ctx context.Context) {
	for _, kind := range bindingKinds {
		bindings, _ := c.list(ctx, c.skeletons.of(kind), "")
		for _, b := range bindings {
			held := items(b, "metadata", "finalizers")
			rest := slices.DeleteFunc(slices.Clone(held), func(f any) bool {
				return strings.HasSuffix(text(f), "binding-controller")
			})
			if at(b, "metadata", "deletionTimestamp") != nil && len(rest) < len(held) {
				patch := object{"metadata": object{"finalizers": rest, "resourceVersion": at(b, "metadata", "resourceVersion")}}
				_, _ = c.send(ctx, http.MethodPatch, b, "", patch)
			}
		}
	}
}
