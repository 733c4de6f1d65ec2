package debug

import (
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/object"
)

// Resolve reads KIND/NAME or KIND NAME, as the commands here do, for a command that has the kinds from elsewhere.
func Resolve(resources []*event.Resource, args []string, namespace string) (object.Key, error) {
	return kinds(resources).object(args, namespace)
}
