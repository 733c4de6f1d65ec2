package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// Kinds are a hub's kinds. They can be found by any name that kubectl takes.
type Kinds []*event.Resource

func aliases(r *event.Resource) []string {
	return append([]string{r.GetRef().GetResource(), strings.ToLower(r.GetRef().GetKind())}, r.GetShortNames()...)
}

// named reports whether text is one of a kind's names, perhaps followed by its group or its version and group.
func named(r *event.Resource, text string) bool {
	name, qualifier, qualified := strings.Cut(strings.ToLower(text), ".")
	version, group, _ := strings.Cut(qualifier, ".")
	versioned := group == r.Kind().Group && slices.Contains(r.GetVersions(), version)
	return slices.Contains(aliases(r), name) && (!qualified || qualifier == r.Kind().Group || versioned)
}

// precedence is lower for the kind that gets a name which several have: Kubernetes' own, as in kubectl.
func precedence(r *event.Resource) int {
	switch {
	case r.GetRemoved():
		return 3
	case r.GetCustom():
		return 2
	case r.Kind().Group != "":
		return 1
	}
	return 0
}

func (k Kinds) find(text string) (*event.Resource, error) {
	found := slices.DeleteFunc(slices.Clone(k), func(r *event.Resource) bool { return !named(r, text) })
	slices.SortStableFunc(found, func(a, b *event.Resource) int { return cmp.Compare(precedence(a), precedence(b)) })
	switch {
	case len(found) == 0:
		return nil, fmt.Errorf("the hub has no kind %q%s", text, k.suggest(text))
	case len(found) > 1 && precedence(found[0]) == precedence(found[1]):
		return nil, fmt.Errorf("%q is ambiguous: write %s or %s", text, fullName(found[0]), fullName(found[1]))
	}
	return found[0], nil
}

func fullName(r *event.Resource) string {
	return strings.TrimSuffix(r.GetRef().GetResource()+"."+r.Kind().Group, ".")
}

func (k Kinds) suggest(text string) (hint string) {
	least := 1 + min(2, len(text)/3)
	for _, r := range k {
		for _, alias := range aliases(r) {
			if d := levenshtein.ComputeDistance(strings.ToLower(text), alias); d < least {
				hint, least = ": did you mean "+alias+"?", d
			}
		}
	}
	return hint
}

// An ObjectRef names an object as a user would to kubectl.
type ObjectRef struct {
	// Kind is a kind's plural, singular or short name, with or without its group: deploy, deployments.apps.
	Kind string
	Name string
	// Namespace is ignored for a cluster-scoped kind. In a request, it is empty for the default one.
	Namespace string
}

func (r ObjectRef) validate() error {
	if r.Kind == "" || r.Name == "" || strings.Contains(r.Name, "/") {
		return errors.New("name one object, as KIND/NAME or KIND NAME: deploy/web")
	}
	return nil
}

// Resolve returns the key of an object, which need not exist.
func (k Kinds) Resolve(ref ObjectRef) (object.Key, error) {
	if err := ref.validate(); err != nil {
		return object.Key{}, err
	}
	r, err := k.find(ref.Kind)
	if err != nil {
		return object.Key{}, err
	}
	if !r.GetNamespaced() {
		ref.Namespace = ""
	}
	return object.Key{Kind: r.Kind(), Namespace: ref.Namespace, Name: ref.Name}, nil
}

// WatchedNames returns the full name of each kind that Swell watches, such as deployments.apps.
func (k Kinds) WatchedNames() []string {
	var names []string
	for _, r := range k {
		if r.Watched() {
			names = append(names, fullName(r))
		}
	}
	return names
}

// kinds returns the hub's kinds, as the log last knew them.
func (c *call) kinds(ctx context.Context) (Kinds, error) {
	e, err := c.log.LastCatalog(ctx)
	if errors.Is(err, eventlog.ErrNoEvent) {
		return nil, errors.New("the log does not hold the hub's kinds yet: " +
			"check that the bridge runs and reaches the hub")
	}
	return e.GetCatalog().GetResources(), err
}

func (c *call) findKind(ctx context.Context, name string) (*event.Resource, error) {
	kinds, err := c.kinds(ctx)
	if err != nil {
		return nil, err
	}
	return kinds.find(name)
}

func (c *call) findKinds(ctx context.Context, names []string) ([]object.Kind, error) {
	var all []object.Kind
	for _, name := range names {
		r, err := c.findKind(ctx, name)
		if err != nil {
			return nil, err
		}
		all = append(all, r.Kind())
	}
	return all, nil
}

func (c *call) resolve(ctx context.Context, ref ObjectRef) (object.Key, error) {
	kinds, err := c.kinds(ctx)
	if err != nil {
		return object.Key{}, err
	}
	ref.Namespace = c.namespaceOrDefault(ref.Namespace)
	return kinds.Resolve(ref)
}
