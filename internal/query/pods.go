package query

import (
	"time"

	"github.com/swell-io/swell/internal/query/inspect"
)

// A LogsRequest asks for the logs of the pods that descend from a template's copies.
type LogsRequest struct {
	Object ObjectRef
	// Clusters, if any, leave out the other members.
	Clusters []string
	// Pod, if set, leaves out the other pods.
	Pod string
	// Container is empty for each pod's default container.
	Container string
	// Tail is how many of each container's last lines to begin with, or -1 for all. Nil means as kubectl does: all
	// for a single pod or with Since, and otherwise 10.
	Tail *int64
	// Since, if set, leaves out older lines.
	Since time.Duration
	// Previous asks for the run before the container's last restart.
	Previous bool
	// Timestamps sets each line's Time.
	Timestamps bool
	// Follow goes on with new lines, new pods and restarted containers, until the context is done.
	Follow bool
}

// A LogLine is one line of a container's log or, with Note or Error, a remark on a member, a pod or a container.
// Its strings are valid UTF-8, and may have control characters.
type LogLine struct {
	Cluster   string    `json:"cluster"`
	Pod       string    `json:"pod,omitzero"`
	Container string    `json:"container,omitzero"`
	Time      time.Time `json:"time,omitzero"`
	// Text lacks the line's end.
	Text string `json:"text,omitzero"`
	// Note says what is no failure, such as that a member has no pods.
	Note string `json:"note,omitzero"`
	// Error says why a member or a pod cannot be read. The others are still read.
	Error string `json:"error,omitzero"`
}

// A WarningsRequest asks members for the Warning Events about a template's copies, what those own, and their pods.
type WarningsRequest struct {
	// Object is the template, as a WhyResult names it.
	Object inspect.Name
	// Clusters are the members to ask. Without any, those are asked that have a copy.
	Clusters []string
}

// A Warning is the Events of one reason about one object in a member.
type Warning struct {
	Cluster  string    `json:"cluster"`
	Kind     string    `json:"kind"`
	Name     string    `json:"name"`
	Reason   string    `json:"reason"`
	Message  string    `json:"message"`
	Count    int       `json:"count"`
	LastSeen time.Time `json:"lastSeen,omitzero"`
}

// Warnings are what the members answered.
type Warnings struct {
	// Items are in the order of their members, and then the newest first.
	Items []Warning `json:"items,omitempty"`
	// Unasked says, for each member that could not be asked, why.
	Unasked map[string]string `json:"unasked,omitempty"`
}
