package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/inspect"
)

const (
	// logsTimeout is a little more than a courier waits for its agent, so that its own error arrives.
	logsTimeout = 25 * time.Second
	// severalPodsTail is kubectl's default for --tail where it reads several pods.
	severalPodsTail = 10
)

// Validate finds the mistakes that need no log to find.
func (r LogsRequest) Validate() error {
	switch {
	case r.Tail != nil && *r.Tail < -1:
		return errors.New("--tail cannot be less than -1, which means all lines")
	case r.Since < 0:
		return errors.New("--since cannot be negative")
	case r.Previous && r.Follow:
		return errors.New("a previous run has ended, and cannot be followed: give --previous or --follow")
	case r.Pod != "" && len(validation.IsDNS1123Subdomain(r.Pod)) > 0:
		return fmt.Errorf("--pod: %.80q is not a pod's name", r.Pod)
	case r.Container != "" && len(validation.IsDNS1123Label(r.Container)) > 0:
		return fmt.Errorf("--container: %.80q is not a container's name", r.Container)
	case len(r.Clusters) > MaxMembersAsked:
		return fmt.Errorf("--cluster names %d members, and at most %d are read at once",
			len(r.Clusters), MaxMembersAsked)
	}
	return r.Object.validate()
}

// Logs calls each, from one goroutine at a time, for the lines of the pods that descend from a template's copies.
// Without Follow they come member by member and pod by pod. A refusal comes before the first line.
//
// It returns once all is read, each has failed or ctx is done. A member or a pod that cannot be read is no error, but
// a line with Error. It does not ask the Authorizer again, so a server should limit ctx.
func (s *Service) Logs(ctx context.Context, r LogsRequest, each func(LogLine) error) error {
	l, err := serve(ctx, s, func(c *call) (*logsCall, error) { return c.prepareLogs(ctx, r) })
	if err != nil {
		return err
	}
	l.each = each
	return l.run(ctx)
}

// A logsCall is a request that has been checked and authorized.
type logsCall struct {
	*call
	request  LogsRequest
	template object.Key
	options  *event.LogOptions
	// clusters have pods to read, and remarks are about the others.
	clusters []string
	remarks  []LogLine

	// mu is locked while each is called.
	mu   sync.Mutex
	each func(LogLine) error
}

func (c *call) prepareLogs(ctx context.Context, r LogsRequest) (*logsCall, error) {
	if err := r.Validate(); err != nil {
		return nil, err
	}
	if c.engine == nil {
		return nil, ErrNotStored
	}
	key, err := c.resolve(ctx, r.Object)
	if err != nil {
		return nil, err
	}
	if key.Namespace == "" {
		return nil, fmt.Errorf("%s is in no namespace, and logs are read only for an object in one", api.Title(key))
	}
	err = c.access.require(ctx, Access{Verb: Get, Kind: podKind, Namespace: key.Namespace, Subresource: "log"})
	if err := cmp.Or(err, c.checkDelivery(ctx)); err != nil {
		return nil, err
	}
	client, e, err := c.explain(ctx, r.Object, Moment{})
	if err != nil {
		return nil, err
	}
	l := &logsCall{call: c, request: r, template: e.Object.Key(), options: &event.LogOptions{
		Pod: r.Pod, Container: r.Container, Previous: r.Previous, Follow: r.Follow,
		SinceSeconds: int64(r.Since.Round(time.Second).Seconds()),
	}}
	if r.Since > 0 {
		l.options.SinceSeconds = max(l.options.GetSinceSeconds(), 1)
	}
	clusters, err := l.chooseMembers(ctx, client, e)
	if err != nil {
		return nil, err
	}
	return l, l.countPods(ctx, clusters)
}

// chooseMembers returns those to ask, in order.
func (l *logsCall) chooseMembers(
	ctx context.Context, client *inspect.Client, e *inspect.Explanation,
) ([]string, error) {
	have := holders(e.Delivery)
	switch {
	case len(have) == 0 && !e.Exists:
		return nil, fmt.Errorf("there is no %v at the hub, and no member has a copy", e.Object)
	case len(have) == 0:
		return nil, fmt.Errorf("no member has a copy of %v: `swell why` says why", e.Object)
	case len(l.request.Clusters) == 0 && len(have) > MaxMembersAsked:
		return nil, fmt.Errorf("%v is in %d members, and at most %d are read at once: pick some with --cluster",
			e.Object, len(have), MaxMembersAsked)
	case len(l.request.Clusters) == 0:
		return slices.Sorted(slices.Values(have)), nil
	}
	for _, cluster := range l.request.Clusters {
		if !slices.Contains(have, cluster) && !e.Delivery.Partial {
			return nil, cmp.Or(l.checkCluster(ctx, client, cluster),
				fmt.Errorf("%s has no copy of %v: `swell why` says why", cluster, e.Object))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(l.request.Clusters))), nil
}

// countPods finds the members that have something to read, and sets the tail.
func (l *logsCall) countPods(ctx context.Context, clusters []string) error {
	pods, unfinished, failed := 0, 0, false
	for _, a := range l.askMembers(ctx, clusters, l.podRequest(event.PodRequest_TYPE_COUNT_PODS, ""), logsTimeout) {
		pods, unfinished = pods+int(a.reply.GetPods()), unfinished+int(a.reply.GetUnfinishedPods())
		switch {
		case a.err != nil:
			l.remarks, failed = append(l.remarks, LogLine{Cluster: a.cluster, Error: a.err.Error()}), true
		case a.reply.GetPods() == 0 && l.request.Pod == "":
			l.remarks = append(l.remarks, LogLine{Cluster: a.cluster, Note: "the copy there has no pods"})
		}
		if a.err == nil && (a.reply.GetPods() > 0 || l.request.Follow) {
			l.clusters = append(l.clusters, a.cluster)
		}
	}
	switch tail := l.request.Tail; {
	case l.request.Follow && unfinished > event.MaxFollowed:
		return fmt.Errorf("%s has %d pods, and at most %d are followed at once: pick some with --cluster or --pod",
			api.Title(l.template), unfinished, event.MaxFollowed)
	case l.request.Pod != "" && pods == 0 && !failed:
		return fmt.Errorf("%s has no pod %s in %s", api.Title(l.template), l.request.Pod, strings.Join(clusters, ", "))
	case tail != nil && *tail >= 0:
		l.options.Tail = tail
	case tail == nil && pods > 1 && l.request.Since == 0:
		l.options.Tail = new(int64(severalPodsTail))
	}
	return context.Cause(ctx)
}

func (l *logsCall) podRequest(kind event.PodRequest_Type, reader string) *event.PodRequest {
	return &event.PodRequest{Type: kind, Template: templateRef(l.template), Options: l.options, Reader: reader}
}

func (l *logsCall) run(ctx context.Context) error {
	if err := l.emit(l.remarks...); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	if !l.request.Follow {
		group.SetLimit(1)
	}
	for _, cluster := range l.clusters {
		group.Go(func() error { return l.readMember(ctx, cluster) })
	}
	return group.Wait()
}

func (l *logsCall) emit(lines ...LogLine) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, line := range lines {
		if err := l.each(line); err != nil {
			return err
		}
	}
	return nil
}

// readMember returns an error only where the whole call has to end.
func (l *logsCall) readMember(ctx context.Context, cluster string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	reply, err := l.askMember(ctx, cluster, l.podRequest(event.PodRequest_TYPE_OPEN_LOGS, ""), logsTimeout)
	reader := reply.GetReader()
	defer func() {
		if reader != "" && !reply.GetEnd() {
			// If this is lost, the reader expires.
			request := l.podRequest(event.PodRequest_TYPE_CLOSE_LOGS, reader)
			_, _ = l.askMember(context.WithoutCancel(ctx), cluster, request, time.Second)
		}
	}()
	for err == nil && !reply.GetEnd() {
		reply, err = l.askMember(ctx, cluster, l.podRequest(event.PodRequest_TYPE_READ_LOGS, reader), logsTimeout)
		if err := l.emit(l.linesOf(cluster, reply)...); err != nil {
			return err
		}
	}
	if err == nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return l.emit(LogLine{Cluster: cluster, Error: err.Error()})
}

// linesOf takes the member's name from the request, so that no agent can speak for another.
func (l *logsCall) linesOf(cluster string, reply *event.PodReply) []LogLine {
	lines := make([]LogLine, len(reply.GetLines()))
	for i, sent := range reply.GetLines() {
		line := LogLine{Cluster: cluster, Pod: sent.GetPod(), Container: sent.GetContainer()}
		switch sent.GetType() {
		case event.LogLine_TYPE_UNSPECIFIED:
			line.Text = sent.GetText()
		case event.LogLine_TYPE_ERROR:
			line.Error = sent.GetText()
		default:
			line.Note = sent.GetText()
		}
		if l.request.Timestamps {
			line.Time = timeOrZero(0, sent.GetTime())
		}
		lines[i] = line
	}
	return lines
}
