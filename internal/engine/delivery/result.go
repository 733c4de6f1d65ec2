package delivery

import (
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/engine/failover"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/fleet"
	"github.com/swell-io/swell/internal/model/health"
	"github.com/swell-io/swell/internal/model/object"
)

// A Result says where a template belongs, and how it stands in each member.
type Result struct {
	// Placement repeats the input's.
	Placement *Placement
	// Copies has, in order of name, each member that should have the template or does.
	Copies []*Copy
	// Problem is the worst that delivery meets; nil if all is well.
	Problem *Problem
	// Finalizing names, for each deleted binding that has to stay, a member that may still have a copy.
	Finalizing map[object.Key]string
	// Leaving is for the desired binding's api.LeavingAnnotation.
	Leaving []string
	// NextLook is when the result will change without any news; zero for never.
	NextLook time.Time

	in *Input
	// unbound is set for a template that has lost its binding for good, and still shows the status that it had.
	unbound bool
	// unjoined are the clusters that the binding names and that are no members, in order. A binding keeps those where
	// Swell does not place it, or no longer does.
	unjoined []string
}

// A Problem keeps a template from being delivered everywhere.
type Problem struct {
	// WaitsFor names what has to come; "" for a failure.
	WaitsFor string
	// Failure is Karmada's event reason. A wait has one only if it deserves a Warning.
	Failure string
	Message string
}

// A CopyState is how a template stands in one member.
type CopyState string

// The states of a copy. A state is derived anew by each plan, so any may follow any.
const (
	// Applied is as it should be.
	Applied CopyState = "applied"
	// Sending is on its way, or is being repaired.
	Sending CopyState = "sending"
	// Waiting is to be applied or removed once something else has happened.
	Waiting CopyState = "waiting"
	// Suspended is not applied while its binding says so.
	Suspended CopyState = "suspended"
	// Failed cannot be rendered, the member refuses it, or its work keeps running into errors.
	Failed CopyState = "failed"
	// Conflict has its name taken by an object that is not this hub's.
	Conflict CopyState = "conflict"
	// Finished is a Job that has run, and is never applied again.
	Finished CopyState = "finished"
	// Leaving is being deleted or released.
	Leaving CopyState = "leaving"
	// Held is deleted once that is approved.
	Held CopyState = "held"
	// Evicting is a workload that is left as it is until its eviction ends.
	Evicting CopyState = "evicting"
	// Behind has an earlier version, or none, until a rollout lets it have the template as it is.
	Behind CopyState = "behind"
	// Kept is left as it is.
	Kept CopyState = "kept"
)

// A Copy is one template in one member.
type Copy struct {
	Cluster string
	State   CopyState
	// Reason is a sentence for people. It may hold users' and members' text.
	Reason string
	// Failure is Karmada's event reason, for a copy that makes its template fail.
	Failure string
	// Destination is nil for a copy that does not belong in the member, and empty for a Namespace that goes to all.
	Destination *api.Destination
	// Pin says which version it gets. A copy that has an earlier one as it should is Applied, and is shown as Behind.
	Pin Pin
	// RenderSpec and Digest say what belongs there.
	RenderSpec *event.RenderSpec
	Digest     string

	// Eviction is nil unless an eviction or a drain concerns the copy.
	Eviction *failover.Note

	// Member is how much is known of the cluster, and Observed the copy as it was last reported.
	Member   *fleet.Member
	Observed *event.ObservedCopy
	// WorkResult says why the pending work has not been done, if it has been tried.
	WorkResult *event.WorkResult

	// Delay is how long the work waits before it is first sent, since the next change may undo its cause.
	Delay time.Duration
	// Causes must hold at the hub for a removal to be made, or for a copy to lose an override.
	Causes []*event.Assumption

	record    *fleet.Copy
	finding   *health.Finding // Nil until it is assessed.
	options   *event.WriteOptions
	jobStatus []byte // The last status of a Job that has finished.
	render    func() ([]byte, error)
	work      *event.Work // Without its body; nil unless it can be sent now.
	prepared  *event.Work // The same, once the binding is written; nil unless it waits for just that.
	// undecided says that it is not known yet whether the copy stays or goes.
	undecided bool
	// unconfirmed says that only its pulled member's word ties it to the template, which it therefore cannot fail.
	unconfirmed bool
	// replaced says that it goes to make room for its template's copy, and irreplaceable why it must not.
	replaced      bool
	irreplaceable string
	// newerThanPurge says that it was created after its member's purge was asked for, which therefore does not cover
	// it.
	newerThanPurge bool
}

func (c *Copy) set(state CopyState, reason string) { c.State, c.Reason = state, reason }

// PendingWork returns the work to send, without its body; nil if there is none, or no copy. It must not be changed.
func (c *Copy) PendingWork() *event.Work {
	if c == nil {
		return nil
	}
	return c.work
}

// maxWorkBody is the most that a work carries. A courier renders a larger copy itself.
const maxWorkBody = 256 << 10

// Work is PendingWork with the object to apply, where the log may hold that.
func (c *Copy) Work() *event.Work {
	work := proto.CloneOf(c.PendingWork())
	if work.GetVerb() == event.Work_VERB_APPLY && work.GetRenderSpec().GetVersion() == "" {
		if body := c.Body(); len(body) <= maxWorkBody {
			work.Body = body
		}
	}
	return work
}

// Body returns what belongs in the member; nil where the log cannot tell, as for a Secret.
func (c *Copy) Body() []byte {
	if c.render == nil {
		return nil
	}
	body, _ := c.render() // A failure is in the copy's state.
	return body
}

// Copy returns the entry of a cluster; nil if there is none, or no result.
func (r *Result) Copy(cluster string) *Copy {
	if r == nil {
		return nil
	}
	i, found := slices.BinarySearchFunc(r.Copies, cluster, func(c *Copy, name string) int {
		return strings.Compare(c.Cluster, name)
	})
	if !found {
		return nil
	}
	return r.Copies[i]
}
