package core

import (
	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/index"
	"github.com/swell-io/swell/internal/object"
	"github.com/swell-io/swell/internal/place"
	"github.com/swell-io/swell/internal/status"
)

// A Delivery says where a template belongs, and how it stands in each member.
type Delivery struct {
	// Placement is nil where Swell does not place the binding. Only Explain fills its Why.
	Placement *place.Result
	// Copies has, in order of name, each member that should hold the template or does.
	Copies []*Copy

	template *object.Meta // Nil if absent.
	body     []byte
	binding  *api.Binding // As observed; nil if there is none.
	rules    status.Rules
	// unbound is set for a template that has lost its binding for good, and still shows the status that it had.
	unbound bool
}

// A CopyState is how a template stands in one member.
type CopyState string

// The states of a copy.
const (
	// CopyApplied is as it should be.
	CopyApplied CopyState = "applied"
	// CopySending is on its way, or is being repaired.
	CopySending CopyState = "sending"
	// CopyWaiting is to be applied or removed once something else has happened.
	CopyWaiting CopyState = "waiting"
	// CopySuspended is not applied while its binding says so.
	CopySuspended CopyState = "suspended"
	// CopyFailed cannot be rendered, or the member refuses it.
	CopyFailed CopyState = "failed"
	// CopyConflict has its name taken by an object that is not this hub's.
	CopyConflict CopyState = "conflict"
	// CopyFinished is a Job that has run, and is never applied again.
	CopyFinished CopyState = "finished"
	// CopyLeaving is being removed or released.
	CopyLeaving CopyState = "leaving"
	// CopyHeld is to be removed once the brake is off.
	CopyHeld CopyState = "held"
	// CopyKept is left as it is.
	CopyKept CopyState = "kept"
)

// A Copy is one template in one member.
type Copy struct {
	Cluster string
	State   CopyState
	// Reason is a sentence for people. It may hold users' and members' text.
	Reason string
	// Failure is Karmada's event reason, for a copy that makes its template fail.
	Failure string
	// Destination is nil for a copy that does not belong in the member, and empty for a namespace that goes to all.
	Destination *api.Destination
	// Recipe and Digest say what belongs there.
	Recipe *event.Recipe
	Digest string

	// Member is how much is known of the cluster. Holding and Receipt are its last words on the copy.
	Member  *index.Member
	Holding *event.Holding
	Receipt *event.Receipt

	// Unhurried is set for the removal of a dependency, which its workloads may yet want back.
	Unhurried bool

	finished []byte // The Job's last status.
	render   func() ([]byte, error)
	work     *event.Work // Without its body; nil unless it can be sent now.
	causes   []*event.Assumption
}

// Owed returns the work that the member is to be sent, without its body; nil if there is none.
func (c *Copy) Owed() *event.Work { return c.work }

// Body returns what belongs in the member; nil where the log cannot tell, as for a Secret.
func (c *Copy) Body() []byte {
	if c.render == nil {
		return nil
	}
	body, _ := c.render() // A failure is in the copy's state.
	return body
}

// Copy returns the entry of a cluster; nil if there is none, or no delivery.
func (d *Delivery) Copy(cluster string) *Copy {
	if d != nil {
		for _, c := range d.Copies {
			if c.Cluster == cluster {
				return c
			}
		}
	}
	return nil
}
