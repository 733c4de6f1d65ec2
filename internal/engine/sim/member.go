package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A Copy is an object in a Member.
type Copy struct {
	*event.ObservedCopy
	Ref *object.Ref
	// Body is what was last applied; empty where the work had none.
	Body []byte
}

// A Member carries out work as a courier and its agent do, and logs the same events.
type Member struct {
	// SilentSince is what Disconnect gives as the start of the outage, in Unix seconds; 0 for the time of its event.
	SilentSince int64
	Name        string
	Hub         *Hub
	// Log appends an event, and returns its position.
	Log    func(*event.Event) uint64
	Copies map[object.Key]*Copy
	// Others counts the member's copies, Namespaces aside, that Copies leaves out.
	Others uint32
	// created counts the copies that the last resync listed, and those that were made since.
	created uint32
	// Now, if set, gives new copies their time of creation. Otherwise they all count as old.
	Now func() time.Time
	// Epoch is that of the last resync; zero while the member is unreachable.
	Epoch uint64
	// renewed is the epoch of the last resync that was no renewal, if there has been a renewal since.
	renewed uint64
	// Brake is what the courier logs with a resync. Nil makes it an older courier, for which the core runs no brake.
	Brake *event.BrakeSetup
	// ListError, if set, ends each resync as one that could not list every kind.
	ListError string

	// WaitsForDependencies has an apply wait for the dependencies that it names and the hub has.
	WaitsForDependencies bool
	// Refuse, if set, gives the result of a work that is not to be done; nil to do it.
	Refuse func(*event.Decision) *event.WorkResult
	// Capacity, if set, measures what is free in the member.
	Capacity func() *event.Capacity
	// Applied, if set, can give a copy its status before it is reported.
	Applied func(*Copy)
}

// Resync logs all of the member's copies, in a new epoch.
func (m *Member) Resync() {
	m.created, m.renewed = uint32(len(m.Copies)), 0
	begin := &event.Resync{Type: event.Resync_TYPE_BEGIN, Cluster: m.Name, Brake: proto.CloneOf(m.Brake)}
	m.Epoch = m.Log(begin.Event())
	m.EndResync()
}

// BeginRenewal begins an epoch in which work goes on. EndResync ends it.
func (m *Member) BeginRenewal() {
	begin := &event.Resync{Type: event.Resync_TYPE_BEGIN, Cluster: m.Name, Brake: proto.CloneOf(m.Brake), Renewal: true}
	m.renewed, m.Epoch = cmp.Or(m.renewed, m.Epoch), m.Log(begin.Event())
}

// EndResync reports every copy, and then the end of the resync.
func (m *Member) EndResync() {
	for _, key := range slices.SortedFunc(maps.Keys(m.Copies), object.Key.Compare) {
		m.Edit(key, func(*event.ObservedCopy) {})
	}
	m.Log((&event.Resync{Type: event.Resync_TYPE_END, Cluster: m.Name, Epoch: m.Epoch, Error: m.ListError}).Event())
	m.Measure()
}

// Measure logs the member's capacity, if it has any to tell.
func (m *Member) Measure() {
	if m.Capacity != nil && m.Epoch != 0 {
		c := m.Capacity()
		c.Cluster = m.Name
		m.Log(c.Event())
	}
}

// Disconnect logs that the member does not answer. It then reports nothing and does no work until its next resync.
func (m *Member) Disconnect(cause string) {
	m.Epoch = 0
	away := &event.Resync{
		Type: event.Resync_TYPE_UNREACHABLE, Cluster: m.Name, Error: cause, Brake: proto.CloneOf(m.Brake),
		Since: m.SilentSince,
	}
	m.Log(away.Event())
}

// Report logs a report as the member's, in its present epoch.
func (m *Member) Report(r *event.Report) {
	if m.Epoch != 0 {
		r = proto.CloneOf(r)
		r.Cluster, r.Epoch = m.Name, m.Epoch
		m.Log(r.Event())
	}
}

// Edit changes a copy that the member has, as someone there might, and reports it. To delete it, set Gone.
func (m *Member) Edit(key object.Key, edit func(*event.ObservedCopy)) {
	c := m.Copies[key]
	edit(c.ObservedCopy)
	if c.GetGone() {
		delete(m.Copies, key)
	}
	m.Report(&event.Report{Ref: c.Ref, Observed: c.ObservedCopy})
}

// Approve logs an operator's approval. Each needs a new time.
func (m *Member) Approve(a api.Approval) {
	m.Log((&event.BrakeEvent{Type: event.BrakeEvent_TYPE_APPROVAL, Cluster: m.Name, Approval: a.String()}).Event())
}

// CarryOut does a work and logs what came of it. It returns the result; nil for a work of another epoch, which it
// drops.
func (m *Member) CarryOut(order event.Order) *event.WorkResult {
	w := order.GetWork()
	earlier := m.renewed != 0 && m.renewed <= w.GetEpoch() && w.GetEpoch() < m.Epoch && !w.ForBrake()
	if w.GetEpoch() != 0 && w.GetEpoch() != m.Epoch && !earlier {
		return nil
	}
	result := m.obstacle(order.Decision)
	switch {
	case result != nil:
	case w.ForBrake():
		m.relay(order)
		return &event.WorkResult{Result: event.WorkResult_RESULT_DONE}
	case w.GetVerb() == event.Work_VERB_APPLY:
		m.apply(order)
	case w.GetVerb() == event.Work_VERB_SUSPEND, w.GetVerb() == event.Work_VERB_RESUME:
		m.Edit(order.Key(), func(o *event.ObservedCopy) { o.Suspended = w.GetVerb() == event.Work_VERB_SUSPEND })
	default:
		m.Edit(order.Key(), func(o *event.ObservedCopy) { o.Gone = true })
	}
	if result == nil {
		result = &event.WorkResult{Result: event.WorkResult_RESULT_DONE}
	}
	result.Position, result.Decision, result.Digest = order.GetPosition(), order.Sequence, w.GetDigest()
	m.Report(&event.Report{Ref: order.GetSubject().GetRef(), WorkResult: result})
	return result
}

// obstacle returns the result of a work that cannot be done; nil if it can.
func (m *Member) obstacle(d *event.Decision) *event.WorkResult {
	w, have := d.GetWork(), m.Copies[d.Key()]
	if have == nil {
		have = &Copy{}
	}
	causes := d.GetCauses()
	if d.GetSubject().GetUid() == "" && !w.GetPurge() {
		causes = append(slices.Clone(causes), d.GetSubject())
	}
	switch err := m.Hub.Check(causes...); {
	case w.ForBrake() && (w.GetVerb() != event.Work_VERB_REQUEST_REMOVAL || w.GetBrakeOn()):
		return nil
	case err != nil:
		return stale(err.Error())
	case w.ForBrake():
		return nil
	case have.GetUid() != w.GetSeenUid() || have.GetDigest() != w.GetSeenDigest():
		return stale("the copy has changed since the decision")
	case w.GetVerb() == event.Work_VERB_REMOVE && m.Brake != nil && !w.GetAllowed():
		return &event.WorkResult{Result: event.WorkResult_RESULT_FAILED, Message: "no brake has allowed it"}
	}
	if wait := m.wait(w); wait != nil || m.Refuse == nil {
		return wait
	}
	return m.Refuse(d)
}

func stale(message string) *event.WorkResult {
	return &event.WorkResult{
		Result: event.WorkResult_RESULT_STALE, Obstacle: event.WorkResult_OBSTACLE_TRANSIENT, Message: message,
	}
}

// wait returns the result of a work whose needs have yet to arrive, or to leave.
func (m *Member) wait(w *event.Work) *event.WorkResult {
	applies := w.GetVerb() == event.Work_VERB_APPLY
	for _, need := range w.GetNeeds() {
		switch key := need.GetRef().Key(); {
		case !applies && m.Copies[key] != nil:
			message := "it waits for the removal of " + api.Title(key) + ", which needs it"
			return &event.WorkResult{Result: event.WorkResult_RESULT_WAITING, Message: message}
		case !applies || !m.WaitsForDependencies || w.GetSeenDigest() == w.GetDigest():
		case m.Copies[key] == nil && m.Hub.Meta(key) != nil:
			return &event.WorkResult{
				Result: event.WorkResult_RESULT_WAITING, Obstacle: event.WorkResult_OBSTACLE_DEPENDENCY,
				Message: "it waits for " + api.Title(key),
			}
		}
	}
	return nil
}

func (m *Member) apply(order event.Order) {
	key, w := order.Key(), order.GetWork()
	if m.Copies[key] == nil {
		m.Copies[key] = &Copy{ObservedCopy: &event.ObservedCopy{Uid: fmt.Sprintf("%s-%d", m.Name, order.Sequence)}}
		m.created++
		if m.Now != nil {
			m.Copies[key].Created = m.Now().Unix()
		}
	}
	c := m.Copies[key]
	c.Ref, c.Body = order.GetSubject().GetRef(), w.GetBody()
	m.Edit(key, func(o *event.ObservedCopy) {
		o.TemplateUid, o.Digest = order.GetSubject().GetUid(), w.GetDigest()
		o.Preserve, o.Drifted, o.Identity = w.GetPreserve(), false, w.GetOptions().GetIdentity().Hash()
		o.Generation++
		if replicas := gjson.GetBytes(c.Body, "spec.replicas"); replicas.Exists() {
			o.Replicas = new(int32(replicas.Int()))
		}
		if m.Applied != nil {
			m.Applied(c)
		}
	})
}

// relay answers a work for the brake.
func (m *Member) relay(order event.Order) {
	e := &event.BrakeEvent{Cluster: m.Name, Ref: order.GetSubject().GetRef(), Decision: order.Sequence}
	switch w := order.GetWork(); w.GetVerb() {
	case event.Work_VERB_REQUEST_REMOVAL:
		e.Type, e.Uid, e.Copies = event.BrakeEvent_TYPE_REQUEST, w.GetSeenUid(), m.Others
		r := w.GetRequest()
		deleted := func(ref *object.Ref) bool { return ref != nil && r.TookTemplate(m.Hub.Meta(ref.Key())) }
		e.Request, e.Created = r, m.created
		e.NamespaceDeleted, e.CrdDeleted = deleted(r.GetNamespace()), deleted(r.GetCrd())
		for key := range m.Copies {
			if key.Kind != api.Namespace {
				e.Copies++
			}
		}
	case event.Work_VERB_SHOW_HELD:
		e.Type, e.Held, e.Revision = event.BrakeEvent_TYPE_SHOWN, w.GetHeld().GetCount(), w.GetHeld().GetRevision()
		m.Brake.Held, m.Brake.On = e.GetHeld(), w.GetHeld().GetBrakeOn()
	default:
		e.Type = event.BrakeEvent_TYPE_WITHDRAWAL
	}
	m.Log(e.Event())
}
