package install

import (
	"context"
	_ "embed"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
)

//go:embed protection.yaml
var protection string

// What deletion protection rests on. The hub's recommended flags turn the plugin off, since it would also enforce the
// admission policies that are meant for members.
const (
	ProtectedSelector = "resourcetemplate.karmada.io/deletion-protected=Always"
	ProtectionPlugin  = "ValidatingAdmissionPolicy"
	ProtectionRemedy  = "leave " + ProtectionPlugin + " out of the hub's --disable-admission-plugins, " +
		"or list it in the chart's hub.bare.apiServer.keepAdmissionPlugins"
)

// The actions that leave a hub without deletion protection.
const (
	Unserved Action = "skipped (deletion protection needs Kubernetes 1.30 or later)"
	Refused  Action = "skipped (this user may not write it, so the deletion-protection label has no effect)"
)

// Protection makes a hub that runs ProtectionPlugin refuse to delete an object with Karmada's deletion-protection
// label. It is for a hub whose CRDs are Swell's, since Karmada's webhook does that on its own hubs.
func Protection(ctx context.Context, config *rest.Config) (results []Result, err error) {
	all, err := manifests(config, protection)
	if err != nil {
		return nil, err
	}
	for _, m := range all {
		action, err := m.apply(ctx, m.get(ctx))
		switch {
		case apierrors.IsNotFound(err):
			action = Unserved
		case apierrors.IsForbidden(err):
			action = Refused
		case err != nil:
			return results, fmt.Errorf("installing %s: %w", m.title(), err)
		}
		results = append(results, Result{m.title(), action})
	}
	return results, nil
}
