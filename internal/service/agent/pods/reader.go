package pods

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/infra/wake"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

const (
	// pageSize is how many bytes of lines wait for a reader, and make one reply. The last line may go beyond that.
	pageSize = 128 << 10
	// longPoll is how long a request waits for a line, and gather how long it then waits for more.
	longPoll, gather = 5 * time.Second, 20 * time.Millisecond
)

// A reader reads the logs of one family for one user, who takes the lines a page at a time.
//
//	State    Input                                                    Next state
//	reading  a page is full                                           blocked: it reads nothing from the member
//	blocked  the page is taken                                        reading
//	reading  all logs are read, without follow                        done
//	done     the last page is taken                                   closed
//	any      a request to close, no request for a minute, a copy      closed
//	         that is gone, or the end of the session
type reader struct {
	server  *Server
	family  *family
	options *event.LogOptions
	page    *page
	// close may be called more than once.
	close  func()
	expiry *time.Timer
}

func (s *Server) openReader(session context.Context, f *family, options *event.LogOptions) (*event.PodReply, error) {
	release, err := s.readers.take(f.template.Namespace)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(session)
	id := rand.Text()
	r := &reader{server: s, family: f, options: options, page: newPage()}
	r.close = sync.OnceFunc(func() {
		cancel()
		release()
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open[id], r.expiry = r, time.AfterFunc(s.idle, func() { s.closeReader(id) })
	s.start(func() {
		defer r.page.finish()
		read := r.readAll
		if options.GetFollow() {
			read = r.followAll
		}
		if err := read(ctx); err != nil {
			r.remark(ctx, pod{}, event.LogLine_TYPE_ERROR, err.Error())
		}
	})
	return &event.PodReply{Reader: id}, nil
}

func (s *Server) closeReader(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.open[id]; r != nil {
		delete(s.open, id)
		r.expiry.Stop()
		r.close()
	}
}

// read returns a reader's next page.
func (s *Server) read(ctx context.Context, template object.Key, id string) (*event.PodReply, error) {
	s.mu.Lock()
	r := s.open[id]
	s.mu.Unlock()
	if r == nil || r.family.template != template {
		return nil, fmt.Errorf("its agent has stopped reading: it has restarted, or no line was taken for %v", s.idle)
	}
	r.expiry.Reset(s.idle)
	reply, size := r.page.take(ctx)
	if _, uid := s.member.CopyOf(template); uid != r.family.copy.uid && r.options.GetFollow() {
		gone := &event.LogLine{Type: event.LogLine_TYPE_NOTE, Text: "the copy is gone, or was replaced"}
		reply.Lines, reply.End = append(reply.Lines, gone), true
	}
	if reply.GetEnd() {
		s.closeReader(id)
	}
	return reply, s.bytes.WaitN(ctx, size)
}

// readAll reads the pods' logs as they are now, one after another.
func (r *reader) readAll(ctx context.Context) error {
	pods, err := r.family.listPods(ctx, r.options)
	for _, p := range pods {
		switch {
		case ctx.Err() != nil:
		case p.missing != "":
			r.remark(ctx, p, event.LogLine_TYPE_ERROR, p.missing)
		case p.run == 0:
			r.remark(ctx, p, event.LogLine_TYPE_NOTE, "it has not started: "+p.waitsFor)
		case r.options.GetPrevious() && !p.ranBefore:
			r.remark(ctx, p, event.LogLine_TYPE_NOTE, "it has not been restarted, so it has no previous log")
		default:
			if _, err := r.stream(ctx, p, r.firstQuery(p), time.Time{}); apierrors.IsForbidden(err) {
				return err // The member would refuse the other pods too.
			} else if err != nil {
				r.remark(ctx, p, event.LogLine_TYPE_ERROR, err.Error())
			}
		}
	}
	return err
}

// remark tells the user of a pod or, given the zero one, of the member.
func (r *reader) remark(ctx context.Context, p pod, kind event.LogLine_Type, text string) {
	text = event.Shorten(text, 2<<10)
	r.page.add(ctx, &event.LogLine{Type: kind, Pod: p.key.Name, Container: p.container, Text: text})
}

// A page has the lines that wait to be taken. It is safe for concurrent use.
type page struct {
	// filled is raised when there is something to take, and emptied when there is room.
	filled, emptied wake.Signal
	// adding makes the writers take turns, so that a noisy pod does not keep a quiet one from the page.
	adding chan struct{}

	mu    sync.Mutex
	lines []*event.LogLine
	size  int
	done  bool
}

func newPage() *page {
	return &page{filled: wake.New(), emptied: wake.New(), adding: make(chan struct{}, 1)}
}

// add waits for room. It drops the line once ctx is done.
func (p *page) add(ctx context.Context, line *event.LogLine) {
	p.adding <- struct{}{}
	defer func() { <-p.adding }()
	for ctx.Err() == nil && !p.tryAdd(line) {
		p.emptied.Await(ctx, time.Hour)
	}
}

func (p *page) tryAdd(line *event.LogLine) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.size >= pageSize {
		return false
	}
	const framing = 4
	p.lines, p.size = append(p.lines, line), p.size+proto.Size(line)+framing
	p.filled.Raise()
	return true
}

// finish says that no line will be added.
func (p *page) finish() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done = true
	p.filled.Raise()
}

// take waits a while for lines, and returns them with their size.
func (p *page) take(ctx context.Context) (_ *event.PodReply, size int) {
	if p.filled.Await(ctx, longPoll) {
		time.Sleep(gather)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-p.filled: // It is about the lines that are taken now.
	default:
	}
	reply, size := &event.PodReply{Lines: p.lines, End: p.done}, p.size
	p.lines, p.size = nil, 0
	p.emptied.Raise()
	return reply, size
}
