// Package history turns the log's events, decisions and outcomes into an account of what happened to an object.
package history

import (
	"fmt"
	"strings"
	"time"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/fielddiff"
	"github.com/swell-io/swell/internal/query/inspect"
)

// A Type says what an entry is about.
type Type string

// The types of entries.
const (
	// Event is something that was seen at the hub.
	Event    Type = "event"
	Decision Type = "decision"
	// Outcome is the binder's or a courier's account of a decision.
	Outcome Type = "outcome"
	// Observation is a change that was seen in a member.
	Observation Type = "holding"
)

// An Entry is one line of a history.
type Entry struct {
	Type Type      `json:"type"`
	Time time.Time `json:"time"`
	// Position is an event's or outcome's place in the log, or where a decision was made.
	Position uint64 `json:"position"`
	// Decision is the sequence number of the decision that it is, or is the outcome of.
	Decision uint64       `json:"decision,omitzero"`
	Object   inspect.Name `json:"object,omitzero"`
	// Cluster is the member that a decision is for, or that an outcome or an observation comes from.
	Cluster string `json:"cluster,omitzero"`
	Summary string `json:"summary"`
	// Result is an outcome's: done, stale or failed, and from a member also waiting, held or conflict.
	Result  string             `json:"result,omitzero"`
	Changes []fielddiff.Change `json:"changes,omitempty"`
	Steps   []inspect.Step     `json:"steps,omitempty"`
	// Repeats counts the times that a work was sent again unchanged, in a history.
	Repeats int `json:"repeats,omitzero"`
}

// OfDecision describes a recorded decision.
func OfDecision(o event.Order) Entry {
	entry := Entry{
		Type: Decision, Time: o.Time.UTC(), Position: o.GetPosition(), Decision: o.Sequence,
		Object:  inspect.NameOf(o.Key()),
		Cluster: o.GetWork().GetCluster(), Summary: o.GetReason(), Steps: inspect.Steps(o.Decision, true),
	}
	if n := o.GetNotice(); n != nil {
		entry.Summary = fmt.Sprintf("raise the Kubernetes Event %s: %s", n.GetReason(), n.GetMessage())
	}
	if r := o.GetReservation(); r != nil {
		entry.Summary = "log that it " + describeReservation(r)
	}
	return entry
}

// Unknown stands for an earlier state that the log may hold but the caller has not seen.
var Unknown = &event.Change{}

// OfEvent describes an event. Before is the same object's previous change: nil if there is none, or Unknown.
func OfEvent(e event.Entry, before *event.Change) Entry {
	entry := Entry{Type: Event, Time: e.Time.UTC(), Position: e.Position, Object: inspect.NameOf(keyOf(e.Event))}
	switch body := e.GetBody().(type) {
	case *event.Event_Change:
		entry.Summary, entry.Changes = describeChange(before, body.Change)
	case *event.Event_Marker:
		entry.Summary = describeMarker(body.Marker)
	case *event.Event_Catalog:
		entry.Summary = fmt.Sprintf("the hub's %d kinds and the settings were logged",
			len(body.Catalog.GetResources()))
	case *event.Event_Baseline:
		entry.Summary = fmt.Sprintf("the baseline that began at position %d is complete", body.Baseline.GetStart())
	case *event.Event_Resync:
		entry.Cluster, entry.Summary = body.Resync.GetCluster(), describeResync(body.Resync)
	case *event.Event_Report:
		entry.addReport(body.Report)
	case *event.Event_Brake:
		entry.addBrakeEvent(body.Brake)
	case *event.Event_Tick:
		entry.Summary = "the time was logged"
	case *event.Event_Capacity:
		entry.Cluster, entry.Summary = body.Capacity.GetCluster(), describeCapacity(body.Capacity)
	case *event.Event_Reservation:
		entry.Summary = describeReservation(body.Reservation)
	case *event.Event_Outcome:
		o := body.Outcome
		entry.Type, entry.Decision = Outcome, o.GetDecision()
		entry.Result = o.GetResult().Word()
		entry.Summary = entry.Result
		if o.GetError() != "" {
			entry.Summary += ": " + o.GetError()
		}
		for _, a := range o.GetAnswers() {
			if !a.OfStatus() {
				entry.Summary += fmt.Sprintf("; the answer to %s is %s", a.GetOperation(), a.GetResult())
			}
		}
	}
	return entry
}

// keyOf returns what an event is about. For a resync, an approval or a capacity that is the Cluster.
func keyOf(e *event.Event) object.Key {
	if s := e.GetResync(); s != nil {
		return object.Key{Kind: api.Cluster, Name: s.GetCluster()}
	}
	switch b := e.GetBrake(); {
	case e.GetCapacity() != nil:
		return object.Key{Kind: api.Cluster, Name: e.GetCapacity().GetCluster()}
	case e.GetReservation() != nil:
		return e.GetReservation().GetRef().Key()
	case b == nil:
		return e.Ref().Key()
	case b.GetRef() == nil:
		return object.Key{Kind: api.Cluster, Name: b.GetCluster()}
	default:
		return b.GetRef().Key()
	}
}

func describeMarker(m *event.Marker) string {
	switch m.GetType() {
	case event.Marker_TYPE_LIST:
		return "is being listed"
	case event.Marker_TYPE_LISTED:
		return "was listed"
	case event.Marker_TYPE_RESUME:
		return "is watched again"
	case event.Marker_TYPE_UNKNOWN:
		return "cannot be read: " + m.GetError()
	case event.Marker_TYPE_POSITION, event.Marker_TYPE_UNSPECIFIED:
	}
	return "is logged up to resourceVersion " + m.GetResourceVersion()
}

func describeChange(before, now *event.Change) (string, []fielddiff.Change) {
	old, meta := before.GetMeta(), now.GetMeta()
	switch {
	case now.GetDeleted():
		return "was deleted", nil
	case now.GetListed() && (old == nil || before.GetDeleted()):
		return "was found in a list", nil
	case before == Unknown:
		return "was created or changed", nil
	case old == nil || before.GetDeleted():
		return "was created", nil
	}
	var happened []string
	// A body that was too large to log does not compare, and shows no changes.
	changes, _ := fielddiff.Compare(before.GetBody(), now.GetBody(), fielddiff.Bookkeeping)
	switch {
	case old.GetUid() != meta.GetUid():
		happened = append(happened, "was replaced by a new object")
	case meta.GetDeleting() && !old.GetDeleting():
		return "is being deleted", nil
	case len(changes) > 0:
		happened = append(happened, "changed")
	case meta.Key().Kind == object.Secret && old.GetDigest() != meta.GetDigest():
		happened = append(happened, "changed (a Secret's content is not logged)")
	}
	switch moved := describeClaim(api.MarksOf(old).Claim(), api.MarksOf(meta).Claim()); {
	case moved != "" && api.IsPolicy(meta.Key().Kind):
		happened = append(happened, "got its ID") // A policy has the label that its claims have.
	case moved != "":
		happened = append(happened, moved)
	}
	switch {
	case happened != nil:
		return strings.Join(happened, " and "), changes
	case api.IsBinding(meta.Key().Kind):
		return "was refreshed", nil
	}
	return "changed", nil
}

func describeClaim(before, now api.Claim) string {
	switch {
	case before == now:
		return ""
	case !before.Exists():
		return "was claimed by " + holder(now)
	case !now.Exists():
		return "was released by " + holder(before)
	}
	return "moved from " + holder(before) + " to " + holder(now)
}

// holder names a claim's policy. The ID is in a label and the name in an annotation, which may be missing.
func holder(c api.Claim) string {
	if c.Policy.Name == "" {
		return "the " + c.Policy.Kind.Kind + " with the ID " + c.ID
	}
	return api.Title(c.Policy)
}
