package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/swell-io/swell/internal/engine/status"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/inspect"
)

// This file and podlogs.go ask the members themselves, through their couriers and agents. No answer is stored.
//
// Logs needs Get on the template, and Get on the subresource log of the Pods in its namespace. Warnings needs Get on
// the template, and List on the Events in its namespace, or in all for a cluster-scoped one.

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
	// Clusters are the members to ask. Without any, those are asked that have a copy, the unhealthy ones first.
	// Only the first MaxMembersAsked are.
	Clusters []string
}

// A Warning is the Events with one reason and message about one object in a member.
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

// MaxMembersAsked is how many members one call asks for logs or Warning Events.
const MaxMembersAsked = 10

// ErrNotStored is the answer to a question about logs or Warning Events of an export or of the past.
var ErrNotStored = errors.New("pods' logs and Warning Events are never stored, so only a running Swell has them, " +
	"and only for the present")

// warningsTimeout is short, since `why` waits for it.
const warningsTimeout = 5 * time.Second

var (
	podKind   = object.Kind{Kind: "Pod"}
	eventKind = object.Kind{Kind: "Event"}
)

// Warnings asks members for their Warning Events about a template's copy and all that descends from it.
// A member that cannot be asked is no error.
func (s *Service) Warnings(ctx context.Context, r WarningsRequest) (Warnings, error) {
	return serve(ctx, s, func(c *call) (Warnings, error) {
		key := r.Object.Key()
		if c.engine == nil {
			return Warnings{}, ErrNotStored
		}
		if key.Kind.Kind == "" || key.Name == "" {
			return Warnings{}, errors.New("name one object, with its kind")
		}
		for _, access := range []Access{getting(key), {Verb: List, Kind: eventKind, Namespace: key.Namespace}} {
			if err := c.access.require(ctx, access); err != nil {
				return Warnings{}, err
			}
		}
		clusters := r.Clusters
		if len(clusters) == 0 {
			e, err := c.matchers().Explain(ctx, key)
			if err != nil {
				return Warnings{}, err
			}
			clusters = holders(e.Delivery)
		}
		return c.gatherWarnings(ctx, key, clusters), context.Cause(ctx)
	})
}

// holders returns the members that have a copy, the unhealthy ones first. The delivery may be nil.
func holders(d *inspect.Delivery) []string {
	if d == nil {
		return nil
	}
	var unhealthy, others []string
	for _, one := range d.Copies {
		switch {
		case one.Member == nil:
		case one.Member.Health == status.Unhealthy || one.Member.TroubledPods > 0:
			unhealthy = append(unhealthy, one.Cluster)
		default:
			others = append(others, one.Cluster)
		}
	}
	return append(unhealthy, others...)
}

func (c *call) gatherWarnings(ctx context.Context, key object.Key, clusters []string) Warnings {
	all := Warnings{Unasked: map[string]string{}}
	var asked []string
	for _, cluster := range clusters {
		switch {
		case slices.Contains(asked, cluster):
		case len(asked) < MaxMembersAsked:
			asked = append(asked, cluster)
		default:
			all.Unasked[cluster] = fmt.Sprintf("only %d members are asked at once: --cluster picks one",
				MaxMembersAsked)
		}
	}
	slices.Sort(asked)
	request := &event.PodRequest{Type: event.PodRequest_TYPE_WARNINGS, Template: templateRef(key)}
	for _, a := range c.askMembers(ctx, asked, request, warningsTimeout) {
		if a.err != nil {
			all.Unasked[a.cluster] = a.err.Error()
		}
		// A pulled member's agent is not trusted to keep to the limits.
		for _, w := range a.reply.GetWarnings()[:min(len(a.reply.GetWarnings()), event.MaxWarnings)] {
			w.Trim()
			all.Items = append(all.Items, Warning{
				Cluster: a.cluster, Kind: w.GetKind(), Name: w.GetName(), Reason: w.GetReason(),
				Message: w.GetMessage(), Count: int(w.GetCount()), LastSeen: timeOrZero(w.GetLastSeen(), 0),
			})
		}
	}
	return all
}

// timeOrZero takes a Unix time. It returns the zero time for 0, and for one that JSON cannot hold.
func timeOrZero(seconds, nanoseconds int64) time.Time {
	if t := time.Unix(seconds, nanoseconds).UTC(); t.After(time.Unix(0, 0)) && t.Year() <= 9999 {
		return t
	}
	return time.Time{}
}

func templateRef(key object.Key) *object.Ref {
	return &object.Ref{Group: key.Kind.Group, Kind: key.Kind.Kind, Namespace: key.Namespace, Name: key.Name}
}

// A memberAnswer has a reply or an error.
type memberAnswer struct {
	cluster string
	reply   *event.PodReply
	err     error
}

// askMembers asks all at once, and returns their answers in order.
func (c *call) askMembers(
	ctx context.Context, clusters []string, r *event.PodRequest, timeout time.Duration,
) []memberAnswer {
	answers := make([]memberAnswer, len(clusters))
	var asking sync.WaitGroup
	for i, cluster := range clusters {
		asking.Go(func() {
			reply, err := c.askMember(ctx, cluster, r, timeout)
			answers[i] = memberAnswer{cluster, reply, err}
		})
	}
	asking.Wait()
	return answers
}

func (c *call) askMember(
	ctx context.Context, cluster string, r *event.PodRequest, timeout time.Duration,
) (*event.PodReply, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it gave no answer in %v", timeout))
	defer cancel()
	reply, err := c.engine.AskMember(ctx, cluster, r)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return reply, nil
}
