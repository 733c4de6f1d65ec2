package uplink

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/swell-io/swell/internal/infra/pull"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/model/event"
)

// A connection is one that the hub has welcomed.
type connection struct {
	*pull.Peer
	link *link

	mu     sync.Mutex
	lastID uint64
	asked  map[uint64]chan *pull.Answer
}

func newConnection(peer *pull.Peer, l *link) *connection {
	return &connection{Peer: peer, link: l, asked: map[uint64]chan *pull.Answer{}}
}

// run joins the connection to a session, calls ready once that is done, and returns when either has ended.
func (c *connection) run(welcome *pull.Welcome, r *relay, ready func()) error {
	c.link.lostAt.Store(nil)
	c.link.paused.Store(welcome.GetPaused())
	connectionsTotal.Inc()
	c.KeepAlive(time.Duration(welcome.GetSilenceMs())*time.Millisecond,
		func() *pull.Heartbeat { return &pull.Heartbeat{} })
	received := make(chan error, 1)
	go func() {
		err := c.receive(r)
		c.End(err)
		received <- err
	}()
	c.follow(r, welcome.GetDigests(), ready)
	c.link.lostAt.Store(new(time.Now()))
	// A refusal is the last frame before the tunnel closes.
	if refusal, ok := errors.AsType[*pull.Refusal](<-received); ok {
		return refusal
	}
	return c.Err()
}

// follow ends the connection with the session, and tells the hub if the member is at fault.
func (c *connection) follow(r *relay, digests []uint64, ready func()) {
	defer r.detach()
	for listed := r.listed; r.ctx.Err() == nil; {
		select {
		case <-c.Context().Done():
			return
		case <-r.ctx.Done():
		case <-listed:
			r.attach(c, digests)
			ready()
			listed = nil
		}
	}
	cause := context.Cause(r.ctx)
	if u, ok := errors.AsType[*transport.UnavailableError](cause); ok {
		c.Finish(pull.Wrap(&pull.Unavailable{Reason: u.Reason, Message: u.Error()}), cause)
	}
	c.End(cause)
}

// receive passes over a frame that it does not know, which a later courier may send.
func (c *connection) receive(r *relay) error {
	for {
		f, err := c.Receive()
		if err != nil {
			return err
		}
		switch body := f.GetBody().(type) {
		case *pull.Frame_Heartbeat:
			if !body.Heartbeat.GetProbe() {
				c.link.paused.Store(body.Heartbeat.GetPaused())
			}
		case *pull.Frame_Answer:
			if asker := c.takeAsker(body.Answer.GetId()); asker != nil {
				asker <- body.Answer
			}
		case *pull.Frame_Request:
			c.passOn(body.Request, r)
		case *pull.Frame_Work:
			w := body.Work
			d := &event.Decision{Position: w.GetId(), Subject: w.GetSubject(), Work: w.GetWork()}
			select {
			case r.work <- event.Order{Decision: d, Bulk: w.GetBulk()}:
			case <-c.Context().Done():
			}
		}
	}
}

// passOn never blocks. The reply goes to this connection, since the next one's requests have the same IDs.
func (c *connection) passOn(request *pull.Request, r *relay) {
	reply := func(answer *event.PodReply) { c.Send(pull.Wrap(&pull.Reply{Id: request.GetId(), Reply: answer})) }
	select {
	case r.requests <- transport.Request{PodRequest: request.GetRequest(), Reply: reply}:
	default:
		reply(event.FailedReply(transport.TooManyRequests))
	}
}

func (c *connection) ask(ctx context.Context, q *pull.Question) (*pull.Answer, error) {
	answered := make(chan *pull.Answer, 1)
	c.mu.Lock()
	c.lastID++
	q.Id = c.lastID
	c.asked[q.GetId()] = answered
	c.mu.Unlock()
	defer c.takeAsker(q.GetId())
	c.Send(pull.Wrap(q))
	select {
	case a := <-answered:
		if a.GetFailure() != nil {
			return nil, transport.ErrorOf(a.GetFailure())
		}
		return a, nil
	case <-c.Context().Done():
		return nil, errNoHub
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// takeAsker returns nil unless a question still waits for its answer.
func (c *connection) takeAsker(id uint64) chan *pull.Answer {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer delete(c.asked, id)
	return c.asked[id]
}
