package courier

import (
	"bytes"
	"context"
	"io"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/infra/pull"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/infra/tunnel"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A strictHub fails the test for whatever a proxy must not pass on to its session.
type strictHub struct {
	t *testing.T
	// open is the one work that the agent was given.
	open event.Order

	mu      sync.Mutex
	reports int
}

func (*strictHub) Work() <-chan event.Order           { return nil }
func (*strictHub) Requests() <-chan transport.Request { return nil }
func (*strictHub) Flush()                             {}

func (h *strictHub) Send(m transport.Message) {
	h.mu.Lock()
	defer h.mu.Unlock()
	r := m.Report
	if m.Status != nil {
		enablements(m.Status.APIs.Served, nil)
	}
	if r == nil {
		return
	}
	h.reports++
	_, err := proto.Marshal(r.Event())
	switch {
	case err != nil, r.GetCluster() != "", (r.GetObserved() == nil) == (r.GetWorkResult() == nil), m.Copies.All < 0:
		h.t.Errorf("the report %v is not sound: %v", r, err)
	case r.GetWorkResult() != nil && r.GetRef() != h.open.GetSubject().GetRef():
		h.t.Errorf("a result of work that was not sent: %v", r)
	case !isObject(r.GetRef()) || !api.IsTemplate(r.GetRef().GroupKind()):
		h.t.Errorf("a report of no template: %v", r)
	}
}

func (h *strictHub) check(d *event.Decision, needs []*event.Prerequisite) {
	for _, need := range needs {
		if key := need.GetRef().Key(); key.Namespace != "shop" || key.Name != "needed" && !api.IsEnvelope(key.Kind) {
			h.t.Errorf("the hub is asked about %v", need)
		}
	}
	if d != h.open.Decision {
		h.t.Errorf("the hub is asked about %v", d)
	}
}

func (h *strictHub) Complete(_ context.Context, d *event.Decision, needs []*event.Prerequisite) (transport.Completion, error) {
	h.check(d, needs)
	return transport.Completion{}, nil
}

func (h *strictHub) Sources(_ context.Context, d *event.Decision, needs []*event.Prerequisite) ([]transport.Source, error) {
	h.check(d, needs)
	return []transport.Source{{}}, nil
}

func (h *strictHub) Retain(_ context.Context, d *event.Decision, desired, _ []byte) ([]byte, error) {
	h.check(d, nil)
	return desired, nil
}

func (h *strictHub) Schema(_ context.Context, d *event.Decision) ([]byte, error) {
	h.check(d, nil)
	return []byte("{}"), nil
}

func (h *strictHub) Confirm(_ context.Context, d *event.Decision) error {
	h.check(d, nil)
	return nil
}

// play has a proxy read a stream to its end, and returns how many reports it passed on.
func play(t *testing.T, stream []byte) int {
	t.Helper()
	hub := &strictHub{t: t, open: event.Order{Decision: &event.Decision{
		Subject: &event.Assumption{Ref: api.Secrets.At("shop", "login")},
		Work:    &event.Work{Verb: event.Work_VERB_APPLY, Needs: []*event.Prerequisite{{Ref: api.Secrets.At("shop", "needed")}}},
	}}}
	conn := tunnel.New(t.Context(), 1, func(tunnel.Packet) error { return nil })
	sealed := struct {
		io.Reader
		io.Writer
	}{bytes.NewReader(stream), io.Discard}
	p := newProxy(pull.NewPeer(conn, sealed, pull.MaxFromAgent, time.Minute), newReports(), proxyConfig{
		silence: time.Minute, paused: func() bool { return false },
	})
	p.reports.news.SetLimit(1e9)
	p.handouts.lastID = 0
	p.handouts.add(hub.open)
	if err := p.run(t.Context(), hub); err == nil {
		t.Error("the session has not ended with an error")
	}
	return hub.reports
}

// soundFrames returns what a sound agent might send.
func soundFrames(tb testing.TB) []byte {
	tb.Helper()
	copyOf := func(ref *object.Ref, o *event.ObservedCopy) pull.Copy {
		encoded, _ := proto.Marshal(&event.Report{Ref: ref, Observed: o})
		return encoded
	}
	var stream bytes.Buffer
	for _, body := range []pull.Body{
		&pull.Differences{Buckets: []uint32{0}},
		copyOf(api.Secrets.At("shop", "old"), &event.ObservedCopy{Uid: "1", Status: []byte(`{"a":1}`)}),
		copyOf(event.EnvelopeRef("shop", "wrapper"), &event.ObservedCopy{Envelope: "wrapper", Wrapped: api.Secrets.At("shop", "inner")}),
		&pull.Listed{},
		&pull.Status{Apis: &pull.APIs{Kinds: []*pull.Kind{{Collection: api.Secrets, Versions: []string{"v1"}}}}},
		&pull.Question{Type: pull.Question_TYPE_COMPLETE, Work: 1, Needs: []*event.Prerequisite{{Ref: api.Secrets.At("shop", "needed")}}},
		&pull.Question{Type: pull.Question_TYPE_SOURCES, Work: 1, Needs: []*event.Prerequisite{{Ref: event.EnvelopeRef("shop", "wrapper")}}},
		copyOf(api.Secrets.At("shop", "old"), &event.ObservedCopy{Gone: true}),
		&pull.Result{Work: 1, Result: &event.WorkResult{Result: event.WorkResult_RESULT_FAILED, Message: "no"}},
		&pull.Heartbeat{},
		&pull.Unavailable{Reason: transport.ReasonReady},
	} {
		if _, err := protodelim.MarshalTo(&stream, pull.Wrap(body)); err != nil {
			tb.Fatal(err)
		}
	}
	return stream.Bytes()
}

func TestASoundAgentsReportsArePassedOn(t *testing.T) {
	if got := play(t, soundFrames(t)); got != 4 {
		t.Errorf("got %d reports, want 4", got)
	}
}

func FuzzWhatAnAgentSends(f *testing.F) {
	f.Add(soundFrames(f))
	f.Fuzz(func(t *testing.T, stream []byte) {
		tunnel.Decode(stream)
		play(t, stream)
	})
}
