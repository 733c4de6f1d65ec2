// Package transport is the contract between a courier, which is on the hub's side, and the agent of one member:
// work goes in, and results and reports come out. Neither imports the other.
package transport

import (
	"context"
	"time"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A Transport is an agent's only way to the hub's side. It lasts for one session, and is safe for concurrent use.
// Where it loses a message it ends the session, by cancelling the agent's context.
type Transport interface {
	// Work delivers what is to be applied, deleted or released, once the resync has ended.
	Work() <-chan event.Order
	// Requests delivers what users ask about pods, once the resync has ended.
	Requests() <-chan Request
	// Send passes messages on in the order of its calls. It blocks only while the hub's side is far behind.
	Send(Message)
	// Flush returns once all that was sent is stored, or the session has ended.
	Flush()

	// Complete fetches what a work leaves out. Lacking are those of its needs that the member may not have.
	Complete(ctx context.Context, d *event.Decision, lacking []*event.Prerequisite) (Completion, error)
	// Sources returns the digests that the hub's objects among some of a work's needs have now.
	Sources(ctx context.Context, d *event.Decision, needs []*event.Prerequisite) ([]Source, error)
	// Schema returns the OpenAPI schema that the hub's CRD gives a work's object; nil for a built-in kind.
	Schema(ctx context.Context, d *event.Decision) ([]byte, error)
	// Retain has the work's webhook take over from the object in the member what is the member's to decide.
	Retain(ctx context.Context, d *event.Decision, desired, observed []byte) ([]byte, error)
	// Confirm is called right before each write to the member, and returns an error if it must not be made:
	// writing is paused, or the causes of the work no longer hold.
	Confirm(ctx context.Context, d *event.Decision) error
}

// A Remote is the transport of an agent that runs in its member. It lasts while the hub is out of reach, and then drops
// what it is sent and fails every question. The hub is told the state of the copies when it is back.
type Remote interface {
	Transport
	// CutOff reports whether the hub is out of reach, and had not paused writing when it was last heard.
	CutOff() bool
	// StillServes reports whether no other agent has taken the member over. It asks the member.
	StillServes(ctx context.Context) bool
	// Heard is Flush, and reports whether the hub has stored all that was sent.
	Heard() bool
}

// A Request asks for pods' logs or Warning Events.
type Request struct {
	*event.PodRequest
	// Reply is called at most once, from any goroutine. It does not block.
	Reply func(*event.PodReply)
}

// MaxRequests is how many requests to one member may wait for their replies. TooManyRequests answers the next.
const (
	MaxRequests     = 64
	TooManyRequests = "it has too many requests for logs and Events to answer: try again"
)

// A Completion is the rest of a work.
type Completion struct {
	// Body is the object to apply.
	Body []byte
	// Needs are the objects that exist at the hub among the lacking needs, in order. Only those can arrive.
	Needs []*object.Ref
}

// A Source is a template as it is at the hub.
type Source struct {
	Key    object.Key
	Digest string
}

// A Message has one of Resync, Report, Status and Usage. The courier fills in the cluster's name and the epoch.
type Message struct {
	Resync *event.Resync
	Report *event.Report
	Status *Status
	Usage  *Usage

	// Copies comes with a report of an observed copy, and counts the member's copies with that report included.
	Copies CopyCount
	// Took comes with a report of a work's result.
	Took time.Duration
}

// CopyCount counts the copies in a member.
type CopyCount struct {
	All, Namespaces int
	// Deleting are those that the member is deleting.
	Deleting int
	// Appeared counts all that were listed or created in this session, Namespaces aside. It never falls.
	Appeared int
}

// Status is what an agent says of its member once its resync has ended, every second and after each discovery.
type Status struct {
	// APIs is replaced by each discovery, and never changed.
	APIs *APIs
	// Unread names, in order, the kinds and the API groups that cannot be listed, so that their copies are not known.
	Unread []string
	// ListError is one of those kinds' errors, other than a refusal. Swell applies no kind that it may not list,
	// so without such an error no copy is hidden.
	ListError error
	// Queued counts the work and the status reports that wait for a worker.
	Queued int
}

// Usage is what an agent says of its member's nodes, pods and quotas, once it has listed them and when that changes.
// It is never changed.
type Usage struct {
	// Capacity takes at most MaxCapacity bytes.
	Capacity          *event.Capacity
	Nodes, ReadyNodes int32
	// These add up, by resource, what the nodes offer and what the pods on them, and those without a node, request.
	Allocatable, Allocated, Allocating map[string]int64
}

// The limits of a Usage. An agent leaves out the fullest nodes, and the resources that come last by name.
const (
	MaxCapacity  = 384 << 10
	MaxNodes     = 10_000
	MaxResources = 64
)

// APIs are what a member's API server says of itself.
type APIs struct {
	Version string
	Served  kube.Served
}
