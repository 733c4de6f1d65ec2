package debug

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/object"
)

// kinds resolves the names that kubectl takes for them.
type kinds []*event.Resource

func aliases(r *event.Resource) []string {
	return append([]string{r.GetRef().GetResource(), strings.ToLower(r.GetRef().GetKind())}, r.GetShortNames()...)
}

// named reports whether text is one of a kind's names, perhaps followed by its group or its version and group.
func named(r *event.Resource, text string) bool {
	name, qualifier, qualified := strings.Cut(strings.ToLower(text), ".")
	version, group, _ := strings.Cut(qualifier, ".")
	return slices.Contains(aliases(r), name) &&
		(!qualified || qualifier == r.Kind().Group || group == r.Kind().Group && slices.Contains(r.GetVersions(), version))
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

func (k kinds) find(text string) (*event.Resource, error) {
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

func (k kinds) suggest(text string) (hint string) {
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

func (k kinds) findAll(texts []string) ([]object.Kind, error) {
	var all []object.Kind
	for _, text := range texts {
		r, err := k.find(text)
		if err != nil {
			return nil, err
		}
		all = append(all, r.Kind())
	}
	return all, nil
}

var errNoObject = errors.New("name one object, as KIND/NAME or KIND NAME: deploy/web")

// object reads KIND/NAME or KIND NAME.
func (k kinds) object(args []string, namespace string) (object.Key, error) {
	kind, name, _ := strings.Cut(strings.Join(args, "/"), "/")
	if kind == "" || name == "" || strings.Contains(name, "/") {
		return object.Key{}, errNoObject
	}
	r, err := k.find(kind)
	if err != nil {
		return object.Key{}, err
	}
	if !r.GetNamespaced() {
		return object.Key{Kind: r.Kind(), Name: name}, nil
	}
	return object.Key{Kind: r.Kind(), Namespace: namespace, Name: name}, nil
}

// home returns the namespace that was given or, without one, an export's only one or "default".
func (s *session) home(namespace string) string {
	return cmp.Or(namespace, s.log.Namespace, metav1.NamespaceDefault)
}

// openFor opens the log, and resolves the object that the arguments name.
func (s *session) openFor(ctx context.Context, args []string, namespace string) (object.Key, error) {
	if len(args) == 0 {
		return object.Key{}, errNoObject
	}
	if err := s.open(ctx); err != nil {
		return object.Key{}, err
	}
	k, err := s.kinds(ctx)
	if err != nil {
		return object.Key{}, err
	}
	return k.object(args, s.home(namespace))
}
