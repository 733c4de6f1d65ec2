package pods

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/time/rate"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// The limits of one member. docs/logs.md states them. One namespace gets half of each quota, so that it cannot keep
// the others from reading.
const (
	mostSearches, mostReaders, mostStreams = 16, 24, 40
	// The lines of all readers share the agent's connection to the hub with its reports.
	bytesPerSecond, byteBurst = 1 << 20, 4 << 20
	// answerTimeout is less than the time for which a courier waits.
	answerTimeout = 15 * time.Second
)

// A Server answers the requests about pods. It reads only what descends from this hub's copy of the template that a
// request names. Whether the user may ask is checked at the hub.
type Server struct {
	member Member
	// start runs a goroutine that the session waits for.
	start           func(func())
	requests, bytes *rate.Limiter
	// A search lists pods or Events. A reader has one stream for each container whose log it is reading.
	searches, readers, streams *quota
	// idle is how long a reader is kept that nobody reads from.
	idle time.Duration

	mu   sync.Mutex
	open map[string]*reader
}

// NewServer returns one that runs its goroutines with start.
func NewServer(member Member, start func(func())) *Server {
	return &Server{
		member: member, start: start, requests: newRequestLimit(), bytes: rate.NewLimiter(bytesPerSecond, byteBurst),
		searches: newQuota(mostSearches, "requests for pods and Events"),
		readers:  newQuota(mostReaders, "readers of logs"), streams: newQuota(mostStreams, "pods' logs open"),
		idle: time.Minute, open: map[string]*reader{},
	}
}

// Answer returns within answerTimeout. A reader that it opens ends with the session.
func (s *Server) Answer(session context.Context, r *event.PodRequest) *event.PodReply {
	ctx, cancel := context.WithTimeout(session, answerTimeout)
	defer cancel()
	var reply *event.PodReply
	var err error
	switch template := r.GetTemplate().Key(); r.GetType() {
	case event.PodRequest_TYPE_WARNINGS:
		reply, err = s.search(ctx, template, s.warnings)
	case event.PodRequest_TYPE_COUNT_PODS:
		reply, err = s.search(ctx, template, func(ctx context.Context, f *family) (*event.PodReply, error) {
			return f.count(ctx, r.GetOptions())
		})
	case event.PodRequest_TYPE_OPEN_LOGS:
		reply, err = s.search(ctx, template, func(_ context.Context, f *family) (*event.PodReply, error) {
			return s.openReader(session, f, r.GetOptions())
		})
	case event.PodRequest_TYPE_READ_LOGS:
		reply, err = s.read(ctx, template, r.GetReader())
	case event.PodRequest_TYPE_CLOSE_LOGS:
		s.closeReader(r.GetReader())
		reply = &event.PodReply{End: true}
	default:
		err = errors.New("its agent does not know this request: upgrade it")
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("its API server gave no answer in %v", answerTimeout)
	}
	if err != nil {
		return event.FailedReply(err.Error())
	}
	return reply
}

// search reads a template's copy, and passes its family to answer.
func (s *Server) search(
	ctx context.Context, template object.Key, answer func(context.Context, *family) (*event.PodReply, error),
) (*event.PodReply, error) {
	ref, uid := s.member.CopyOf(template)
	if ref == nil {
		return nil, errNoCopy
	}
	release, err := s.searches.take(template.Namespace)
	if err != nil {
		return nil, err
	}
	defer release()
	// One for the copy, and one for the list that follows.
	if err := s.requests.WaitN(ctx, 2); err != nil {
		return nil, err
	}
	f := &family{template: template, copy: identity{ref.Key(), uid}, lineage: newLineage(s.member, s.requests)}
	if selectsItsPods(ref.GroupKind()) {
		raw, err := s.member.Client.Get(ctx, ref)
		if errors.Is(err, kube.ErrAbsent) {
			return nil, errNoCopy
		} else if err != nil {
			return nil, err
		}
		f.selector = selectorOf(gjson.GetBytes(raw, "spec.selector"))
	}
	return answer(ctx, f)
}

// A quota counts what is in use, in all and by namespace.
type quota struct {
	most int
	what string

	mu          sync.Mutex
	all         int
	byNamespace map[string]int
}

func newQuota(most int, what string) *quota {
	return &quota{most: most, what: what, byNamespace: map[string]int{}}
}

// take never waits. Call release once.
func (q *quota) take(namespace string) (release func(), err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.all >= q.most:
		return nil, fmt.Errorf("the member already has %d %s, which is its limit: try again later", q.all, q.what)
	case q.byNamespace[namespace] >= q.most/2:
		return nil, fmt.Errorf("the namespace already has %d %s in this member, which is its limit: try again later",
			q.most/2, q.what)
	}
	q.all++
	q.byNamespace[namespace]++
	return func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.all--
		q.byNamespace[namespace]--
		if q.byNamespace[namespace] == 0 {
			delete(q.byNamespace, namespace)
		}
	}, nil
}
