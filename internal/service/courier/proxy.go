package courier

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/swell-io/swell/internal/infra/pull"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/model/event"
)

// A proxy stands in for a remote agent during one session, so that the session need not know where its agent runs.
// It believes nothing that the agent says: reports.go checks what is reported, and handouts.go what is asked for.
type proxy struct {
	proxyConfig
	agent    *pull.Peer
	reports  *reports
	handouts *handouts
	requests openRequests
	tasks    sync.WaitGroup

	// hub is the session. status is the last that the agent sent.
	hub    transport.Transport
	status *transport.Status
}

// proxyConfig has what the agent is told.
type proxyConfig struct {
	cluster, hubID string
	formerHubs     []string
	silence        time.Duration
	paused         func() bool
}

func newProxy(agent *pull.Peer, known *reports, config proxyConfig) *proxy {
	return &proxy{proxyConfig: config, agent: agent, reports: known, handouts: newHandouts(known.has)}
}

// run holds the session as an agent's own Run does.
func (p *proxy) run(ctx context.Context, hub transport.Transport) error {
	p.hub = hub
	defer context.AfterFunc(ctx, func() { p.agent.End(context.Cause(ctx)) })()
	err := p.serve(p.agent.Context())
	if refusal, ok := errors.AsType[*pull.Refusal](err); ok {
		slog.Warn("an agent's message is refused", "cluster", p.cluster, "reason", transport.Brief(refusal.Error()))
		p.agent.Finish(pull.Wrap(refusal), err)
		err = refused(errors.New("its agent's message was refused: " + refusal.Error()))
	}
	p.agent.End(err)
	p.tasks.Wait()
	return err
}

func (p *proxy) serve(ctx context.Context) error {
	digests := p.reports.digests()
	p.agent.Send(pull.Wrap(&pull.Welcome{
		HubId: p.hubID, FormerHubs: p.formerHubs, SilenceMs: uint32(p.silence.Milliseconds()),
		Digests: digests, Paused: p.paused(),
	}))
	p.agent.KeepAlive(p.silence, func() *pull.Heartbeat { return &pull.Heartbeat{Paused: p.paused()} })
	listed, finished, err := p.compare(ctx, len(digests))
	if err != nil {
		return err
	}
	if err := p.resync(ctx, listed, finished); err != nil {
		return err
	}
	p.tasks.Go(func() { p.passWork(ctx) })
	p.tasks.Go(func() { p.passRequests(ctx, listed.GetAnswersRequests()) })
	for {
		f, err := p.receive(ctx)
		if err == nil {
			err = p.handle(ctx, f)
		}
		if err != nil {
			return err
		}
	}
}

// receive waits for the member's turn. An agent that is faster fills its tunnel, and has to wait too.
func (p *proxy) receive(ctx context.Context) (*pull.Frame, error) {
	f, err := p.agent.Receive()
	if err != nil {
		return nil, err
	}
	if u := f.GetUnavailable(); u != nil {
		reason := transport.ReasonNotReady
		if slices.Contains([]string{transport.ReasonUnreachable, transport.ReasonCredentials}, u.GetReason()) {
			reason = u.GetReason()
		}
		return nil, &transport.UnavailableError{Reason: reason, Err: errors.New(u.GetMessage())}
	}
	return f, p.reports.pace(ctx, f)
}

// compare brings the known copies up to date. It also returns the reports of the Jobs that have ended and gone
// meanwhile.
func (p *proxy) compare(ctx context.Context, buckets int) (_ *pull.Listed, finished []*event.Report, _ error) {
	for {
		f, err := p.receive(ctx)
		if err != nil {
			return nil, nil, err
		}
		switch body := f.GetBody().(type) {
		case *pull.Frame_Differences:
			p.reports.forget(body.Differences.GetBuckets(), buckets)
			buckets = 0 // Looking through all the copies is allowed once.
		case *pull.Frame_Copy:
			report, err := p.reports.note(body.Copy)
			if err != nil {
				return nil, nil, err
			}
			if report.GetObserved().GetGone() && len(finished) < pull.MaxFinished {
				finished = append(finished, report)
			}
		case *pull.Frame_Listed:
			return body.Listed, finished, nil
		}
	}
}

// resync reports every copy, as the log asks of each epoch. None of that crosses the tunnel.
func (p *proxy) resync(ctx context.Context, listed *pull.Listed, finished []*event.Report) error {
	p.hub.Send(transport.Message{Resync: &event.Resync{Type: event.Resync_TYPE_BEGIN}})
	for _, report := range finished {
		p.report(report)
	}
	if err := p.reports.replay(ctx, p.report); err != nil {
		return err
	}
	end := &event.Resync{Type: event.Resync_TYPE_END, Error: transport.Brief(listed.GetError())}
	p.hub.Send(transport.Message{Resync: end})
	p.hub.Flush()
	return context.Cause(ctx)
}

func (p *proxy) report(r *event.Report) {
	if r != nil {
		trimTroubles(r.GetObserved())
		p.hub.Send(transport.Message{Report: r, Copies: p.reports.count})
	}
}

func (p *proxy) passWork(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case order := <-p.hub.Work():
			p.agent.Send(pull.Wrap(p.handouts.add(order)))
		}
	}
}

// handle passes over a frame that it does not know, which a later agent may send.
func (p *proxy) handle(ctx context.Context, f *pull.Frame) (err error) {
	switch body := f.GetBody().(type) {
	case *pull.Frame_Copy:
		report, err := p.reports.note(body.Copy)
		p.report(report)
		return err
	case *pull.Frame_Result:
		if report := p.handouts.conclude(body.Result); report != nil {
			took := time.Duration(body.Result.GetTookMs()) * time.Millisecond
			p.hub.Send(transport.Message{Report: report, Took: took})
		}
	case *pull.Frame_Question:
		done := p.handouts.awaitTurn(ctx)
		p.tasks.Go(func() {
			defer done()
			p.agent.Send(pull.Wrap(p.handouts.answer(ctx, p.hub, body.Question)))
		})
	case *pull.Frame_Reply:
		p.requests.conclude(body.Reply)
	case *pull.Frame_Status:
		p.status, err = p.reports.status(ctx, body.Status, p.status)
		if err == nil {
			p.hub.Send(transport.Message{Status: p.status})
		}
	case *pull.Frame_Usage:
		usage, err := readUsage(body.Usage)
		if err == nil {
			p.hub.Send(transport.Message{Usage: usage})
		}
		return err
	case *pull.Frame_Heartbeat:
		if p.status != nil {
			p.hub.Send(transport.Message{Status: p.status}) // That brings the count of copies up to date.
		}
	}
	return err
}
