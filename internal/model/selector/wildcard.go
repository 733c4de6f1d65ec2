package selector

import (
	"path"
	"slices"
	"strings"

	"github.com/swell-io/swell/internal/model/object"
)

// Any is the wildcard. It stands for a whole group, version or kind, and never for a part of one.
const Any = "*"

// HasWildcard reports whether the term has a wildcard or a namespace pattern. Karmada matches nothing to such a term.
func (t Term) HasWildcard() bool { return t.SpansKinds() || t.Version == Any || t.Pattern != "" }

// SpansKinds reports whether the term's group or kind is a wildcard.
func (t Term) SpansKinds() bool { return t.Kind.Group == Any || t.AnyKind() }

// AnyKind reports whether the term names no kind.
func (t Term) AnyKind() bool { return t.Kind.Kind == Any }

// Covers reports whether the term is about a kind.
func (t Term) Covers(kind object.Kind) bool {
	return (t.Kind.Group == kind.Group || t.Kind.Group == Any) && (t.Kind.Kind == kind.Kind || t.AnyKind())
}

// Covering returns every value of Term.Kind that covers a kind.
func Covering(kind object.Kind) [4]object.Kind {
	return [...]object.Kind{kind, {Group: kind.Group, Kind: Any}, {Group: Any, Kind: kind.Kind}, {Group: Any, Kind: Any}}
}

// Accepts reports whether the term applies to a kind that is served in these versions.
func (t Term) Accepts(versions []string) bool {
	return t.Version == Any || slices.Contains(versions, t.Version)
}

// Reaches reports whether the term applies in a namespace, which is empty for a cluster-scoped object.
func (t Term) Reaches(namespace string) bool {
	return (t.Namespace == "" || t.Namespace == namespace) &&
		(t.Pattern == "" || namespace != "" && matchPattern(t.Pattern, namespace))
}

// NamespacePrefix returns what every namespace that the term's pattern matches begins with.
func (t Term) NamespacePrefix() string {
	if at := strings.IndexAny(t.Pattern, patternCharacters); at >= 0 {
		return t.Pattern[:at]
	}
	return ""
}

// patternCharacters have a meaning to path.Match. No namespace has them in its name.
const patternCharacters = `*?[\`

func isPattern(text string) bool { return strings.ContainsAny(text, patternCharacters) }

// ValidPattern reports whether a pattern is well formed. One that is not matches nothing.
func ValidPattern(pattern string) bool {
	_, err := path.Match(pattern, "")
	return err == nil
}

func matchPattern(pattern, name string) bool {
	matched, _ := path.Match(pattern, name) // See ValidPattern.
	return matched
}
