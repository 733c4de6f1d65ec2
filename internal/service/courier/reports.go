package courier

import (
	"context"
	"errors"
	"math"
	"regexp"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/pull"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// The limits of one remote agent. docs/pull.md states them.
const (
	framesPerSecond, frameBurst = 2000, 10_000
	bytesPerSecond, byteBurst   = 4 << 20, 16 << 20
	// A status that says something new is a write at the hub.
	newsPerSecond, newsBurst = 1, 30
	// maxReport has room for the largest status that an agent sends, and maxText for any name, UID or digest.
	maxReport, maxText = 40 << 10, 1 << 10
	// mostKinds bounds the kinds that a member serves, and those that it reports, each of which is a subject in the
	// log.
	mostKinds = 5000
)

// reports checks what a remote agent says of its member, and keeps the last report of each copy. It outlasts sessions,
// and so do its limits. All but has is for the member's own goroutine.
type reports struct {
	frames, bytes, news *rate.Limiter
	kinds               map[schema.GroupVersionKind]bool
	// count is derived here, since the agent's own session may be older than the courier's.
	count transport.CopyCount

	// mu is locked to change the inventory, and for other goroutines to read it.
	mu        sync.Mutex
	inventory pull.Inventory
}

func newReports() *reports {
	return &reports{
		frames: rate.NewLimiter(framesPerSecond, frameBurst), bytes: rate.NewLimiter(bytesPerSecond, byteBurst),
		news: rate.NewLimiter(newsPerSecond, newsBurst), kinds: map[schema.GroupVersionKind]bool{},
	}
}

func (r *reports) pace(ctx context.Context, f *pull.Frame) error {
	return errors.Join(r.frames.Wait(ctx), r.bytes.WaitN(ctx, min(proto.Size(f), byteBurst)))
}

func (r *reports) has(key object.Key) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.inventory.Has(key)
}

func (r *reports) digests() []uint64 { return r.inventory.Digests() }

// forget drops the copies in some buckets out of so many, which the agent is about to send.
func (r *reports) forget(buckets []uint32, of int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if of > 0 {
		for key := range r.inventory.In(buckets, of) {
			r.inventory.Set(key, nil)
		}
	}
}

// note takes in a copy, and returns the report to log; nil for a copy that no template can have.
func (r *reports) note(c pull.Copy) (*event.Report, error) {
	report, err := readCopy(c)
	if err != nil {
		return nil, err
	}
	gvk, key, live := report.GetRef().GVK(), report.GetRef().Key(), report.GetObserved().Live()
	if !r.kinds[gvk] && len(r.kinds) >= mostKinds {
		return nil, pull.Misconduct("it has reported copies of more than %d kinds", mostKinds)
	}
	r.kinds[gvk] = true
	if !live {
		c = nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	old := r.inventory.Set(key, c)
	if r.inventory.Full() {
		r.inventory.Set(key, old)
		return nil, pull.Misconduct("it has more than %d copies, or more than %d MiB of their status",
			pull.MaxCopies, pull.MaxInventory>>20)
	}
	before, _ := readCopy(old) // It was read when it came.
	r.tally(before, report)
	return loggable(report), nil
}

// loggable returns nil for the report of a policy or a binding, whose subjects all partitions read.
func loggable(r *event.Report) *event.Report {
	if !api.IsTemplate(r.GetRef().GroupKind()) {
		return nil
	}
	return r
}

// tally counts a copy's change. Either report may be nil.
func (r *reports) tally(before, after *event.Report) {
	add := func(report *event.Report, n int) {
		o := report.GetObserved()
		if !o.Live() {
			return
		}
		r.count.All += n
		if o.GetDeleting() {
			r.count.Deleting += n
		}
		if report.GetRef().GroupKind() == api.Namespace || o.GetWrapped().GroupKind() == api.Namespace {
			r.count.Namespaces += n
		} else if before == nil {
			r.count.Appeared++
		}
	}
	add(before, -1)
	add(after, +1)
}

// replay counts the copies anew, and passes each report on. It goes no faster than the agent may send them.
func (r *reports) replay(ctx context.Context, send func(*event.Report)) error {
	r.count = transport.CopyCount{}
	for _, c := range r.inventory.All() {
		if err := r.pace(ctx, pull.Wrap(c)); err != nil {
			return err
		}
		report, _ := readCopy(c) // It was read when it came.
		r.tally(nil, report)
		send(loggable(report))
	}
	return nil
}

// apiWord matches a group, a version, a kind or a resource.
var apiWord = regexp.MustCompile(`^[A-Za-z0-9][-.A-Za-z0-9]{0,252}$`)

func isCollection(r *object.Ref) bool {
	return (r.GetGroup() == "" || apiWord.MatchString(r.GetGroup())) &&
		apiWord.MatchString(r.GetVersion()) && apiWord.MatchString(r.GetKind()) && apiWord.MatchString(r.GetResource())
}

func isObject(r *object.Ref) bool {
	return isCollection(r) && (r.GetNamespace() == "" || apiWord.MatchString(r.GetNamespace())) &&
		r.GetName() != "" && len(r.GetName()) <= maxText && kube.IsName(r.GetName())
}

// readCopy returns a report that has an observed copy and nothing else; nil and an error if it is not sound.
func readCopy(c pull.Copy) (*event.Report, error) {
	if len(c) > maxReport {
		return nil, pull.Misconduct("a report of %d bytes is past the limit of %d", len(c), maxReport)
	}
	sent := &event.Report{}
	if (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(c, sent) != nil || sent.GetObserved() == nil {
		return nil, pull.Misconduct("a report cannot be read")
	}
	o := sent.GetObserved()
	texts := len(o.GetUid()) + len(o.GetTemplateUid()) + len(o.GetDigest()) + len(o.GetSource()) + len(o.GetEnvelope())
	switch status := jsontext.Value(o.GetStatus()); {
	case !isObject(sent.GetRef()), o.GetWrapped() != nil && !isObject(o.GetWrapped()), texts > maxText:
		return nil, pull.Misconduct("a report names no object")
	case len(status) > 0 && (status.Kind() != '{' || !status.IsValid()):
		return nil, pull.Misconduct("a report's status is no JSON object")
	}
	return &event.Report{Ref: sent.GetRef(), Observed: o}, nil
}

// status returns what an agent says after last, which may be nil.
func (r *reports) status(ctx context.Context, sent *pull.Status, last *transport.Status) (*transport.Status, error) {
	status := &transport.Status{Unread: sent.GetUnread(), Queued: int(sent.GetQueued())}
	if text := sent.GetListError(); text != "" {
		status.ListError = errors.New(transport.Brief(text))
	}
	switch apis := sent.GetApis(); {
	case apis != nil:
		served, err := readAPIs(apis)
		if err != nil {
			return nil, err
		}
		status.APIs = &transport.APIs{Version: apis.GetVersion(), Served: served}
	case last == nil:
		return nil, pull.Misconduct("its first status has no APIs")
	case slices.Equal(status.Unread, last.Unread):
		status.APIs = last.APIs
		return status, nil
	default:
		status.APIs = last.APIs
	}
	return status, r.news.Wait(ctx)
}

func readAPIs(apis *pull.APIs) (kube.Served, error) {
	served, versions := kube.Served{FailedGroups: apis.GetFailedGroups()}, 0
	for _, k := range apis.GetKinds() {
		versions += max(len(k.GetVersions()), 1)
		invalid := func(version string) bool { return !apiWord.MatchString(version) }
		if !isCollection(k.GetCollection()) || slices.ContainsFunc(k.GetVersions(), invalid) {
			return served, pull.Misconduct("it serves a kind whose name is not valid")
		}
		served.Kinds = append(served.Kinds, kube.Kind{Collection: k.GetCollection(), Versions: k.GetVersions()})
	}
	if versions > mostKinds || len(apis.GetVersion()) > maxText {
		return served, pull.Misconduct(
			"it serves more than %d kinds and versions, or has too long a version", mostKinds)
	}
	return served, nil
}

// readUsage refuses one that would cost the matchers more than an honest one can.
func readUsage(sent *pull.Usage) (*transport.Usage, error) {
	c := &event.Capacity{}
	text, err := proto.Marshal(sent.GetCapacity())
	if err != nil || len(text) > transport.MaxCapacity ||
		(proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(text, c) != nil {
		return nil, pull.Misconduct("its capacity takes more than %d bytes, or cannot be read", transport.MaxCapacity)
	}
	c.Cluster, c.Error = "", transport.Brief(c.GetError())
	malformed := func(n *event.Node) bool { return len(n.GetFree()) != len(c.GetResources()) }
	if len(c.GetNodes()) > transport.MaxNodes || len(c.GetResources()) > transport.MaxResources ||
		slices.ContainsFunc(c.GetNodes(), malformed) {
		return nil, pull.Misconduct("its capacity has too many nodes or resources, or a node lacks some")
	}
	for _, sums := range []map[string]int64{sent.GetAllocatable(), sent.GetAllocated(), sent.GetAllocating()} {
		for name := range sums {
			if len(sums) > transport.MaxResources || len(validation.IsQualifiedName(name)) > 0 {
				return nil, pull.Misconduct("it sums up too many resources, or one whose name is not valid")
			}
		}
	}
	return &transport.Usage{
		Capacity: c, Nodes: int32(min(sent.GetNodes(), math.MaxInt32)),
		ReadyNodes:  int32(min(sent.GetReadyNodes(), math.MaxInt32)),
		Allocatable: sent.GetAllocatable(), Allocated: sent.GetAllocated(), Allocating: sent.GetAllocating(),
	}, nil
}
