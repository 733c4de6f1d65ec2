package debug

import (
	"strings"

	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query"
)

// objectRef reads KIND/NAME or KIND NAME. The query service refuses the result of anything else.
func objectRef(args []string, namespace string) query.ObjectRef {
	kind, name, _ := strings.Cut(strings.Join(args, "/"), "/")
	return query.ObjectRef{Kind: kind, Name: name, Namespace: namespace}
}

// Resolve reads KIND/NAME or KIND NAME, as the commands here do, for a command that has the kinds from elsewhere.
func Resolve(resources []*event.Resource, args []string, namespace string) (object.Key, error) {
	return query.Kinds(resources).Resolve(objectRef(args, namespace))
}
