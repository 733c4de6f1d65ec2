package conformance

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
)

var (
	policyKinds  = []string{"PropagationPolicy", "ClusterPropagationPolicy"}
	bindingKinds = []string{"ResourceBinding", "ClusterResourceBinding"}
)

// A view lists each kind from the hub at most once, and remembers the first error.
type view struct {
	*client
	lists map[string][]object
	err   error
	// firstIDs holds the permanent ID first seen on each binding, by UID. It outlives the view.
	firstIDs map[string]string
}

// owned returns a case's objects of a kind: those in its namespace or, being cluster-scoped, named after it.
func (v *view) owned(ctx context.Context, c *Case, like object) []object {
	key := text(like, "apiVersion") + text(like, "kind")
	if _, ok := v.lists[key]; !ok {
		all, err := v.list(ctx, like, "")
		if v.lists[key] = all; v.err == nil && !errors.Is(err, errNotServed) {
			v.err = err
		}
	}
	return slices.DeleteFunc(slices.Clone(v.lists[key]), func(o object) bool {
		if namespace := text(o, "metadata", "namespace"); namespace != "" {
			return namespace != c.name
		}
		return !strings.HasPrefix(text(o, "metadata", "name"), c.name+".")
	})
}

// state is a case's policies, claims and bindings, with what differs from run to run (identifiers,
// versions, the order of sets) put into words.
func (v *view) state(ctx context.Context, c *Case) (object, error) {
	state, names, templates := object{}, map[string]string{}, map[string]object{}
	for _, kind := range policyKinds {
		for _, p := range v.owned(ctx, c, v.skeletons.of(kind)) {
			id := permanentID(p)
			if id == "" {
				id = text(p, "metadata", "uid")
			}
			names[id], state[title(p)] = "id of "+title(p), "exists"
		}
	}
	var bindings []object
	for _, kind := range bindingKinds {
		bindings = append(bindings, v.owned(ctx, c, v.skeletons.of(kind))...)
	}
	for _, b := range bindings {
		uid, id := text(b, "metadata", "uid"), permanentID(b)
		if v.firstIDs[uid] == "" {
			v.firstIDs[uid] = id
		}
		if id != "" && id == v.firstIDs[uid] {
			names[id] = "id of " + title(b)
		}
	}
	for _, kind := range c.kinds {
		for _, o := range v.owned(ctx, c, kind) {
			templates[text(o, "metadata", "uid")], state[title(o)] = o, marks(o, names)
		}
	}
	for _, b := range bindings {
		state[title(b)] = describeBinding(b, names, templates)
	}
	return state, v.err
}

func permanentID(o object) string {
	return text(o, "metadata", "labels", strings.ToLower(text(o, "kind"))+".karmada.io/permanent-id")
}

// marks is an object's labels and annotations, less Swell's own and a Job's UID.
func marks(o object, names map[string]string) object {
	out := object{}
	for _, field := range []string{"labels", "annotations"} {
		kept := object{}
		for key, value := range child(o, "metadata", field) {
			switch {
			case strings.Contains(key, "swell.io/"), strings.HasSuffix(key, "controller-uid"):
				continue
			case strings.HasSuffix(key, ".karmada.io/permanent-id"), strings.Contains(key, "/depended-by-"):
				if value = names[text(value)]; value == "" {
					value = "an unknown or changed id"
				}
			case key == "resourcebinding.karmada.io/dependencies":
				var references []any
				if json.Unmarshal([]byte(text(value)), &references) == nil {
					value = sorted(references)
				}
			}
			kept[key] = value
		}
		if len(kept) > 0 {
			out[field] = kept
		}
	}
	return out
}

func describeBinding(b object, names map[string]string, templates map[string]object) object {
	uid := func(reference object) string {
		if templates[text(reference, "uid")] == nil {
			return "of no object"
		}
		return "of the template"
	}
	out, spec := marks(b, names), merged(nil, child(b, "spec"))
	resource := child(spec, "resource")
	// A version that is no number stays as it is, and so matches no recording.
	current, _ := strconv.Atoi(text(templates[text(resource, "uid")], "metadata", "resourceVersion"))
	switch named, _ := strconv.Atoi(text(resource, "resourceVersion")); {
	case named > 0 && named == current:
		resource["resourceVersion"] = "current"
	case named > 0 && named < current:
		resource["resourceVersion"] = "older"
	}
	resource["uid"] = uid(resource)
	spec["requiredBy"] = sorted(items(spec, "requiredBy"))
	var owners []any
	for _, owner := range items(b, "metadata", "ownerReferences") {
		owners = append(owners, merged(child(owner), object{"uid": uid(child(owner))}))
	}
	out["spec"], out["ownerReferences"], out["finalizers"] = spec, sorted(owners),
		sorted(items(b, "metadata", "finalizers"))
	return out
}
