// Package selector compiles what policies and dependencies say about the objects they mean.
package selector

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/validation/field"

	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// Closeness says how exactly a term names an object: Karmada's implicit priority.
type Closeness int

// From no match to the closest. Terms that name no kind come first, ordered among themselves as the others are.
// Of two such terms that are otherwise alike, one that names a group is closer.
const (
	Mismatch Closeness = iota
	ByWildcard
	ByGroup
	ByWildcardAndLabels
	ByGroupAndLabels
	ByWildcardAndName
	ByGroupAndName
	ByKind
	ByLabels
	ByName
)

func (c Closeness) String() string {
	return [...]string{
		"not at all", "by a wildcard", "by its API group", "by a wildcard and labels", "by its API group and labels",
		"by a wildcard and its name", "by its API group and name", "by kind", "by labels", "by name",
	}[c]
}

// A Term selects objects of one kind or, with a wildcard, of many.
type Term struct {
	Kind      object.Kind     // Its group and its kind may each be Any.
	Version   string          // May be Any.
	Namespace string          // Empty for any.
	Pattern   string          // Of namespaces, for path.Match. Empty for any, and for cluster-scoped objects too.
	Name      string          // Empty for any.
	Labels    labels.Selector // Nil for any. Always nil if Name is set, which overrules labels.
}

// Compile turns one of a policy's resource selectors into a term.
func Compile(s api.ResourceSelector) (Term, error) {
	gv, err := schema.ParseGroupVersion(s.APIVersion)
	if err != nil {
		return Term{}, fmt.Errorf("apiVersion: %w", err)
	}
	t := Term{Kind: gv.WithKind(s.Kind).GroupKind(), Version: gv.Version, Namespace: s.Namespace, Name: s.Name}
	if s.APIVersion == Any {
		t.Kind.Group = Any
	}
	if isPattern(s.Namespace) {
		t.Namespace, t.Pattern = "", s.Namespace
	}
	if s.Name != "" || s.LabelSelector == nil {
		return t, nil
	}
	t.Labels, err = metav1.LabelSelectorAsSelector(s.LabelSelector)
	if err != nil {
		return Term{}, firstFault(s.LabelSelector, err)
	}
	return t, nil
}

// firstFault picks one of a selector's faults that does not depend on the order of a map.
func firstFault(s *metav1.LabelSelector, fallback error) error {
	var first error
	options := metavalidation.LabelSelectorValidationOptions{}
	for _, fault := range metavalidation.ValidateLabelSelector(s, options, field.NewPath("labelSelector")) {
		if first == nil || fault.Error() < first.Error() {
			first = fault
		}
	}
	if first == nil {
		return fallback
	}
	return first
}

// Match says how closely t selects an object, whichever version t names.
func (t Term) Match(m *object.Meta) Closeness {
	key := m.Key()
	switch {
	case !t.Covers(key.Kind), !t.Reaches(key.Namespace):
		return Mismatch
	case t.Name == key.Name:
		return t.closeness(ByName, ByGroupAndName, ByWildcardAndName)
	case t.Name != "":
		return Mismatch
	case t.Labels == nil:
		return t.closeness(ByKind, ByGroup, ByWildcard)
	case t.Labels.Matches(labels.Set(m.GetLabels())):
		return t.closeness(ByLabels, ByGroupAndLabels, ByWildcardAndLabels)
	}
	return Mismatch
}

// closeness chooses by what the term names.
func (t Term) closeness(kind, onlyGroup, neither Closeness) Closeness {
	switch {
	case !t.AnyKind():
		return kind
	case t.Kind.Group != Any:
		return onlyGroup
	}
	return neither
}

// NameKey is the label under which indexes keep an object's name. No real label has an empty key.
const NameKey = ""

// An Anchor is a positive requirement: every selected object has this label, with one of these
// values or, if there are none, with any. Indexes look up by anchor, so they need not scan.
type Anchor struct {
	Key    string
	Values []string
}

// Anchors returns the term's positive requirements, in order of key.
func (t Term) Anchors() []Anchor {
	if t.Name != "" {
		return []Anchor{{NameKey, []string{t.Name}}}
	}
	if t.Labels == nil {
		return nil
	}
	var anchors []Anchor
	requirements, _ := t.Labels.Requirements()
	for _, r := range requirements {
		switch r.Operator() {
		case selection.Equals, selection.DoubleEquals, selection.In:
			values := r.ValuesUnsorted()
			slices.Sort(values)
			anchors = append(anchors, Anchor{r.Key(), slices.Compact(values)})
		case selection.Exists, selection.GreaterThan, selection.LessThan:
			anchors = append(anchors, Anchor{Key: r.Key()})
		case selection.NotEquals, selection.NotIn, selection.DoesNotExist:
		}
	}
	return anchors
}
