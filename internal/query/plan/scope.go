package plan

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/model/object"
)

// BuiltinScopes says of each kind that a bare hub serves whether it is namespaced.
func BuiltinScopes() map[object.Kind]bool {
	scopes := map[object.Kind]bool{}
	for line := range strings.Lines(builtin) {
		f := strings.Fields(line)
		scopes[schema.ParseGroupKind(f[0])] = f[2] == "Namespaced"
	}
	return scopes
}
