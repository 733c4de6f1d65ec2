package courier

import (
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/infra/pull"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/infra/tunnel"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
)

// An askingHub is a session that has requests, and keeps the observed copies.
type askingHub struct {
	*strictHub
	requests chan transport.Request
	observed chan *event.ObservedCopy
}

func (h askingHub) Requests() <-chan transport.Request { return h.requests }

func (h askingHub) Send(m transport.Message) {
	if m.Report != nil {
		h.observed <- m.Report.GetObserved()
	}
}

// connectAgent runs a proxy, and returns its session and the agent's end of the connection, after the Welcome.
func connectAgent(t *testing.T, listed *pull.Listed) (askingHub, *pull.Peer) {
	t.Helper()
	peer := func(from io.Reader, to io.Writer) *pull.Peer {
		conn := tunnel.New(t.Context(), 1, func(tunnel.Packet) error { return nil })
		return pull.NewPeer(conn, struct {
			io.Reader
			io.Writer
		}{from, to}, pull.MaxFromAgent, time.Minute)
	}
	fromAgent, toCourier := io.Pipe()
	fromCourier, toAgent := io.Pipe()
	hub := askingHub{&strictHub{t: t}, make(chan transport.Request), make(chan *event.ObservedCopy, 1)}
	p := newProxy(peer(fromAgent, toAgent), newReports(), proxyConfig{
		silence: time.Minute, paused: func() bool { return false },
	})
	var running sync.WaitGroup
	running.Go(func() { _ = p.run(t.Context(), hub) }) // It ends with the test.
	t.Cleanup(func() {
		toCourier.Close()
		toAgent.Close()
		running.Wait()
	})
	agent := peer(fromCourier, toCourier)
	if _, err := agent.Receive(); err != nil {
		t.Fatal(err)
	}
	agent.Send(pull.Wrap(listed))
	return hub, agent
}

func (h askingHub) ask() <-chan *event.PodReply {
	replies := make(chan *event.PodReply, 2)
	h.requests <- transport.Request{PodRequest: &event.PodRequest{}, Reply: func(r *event.PodReply) { replies <- r }}
	return replies
}

func TestARequestToAnOlderAgentIsRefused(t *testing.T) {
	hub, _ := connectAgent(t, &pull.Listed{})
	if got := (<-hub.ask()).GetError(); !strings.Contains(got, "upgrade swell-agent") {
		t.Errorf("got %q", got)
	}
}

func TestAnAgentAnswersOnceAndKeepsToTheLimits(t *testing.T) {
	hub, agent := connectAgent(t, &pull.Listed{AnswersRequests: true})
	replies := hub.ask()
	f, err := agent.Receive()
	if err != nil {
		t.Fatal(err)
	}
	id := f.GetRequest().GetId()
	for i, id := range []uint64{id + 1, id, id} {
		agent.Send(pull.Wrap(&pull.Reply{Id: id, Reply: &event.PodReply{Pods: uint32(i)}}))
	}
	long := &event.PodTrouble{Message: strings.Repeat("x", 5000)}
	report, _ := proto.Marshal(&event.Report{Ref: api.Secrets.At("shop", "a"), Observed: &event.ObservedCopy{
		PodTroubles: []*event.PodTrouble{long, long, long, long},
	}})
	agent.Send(pull.Wrap(pull.Copy(report)))

	if o := <-hub.observed; len(o.GetPodTroubles()) != 3 || o.GetTroubledPods() != 3 || proto.Size(o) > 2000 {
		t.Errorf("got %d troubles of %d in %d bytes", len(o.GetPodTroubles()), o.GetTroubledPods(), proto.Size(o))
	}
	if len(replies) != 1 || (<-replies).GetPods() != 1 {
		t.Error("want only the first reply with the request's ID")
	}
}
