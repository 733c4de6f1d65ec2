// Package interpret answers three questions about a template: how many replicas it has, which
// components, and which other objects it needs. It also runs the rules that delivery asks for.
// An answer depends on the object and the rule alone, so that a replay of the log gives the same one.
package interpret

import "github.com/swell-io/swell/internal/model/api"

// Result answers one operation, and leaves the fields of the others empty.
// Its JSON is how a webhook's answer is kept in the log.
type Result struct {
	Replicas     int32                    `json:"replicas,omitempty"`
	Requirements *api.ReplicaRequirements `json:"replicaRequirements,omitempty"`
	Components   []api.Component          `json:"components,omitempty"`
	Dependencies []api.Dependency         `json:"dependencies,omitempty"`
}

// Func does one operation on an object, given as canonical JSON without status.
// It is safe for concurrent use, and the caller may change what it returns.
type Func func(object []byte) (Result, error)
