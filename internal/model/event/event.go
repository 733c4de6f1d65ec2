// Package event is the vocabulary of the log: events, decisions, and the shards they are spread over.
// The schemas are in proto/swell/event.
package event

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// Format is the version of the log's subjects and bodies.
const Format = 1

// CheckFormat refuses what a newer Swell wrote.
func CheckFormat(format uint32) error {
	if format > Format {
		return fmt.Errorf("the log has format %d and this Swell reads up to %d: upgrade Swell", format, Format)
	}
	return nil
}

// An Entry is an event at its place in the log.
type Entry struct {
	*Event
	Position uint64
	// Time is when NATS stored it. It is the only clock that decisions know.
	Time time.Time
}

// Event wraps c for the log.
func (c *Change) Event() *Event { return &Event{Format: Format, Body: &Event_Change{c}} }

// Event wraps m for the log.
func (m *Marker) Event() *Event { return &Event{Format: Format, Body: &Event_Marker{m}} }

// Event wraps c for the log.
func (c *Catalog) Event() *Event { return &Event{Format: Format, Body: &Event_Catalog{c}} }

// Event wraps o for the log.
func (o *Outcome) Event() *Event { return &Event{Format: Format, Body: &Event_Outcome{o}} }

// Event wraps b for the log.
func (b *Baseline) Event() *Event { return &Event{Format: Format, Body: &Event_Baseline{b}} }

// Event wraps s for the log.
func (s *Resync) Event() *Event { return &Event{Format: Format, Body: &Event_Resync{s}} }

// Event wraps r for the log.
func (r *Report) Event() *Event { return &Event{Format: Format, Body: &Event_Report{r}} }

// Event wraps b for the log.
func (b *BrakeEvent) Event() *Event { return &Event{Format: Format, Body: &Event_Brake{b}} }

// Event wraps t for the log.
func (t *Tick) Event() *Event { return &Event{Format: Format, Body: &Event_Tick{t}} }

// Event wraps c for the log.
func (c *Capacity) Event() *Event { return &Event{Format: Format, Body: &Event_Capacity{c}} }

// Event wraps r for the log.
func (r *Reservation) Event() *Event { return &Event{Format: Format, Body: &Event_Reservation{r}} }

// Ref returns the object or kind that e is about; nil for a baseline, and for an event that every partition
// reads other than a marker.
func (e *Event) Ref() *object.Ref {
	switch body := e.GetBody().(type) {
	case *Event_Change:
		return body.Change.GetMeta().GetRef()
	case *Event_Marker:
		return body.Marker.GetRef()
	case *Event_Outcome:
		return body.Outcome.GetRef()
	case *Event_Report:
		return body.Report.GetRef()
	}
	return nil
}

// Begins reports whether m begins an epoch.
func (m *Marker) Begins() bool {
	return m.GetType() == Marker_TYPE_LIST || m.GetType() == Marker_TYPE_RESUME || m.GetType() == Marker_TYPE_UNKNOWN
}

// BaselineStart returns, for a catalog, the position at which the newest baseline began.
func (e Entry) BaselineStart() uint64 { return cmp.Or(e.GetCatalog().GetBaseline(), e.Position) }

// CheckHub refuses a catalog of another hub than the one with this ID. One that is not known proves nothing.
func (c *Catalog) CheckHub(id string) error {
	if id != "" && c.GetHub() != "" && id != c.GetHub() {
		return errors.New("it belongs to another hub: give each hub its own --data-dir and --nats-prefix. " +
			"A rebuilt hub needs nothing of the old one's: start it on an empty data folder and, with a NATS of " +
			"your own, a new prefix, and then run `swell inherit`")
	}
	return nil
}

// Kind returns the resource's kind.
func (r *Resource) Kind() object.Kind { return r.GetRef().GroupKind() }

// Served reports whether the hub serves the kind. A nil Resource is not served.
func (r *Resource) Served() bool { return r != nil && !r.GetRemoved() }

// Watched reports whether the bridge logs the kind's objects.
func (r *Resource) Watched() bool {
	if slices.Contains(api.ForDelivery, r.Kind()) {
		return r.Served() && r.GetOwn()
	}
	return r.Served() && (!r.GetSkipped() || api.IsInput(r.Kind()))
}

// CRD refers to the definition of a custom kind.
func (r *Resource) CRD() *object.Ref {
	return CRDs.At("", r.GetRef().GetResource()+"."+r.GetRef().GetGroup())
}

// CRDs is the collection of custom resource definitions.
var CRDs = &object.Ref{
	Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition",
	Resource: "customresourcedefinitions",
}

// DefaultSettings are Karmada's defaults.
func DefaultSettings() *Settings {
	return &Settings{SkippedNamespaces: []string{"kube-.*"}, PropagateDeps: true, PriorityBasedScheduling: true}
}
