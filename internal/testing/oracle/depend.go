package oracle

import (
	"encoding/json"
	"slices"
)

// declared returns the dependencies in a binding's annotation.
func declared(b *Object) (all []reference) {
	if json.Unmarshal([]byte(b.GetAnnotations()["resourcebinding.karmada.io/dependencies"]), &all) != nil {
		return nil
	}
	return all
}

func (h *hub) propagates(b *Object) bool {
	return h.settings.GetPropagateDeps() && field[bool](b, "spec", "propagateDeps") &&
		b.GetNamespace() != "" && !deleting(b)
}

func (h *hub) requirers(t *Object) (all []*Object) {
	for _, b := range h.bindings {
		if h.propagates(b) && b.GetNamespace() == t.GetNamespace() && !ownSecrets[title(t)] &&
			slices.ContainsFunc(declared(b), func(r reference) bool { return r.match(t) > byKind }) {
			all = append(all, b)
		}
	}
	return all
}

// mounted returns the ConfigMaps and Secrets that a Deployment's volumes and envFrom name.
func mounted(deployment *Object) (all []reference) {
	type named struct{ Name, SecretName string }
	type source struct{ ConfigMap, Secret, ConfigMapRef, SecretRef named }
	pod := field[struct {
		Volumes    []source
		Containers []struct{ EnvFrom []source }
	}](deployment, "spec", "template", "spec")
	sources := slices.Clone(pod.Volumes)
	for _, c := range pod.Containers {
		sources = append(sources, c.EnvFrom...)
	}
	for _, s := range sources {
		if name := s.ConfigMap.Name + s.ConfigMapRef.Name; name != "" {
			all = append(all, reference{Kind: "ConfigMap", Name: name})
		}
		if name := s.Secret.SecretName + s.SecretRef.Name; name != "" {
			all = append(all, reference{Kind: "Secret", Name: name})
		}
	}
	return all
}

// builtIn reports whether t is a Deployment to which no interpreter rule can apply, so that its replicas and
// dependencies are where Kubernetes has them.
func (h *hub) builtIn(t *Object) bool {
	return t.GetAPIVersion() == "apps/v1" && t.GetKind() == "Deployment" && len(h.settings.GetRules()) == 0 &&
		!slices.ContainsFunc(h.rules, func(r *Object) bool {
			target := field[string](r, "spec", "target", "kind")
			return target == "" || target == t.GetKind()
		})
}
