package wrap

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/model/object"
)

const namespacedScope = "Namespaced"

// A KindName names a kind on the command line.
type KindName struct {
	// Kind matches in any case. Without a group it matches in every group.
	Kind object.Kind
	// Scope is Namespaced, Cluster or empty.
	Scope string
}

var kindName = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9]*(?:\.[-a-z0-9]+)*)(?:=(Namespaced|Cluster))?$`)

// ParseKindNames reads names that are written as Kind, Kind.group or Kind.group=Scope.
func ParseKindNames(texts []string) ([]KindName, error) {
	var names []KindName
	for _, text := range texts {
		parts := kindName.FindStringSubmatch(strings.TrimSpace(text))
		if parts == nil {
			return nil, fmt.Errorf("%q is not a kind such as ClusterRoleBinding, Issuer.cert-manager.io "+
				"or ClusterIssuer.cert-manager.io=Cluster", text)
		}
		names = append(names, KindName{schema.ParseGroupKind(parts[1]), parts[2]})
	}
	return names, nil
}

// Matches reports whether n names a kind.
func (n KindName) Matches(kind object.Kind) bool {
	return strings.EqualFold(n.Kind.Kind, kind.Kind) && (n.Kind.Group == "" || n.Kind.Group == kind.Group)
}
