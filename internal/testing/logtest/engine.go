package logtest

import (
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/sim"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

func (h *Hub) tick() time.Time {
	h.Now = h.Now.Add(time.Millisecond)
	return h.Now
}

// Append logs an event, without deciding, and returns its position.
func (h *Hub) Append(e *event.Event) uint64 {
	entry := event.Entry{Event: e, Position: h.Position() + 1, Time: h.tick()}
	h.Events = append(h.Events, entry)
	for _, c := range h.Cores {
		if c.Partition.Reads(e) {
			for key := range c.Dirtied(c.Apply(entry)) {
				h.dirty[key] = true
			}
		}
	}
	return entry.Position
}

// watch logs what a bridge would.
func (h *Hub) watch(o *sim.Object, logged bool) {
	if logged {
		h.log(o, false)
	}
}

func (h *Hub) log(o *sim.Object, listed bool) {
	key := o.Meta.Key()
	epoch, ch := h.epochs[key.Kind], &event.Change{Meta: proto.CloneOf(o.Meta), Deleted: o.Deleted, Listed: listed}
	if !o.Deleted {
		ch.Body = o.Body
	}
	ch.Epoch, ch.Shard = epoch.GetEpoch(), int32(Layout.Shard(key.Namespace))
	epoch.Counts[ch.GetShard()]++
	ch.Number = epoch.GetCounts()[ch.GetShard()]
	h.Append(ch.Event())
}

// Configure logs other settings.
func (h *Hub) Configure(edit func(*event.Settings)) {
	h.catalog = proto.CloneOf(h.catalog)
	edit(h.catalog.GetSettings())
	h.Append(h.catalog.Event())
}

// TakeOver logs that the bindings are Karmada's.
func (h *Hub) TakeOver(t *event.Takeover) {
	h.catalog = proto.CloneOf(h.catalog)
	h.catalog.Takeover = t
	h.Append(h.catalog.Event())
}

// Relist logs a baseline, and returns the position at which it begins.
func (h *Hub) Relist() uint64 {
	start, keys := h.Append(h.catalog.Event()), h.objects.Keys()
	for _, r := range h.catalog.GetResources() {
		epoch := &event.Marker{Type: event.Marker_TYPE_LISTED, Ref: r.GetRef(), Counts: map[int32]uint64{}}
		epoch.Epoch = h.Append((&event.Marker{Type: event.Marker_TYPE_LIST, Ref: r.GetRef()}).Event())
		h.epochs[r.Kind()] = epoch
		for _, key := range keys {
			if key.Kind == r.Kind() {
				h.log(h.objects.Get(key), true)
			}
		}
		h.Append(proto.CloneOf(epoch).Event())
	}
	baseline := &event.Baseline{Start: start, Decisions: uint64(len(h.Decisions))}
	h.Append(&event.Event{Format: event.Format, Body: &event.Event_Baseline{Baseline: baseline}})
	return start
}

// Settle decides and writes until nothing is dirty. What the hub or a member refuses is not tried again.
func (h *Hub) Settle() {
	for len(h.dirty) > 0 {
		for _, key := range slices.SortedFunc(maps.Keys(h.dirty), object.Key.Compare) {
			delete(h.dirty, key)
			h.decide(key)
		}
	}
}

func (h *Hub) decide(key object.Key) {
	c := h.Cores[1+Layout.Shard(key.Namespace)]
	v := c.Decide(key)
	d, err := core.Diff(v)
	h.must(err)
	var works []event.Order
	for _, work := range v.Works() {
		if c := v.Delivery.Copy(work.GetWork().GetCluster()); c == nil || c.WorkResult == nil {
			works = append(works, h.Order(work))
		}
	}
	if d == nil && works == nil {
		d, _ = c.Status(v) // With a rule's failure it still gives what can be written.
	}
	if d != nil {
		h.CarryOut(h.Order(d))
	}
	for _, o := range works {
		h.Members[o.GetWork().GetCluster()].CarryOut(o)
	}
}

// Order logs a decision, and does not carry it out.
func (h *Hub) Order(d *event.Decision) event.Order {
	o := event.Order{Decision: d, Sequence: uint64(len(h.Decisions) + 1), Time: h.tick()}
	h.Decisions = append(h.Decisions, o)
	return o
}

// CarryOut makes a decision's writes, and logs its outcome.
func (h *Hub) CarryOut(o event.Order) {
	outcome, err := h.Binder.CarryOut(o)
	if err != nil {
		delete(h.dirty, o.Key())
	}
	h.Append(outcome.Event())
}
