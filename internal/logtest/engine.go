package logtest

import (
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/core"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/object"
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

func (h *Hub) log(key object.Key, raw []byte, ch *event.Change) {
	epoch, served := h.epochs[key.Kind]
	if !served {
		h.tb.Fatalf("the hub does not serve %v", key)
	}
	var err error
	ch.Meta, ch.Body, err = object.Read(epoch.GetRef(), raw, []byte("digest key"))
	h.must(err)
	if ch.GetDeleted() {
		ch.Body = nil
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
	start, keys := h.Append(h.catalog.Event()), slices.SortedFunc(maps.Keys(h.objects), object.Key.Compare)
	for _, r := range h.catalog.GetResources() {
		epoch := &event.Marker{Type: event.Marker_TYPE_LISTED, Ref: r.GetRef(), Counts: map[int32]uint64{}}
		epoch.Epoch, h.epochs[r.Kind()] = h.Append((&event.Marker{Type: event.Marker_TYPE_LIST, Ref: r.GetRef()}).Event()), epoch
		for _, key := range keys {
			if key.Kind == r.Kind() {
				h.log(key, h.objects[key], &event.Change{Listed: true})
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
	for _, work := range core.Works(v) {
		if v.Delivery.Copy(work.GetWork().GetCluster()).Receipt == nil {
			works = append(works, h.Order(work))
		}
	}
	if d == nil && works == nil {
		d, _ = c.Status(v) // With a rule's failure it still gives what can be written.
	}
	if d != nil {
		h.carryOut(d)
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

func (h *Hub) carryOut(d *event.Decision) {
	order := h.Order(d)
	o := &event.Outcome{Ref: d.GetSubject().GetRef(), Position: d.GetPosition(), Decision: order.Sequence, Result: event.Outcome_RESULT_DONE}
	for _, w := range d.GetWrites() {
		if h.Refuse != nil {
			if o.Error = h.Refuse(w); o.GetError() != "" {
				o.Result, o.Reason = event.Outcome_RESULT_FAILED, event.ReasonApplyFailed
				delete(h.dirty, d.Key())
				break
			}
		}
		if o.Written++; w.GetVerb() == event.Write_VERB_STATUS {
			o.Answers = append(o.Answers, w.Answer())
		} else {
			h.write(d.Key(), w)
		}
	}
	for _, q := range d.GetQuestions() {
		o.Answers = append(o.Answers, &event.Answer{Operation: q.GetOperation(), Id: q.GetId(), Result: []byte(h.Answer)})
	}
	h.Append(o.Event())
}

func (h *Hub) write(subject object.Key, w *event.Write) {
	key, body := w.GetTarget().GetRef().Key(), w.GetBody()
	if w.GetStamp() {
		body = h.set(body, "spec.resource.resourceVersion", gjson.GetBytes(h.objects[subject], "metadata.resourceVersion").Raw)
	}
	switch w.GetVerb() {
	case event.Write_VERB_CREATE:
		h.store(key, body)
	case event.Write_VERB_DELETE:
		h.Delete(key)
	default:
		h.Patch(key, string(body))
	}
}
