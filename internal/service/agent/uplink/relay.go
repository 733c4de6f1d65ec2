package uplink

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/infra/pull"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A relay is the transport of one session. It keeps what the agent reports, and passes it on while a connection is
// attached.
type relay struct {
	*link
	// ctx is the session's lifetime.
	ctx  context.Context
	end  context.CancelCauseFunc
	work chan event.Order
	// requests has room for all that a courier sends at once, so that none holds up the frames behind it.
	requests chan transport.Request
	// listed is closed once the resync has ended, with listError.
	listed    chan struct{}
	listError string

	mu        sync.Mutex
	inventory pull.Inventory
	// finished has the last reports of Jobs that have ended and gone. Without them the hub might run those again.
	finished *simplelru.LRU[object.Key, pull.Copy]
	// status is the last. Its APIs are also kept as the agent gave them, since each discovery replaces that pointer.
	status     *pull.Status
	discovered *transport.APIs
	usage      *pull.Usage // The last.
	attached   *connection
}

func newRelay(ctx context.Context, l *link) *relay {
	r := &relay{
		link: l, work: make(chan event.Order), requests: make(chan transport.Request, transport.MaxRequests),
		listed: make(chan struct{}),
	}
	r.ctx, r.end = context.WithCancelCause(ctx)
	r.finished, _ = simplelru.NewLRU[object.Key, pull.Copy](pull.MaxFinished, nil) // Only a size below one fails.
	return r
}

// attach sends the copies that the courier has wrong, and from then on all that the agent reports.
func (r *relay) attach(c *connection, digests []uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	buckets := r.inventory.Differences(digests)
	frames := []*pull.Frame{pull.Wrap(&pull.Differences{Buckets: buckets})}
	for _, report := range r.finished.Values() {
		frames = append(frames, pull.Wrap(report))
	}
	for _, report := range r.inventory.In(buckets, len(digests)) {
		frames = append(frames, pull.Wrap(report))
	}
	reportsTotal.Add(float64(len(frames) - 1))
	frames = append(frames, pull.Wrap(&pull.Listed{Error: r.listError, AnswersRequests: true}))
	if r.status != nil {
		frames = append(frames, pull.Wrap(r.status))
	}
	if r.usage != nil {
		frames = append(frames, pull.Wrap(r.usage))
	}
	c.Send(frames...)
	r.attached = c
}

func (r *relay) detach() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.attached = nil
}

// Work implements transport.Transport.
func (r *relay) Work() <-chan event.Order { return r.work }

// Requests implements transport.Transport.
func (r *relay) Requests() <-chan transport.Request { return r.requests }

// Send implements transport.Transport.
func (r *relay) Send(m transport.Message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var body pull.Body
	switch result := m.Report.GetWorkResult(); {
	case m.Resync.GetType() == event.Resync_TYPE_END:
		r.listError = m.Resync.GetError()
		close(r.listed)
	case m.Status != nil:
		body = r.noteStatus(m.Status)
	case m.Usage != nil:
		body = r.noteUsage(m.Usage)
	case result != nil:
		workSeconds.WithLabelValues(result.GetResult().Word()).Observe(m.Took.Seconds())
		body = &pull.Result{Work: result.GetPosition(), Result: result, TookMs: uint32(m.Took.Milliseconds())}
	case m.Report != nil:
		copiesKnown.Set(float64(m.Copies.All))
		body = r.noteCopy(m.Report)
	}
	if body != nil && r.attached != nil {
		r.attached.Send(pull.Wrap(body))
	}
}

func (r *relay) noteCopy(report *event.Report) pull.Body {
	key, observed := report.GetRef().Key(), report.GetObserved()
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(report)
	if err != nil {
		r.end(err)
		return nil
	}
	r.finished.Remove(key)
	if observed.Live() {
		r.inventory.Set(key, encoded)
	} else {
		r.inventory.Set(key, nil)
	}
	if !observed.Live() && key.Kind == api.Job && object.JobFinished(observed.GetStatus()) {
		r.finished.Add(key, encoded)
	}
	if r.attached != nil {
		reportsTotal.Inc()
	}
	return pull.Copy(encoded)
}

// noteStatus returns what has changed; nil if nothing has.
func (r *relay) noteStatus(s *transport.Status) pull.Body {
	queueDepth.Set(float64(s.Queued))
	last, next := r.status, &pull.Status{Apis: r.status.GetApis(), Unread: s.Unread, Queued: uint32(s.Queued)}
	if s.ListError != nil {
		next.ListError = transport.Brief(s.ListError.Error())
	}
	if s.APIs != r.discovered {
		if apis := encodeAPIs(s.APIs); !proto.Equal(apis, last.GetApis()) {
			next.Apis = apis
		}
	}
	r.status, r.discovered = next, s.APIs
	switch {
	case next.GetApis() != last.GetApis():
		return next
	case next.GetQueued() == last.GetQueued() && next.GetListError() == last.GetListError() &&
		slices.Equal(next.GetUnread(), last.GetUnread()):
		return nil
	}
	return &pull.Status{Unread: next.GetUnread(), ListError: next.GetListError(), Queued: next.GetQueued()}
}

// noteUsage returns nil if nothing has changed.
func (r *relay) noteUsage(u *transport.Usage) pull.Body {
	next := &pull.Usage{
		Capacity: u.Capacity, Nodes: uint32(u.Nodes), ReadyNodes: uint32(u.ReadyNodes),
		Allocatable: u.Allocatable, Allocated: u.Allocated, Allocating: u.Allocating,
	}
	if proto.Equal(next, r.usage) {
		return nil
	}
	r.usage = next
	return next
}

func encodeAPIs(apis *transport.APIs) *pull.APIs {
	encoded := &pull.APIs{Version: apis.Version, FailedGroups: apis.Served.FailedGroups}
	for _, k := range apis.Served.Kinds {
		encoded.Kinds = append(encoded.Kinds, &pull.Kind{Collection: k.Collection, Versions: k.Versions})
	}
	slices.SortFunc(encoded.Kinds, func(a, b *pull.Kind) int {
		return a.GetCollection().Key().Compare(b.GetCollection().Key())
	})
	return encoded
}

// errNoHub ends a work whose connection has. The matcher sends it again.
var errNoHub = &transport.DeclinedError{Result: event.WorkResult_RESULT_STALE, Message: "the hub is out of reach"}

// ask puts a question about a work, whose ID is in its decision's position.
func (r *relay) ask(
	ctx context.Context, about pull.Question_Type, d *event.Decision, needs []*event.Prerequisite,
) (*pull.Answer, error) {
	return r.put(ctx, &pull.Question{Type: about, Work: d.GetPosition(), Needs: needs})
}

func (r *relay) put(ctx context.Context, q *pull.Question) (*pull.Answer, error) {
	r.mu.Lock()
	c := r.attached
	r.mu.Unlock()
	if c == nil {
		return nil, errNoHub
	}
	return c.ask(ctx, q)
}

// Flush implements transport.Transport.
func (r *relay) Flush() { r.Heard() }

// Heard implements transport.Remote.
func (r *relay) Heard() bool {
	_, err := r.ask(r.ctx, pull.Question_TYPE_FLUSH, nil, nil)
	return err == nil
}

// Confirm implements transport.Transport.
func (r *relay) Confirm(ctx context.Context, d *event.Decision) error {
	_, err := r.ask(ctx, pull.Question_TYPE_CONFIRM, d, nil)
	return err
}

// Complete implements transport.Transport.
func (r *relay) Complete(
	ctx context.Context, d *event.Decision, lacking []*event.Prerequisite,
) (transport.Completion, error) {
	a, err := r.ask(ctx, pull.Question_TYPE_COMPLETE, d, lacking)
	c := transport.Completion{Body: d.GetWork().GetBody(), Needs: a.GetNeeds()}
	if len(c.Body) == 0 {
		c.Body = a.GetBody()
	}
	return c, err
}

// Sources implements transport.Transport.
func (r *relay) Sources(
	ctx context.Context, d *event.Decision, needs []*event.Prerequisite,
) (sources []transport.Source, _ error) {
	a, err := r.ask(ctx, pull.Question_TYPE_SOURCES, d, needs)
	for _, s := range a.GetSources() {
		sources = append(sources, transport.Source{Key: s.GetRef().Key(), Digest: s.GetDigest()})
	}
	return sources, err
}

// Schema implements transport.Transport.
func (r *relay) Schema(ctx context.Context, d *event.Decision) ([]byte, error) {
	a, err := r.ask(ctx, pull.Question_TYPE_SCHEMA, d, nil)
	return a.GetBody(), err
}

// Retain implements transport.Transport.
func (r *relay) Retain(ctx context.Context, d *event.Decision, desired, observed []byte) ([]byte, error) {
	if most := pull.MaxFromAgent - 1<<10; len(desired)+len(observed) > most {
		return nil, fmt.Errorf("the copy and its next version take more than the %d KiB that an agent can send", most>>10)
	}
	a, err := r.put(ctx, &pull.Question{
		Type: pull.Question_TYPE_RETAIN, Work: d.GetPosition(), Desired: desired, Observed: observed,
	})
	return a.GetBody(), err
}
