package courier

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/swell-io/swell/internal/infra/pull"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/model/event"
)

// This file takes the requests about a member's pods from NATS to its agent, and the replies back. It keeps neither.

// requestTimeout is how long an agent has for a reply. Callers wait a little longer, or give up by themselves.
const requestTimeout = 20 * time.Second

// answerRequests begins to pass them on, until ctx is done.
func (m *member) answerRequests(ctx context.Context) {
	open := make(chan struct{}, transport.MaxRequests)
	err := m.log.AnswerMember(ctx, m.name, func(r *event.PodRequest, respond func(*event.PodReply)) {
		select {
		case open <- struct{}{}:
			go func() {
				defer func() { <-open }()
				respond(m.askAgent(r))
			}()
		default:
			respond(event.FailedReply(transport.TooManyRequests))
		}
	})
	if err != nil {
		slog.Warn("a member's logs and Warning Events cannot be asked for", "cluster", m.name, "error", err)
	}
}

func (m *member) askAgent(r *event.PodRequest) *event.PodReply {
	s := m.session.Load()
	if s == nil {
		return event.FailedReply("it is not connected: `swell why cluster/" + m.name + "` says why")
	}
	ctx, cancel := context.WithTimeout(s.ctx, requestTimeout)
	defer cancel()
	replies := make(chan *event.PodReply, 1)
	request := transport.Request{PodRequest: r, Reply: func(reply *event.PodReply) { replies <- reply }}
	for requests := m.requests; ; {
		select {
		case requests <- request:
			requests = nil
		case reply := <-replies:
			return reply
		case <-ctx.Done():
			if s.ctx.Err() != nil {
				return event.FailedReply("the connection to it has ended: try again")
			}
			return event.FailedReply("its agent gave no answer in " + requestTimeout.String())
		}
	}
}

// Requests implements transport.Transport.
func (s *session) Requests() <-chan transport.Request { return s.member.requests }

// openRequests are those that a remote agent has been sent, and has yet to answer.
type openRequests struct {
	mu     sync.Mutex
	lastID uint64
	byID   map[uint64]transport.Request
}

// add keeps a request until nobody waits for its reply any more.
func (o *openRequests) add(r transport.Request) *pull.Request {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.byID == nil {
		o.byID = map[uint64]transport.Request{}
	}
	o.lastID++
	id := o.lastID
	o.byID[id] = r
	time.AfterFunc(requestTimeout, func() { o.take(id) })
	return &pull.Request{Id: id, Request: r.PodRequest}
}

func (o *openRequests) take(id uint64) (transport.Request, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	r, open := o.byID[id]
	delete(o.byID, id)
	return r, open
}

// conclude passes a reply on, unless nobody has asked for it.
func (o *openRequests) conclude(reply *pull.Reply) {
	if r, open := o.take(reply.GetId()); open {
		r.Reply(reply.GetReply())
	}
}

// passRequests answers for an agent that would pass over them.
func (p *proxy) passRequests(ctx context.Context, agentAnswers bool) {
	for {
		select {
		case <-ctx.Done():
			return
		case r := <-p.hub.Requests():
			if agentAnswers {
				p.agent.Send(pull.Wrap(p.requests.add(r)))
			} else {
				r.Reply(event.FailedReply("its agent is too old to read logs and Events: upgrade swell-agent there"))
			}
		}
	}
}

// trimTroubles cuts what a remote agent says of a copy's pods down to what an honest one does.
func trimTroubles(o *event.ObservedCopy) {
	o.PodTroubles = o.GetPodTroubles()[:min(len(o.GetPodTroubles()), event.MaxPodTroubles)]
	for _, trouble := range o.GetPodTroubles() {
		trouble.Trim()
	}
	o.TroubledPods = max(o.GetTroubledPods(), uint32(len(o.GetPodTroubles())))
}
