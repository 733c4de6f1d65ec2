// Package plan says what applying or deleting manifests would do.
//
// It records the manifests in in-memory indexes, and then simulates the hub: it carries out each
// decision of the core there, until none is left. All manifests arrive before the first decision,
// and every binding counts as scheduled, so that dependencies follow. Where Swell delivers, it
// simulates the members too, which all answer and refuse nothing, and in which every copy becomes healthy.
// Time passes until all evictions have ended that will. Package sim does both.
package plan

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/engine/sim"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/manifest"
)

// Options say how manifests are to be taken.
type Options struct {
	// Namespace is for objects that name none. With Enforce, to name another is an error.
	Namespace string
	Enforce   bool
	// Skips reports whether a kind that the manifests define is never propagated.
	Skips func(schema.GroupVersionKind) bool
	// Admits, if set, may refuse a manifest by its object's key.
	Admits func(object.Key) error
	// Shows, if set, says which templates a warning may name. OwnNamespaceOnly has near misses sought in no other.
	Shows            func(object.Key) bool
	OwnNamespaceOnly bool
	// Now is when new objects are created.
	Now time.Time
}

// A Hub is a scratch copy of a hub, or an empty one.
type Hub struct {
	Options
	cores []*core.Core
	// offline says that the catalog is only what every hub has.
	offline bool
	// sim carries out the decisions, and members the work, at the time of clock.
	sim     *sim.Hub
	members map[string]*sim.Member
	clock   time.Time
	// takes is how long after the plan's start the last step of an eviction came.
	takes time.Duration
	// lost is the member that is taken not to answer, if any.
	lost string
	// waiting has the last result of the work that could not be done yet.
	waiting   map[object.Key]*event.WorkResult
	worksDone int

	dirty    map[object.Key]bool
	touched  map[object.Key]*prior
	warnings []string

	// before is how the templates that members have spoken of stood when the plan began.
	before map[object.Key]*delivery.Result
	// vague marks the clusters of which nothing tells what they serve.
	vague map[string]bool
	// secretSpecs has the specs of the planned override policies that may target a Secret.
	// An index lacks their values.
	secretSpecs map[object.Key]string
}

func newHub(cores []*core.Core, o Options) *Hub {
	h := &Hub{
		Options: o, cores: cores, dirty: map[object.Key]bool{}, vague: map[string]bool{},
		secretSpecs: map[object.Key]string{}, clock: o.Now,
	}
	h.sim = &sim.Hub{Store: store{h}, Now: func() time.Time { return h.clock }, UIDPrefix: plannedPrefix}
	return h
}

// New returns a hub that holds what scratch cores do, and changes them.
func New(cores []*core.Core, o Options) (*Hub, error) {
	for _, c := range cores {
		if blocker := c.Blocker(); blocker != "" {
			return nil, fmt.Errorf("nothing can be planned while %s", blocker)
		}
	}
	return newHub(cores, o), nil
}

// Apply plans `kubectl apply`. A later plan starts from its result.
func (h *Hub) Apply(ctx context.Context, manifests []manifest.Manifest) (*Plan, error) {
	return h.plan(ctx, manifests, h.applyAll)
}

// Delete plans `kubectl delete`.
func (h *Hub) Delete(ctx context.Context, manifests []manifest.Manifest) (*Plan, error) {
	return h.plan(ctx, manifests, h.deleteAll)
}

func (h *Hub) plan(ctx context.Context, manifests []manifest.Manifest, suppose func([]document) error) (*Plan, error) {
	h.begin()
	if err := h.learnKinds(manifests); err != nil {
		return nil, err
	}
	documents, err := h.admit(manifests)
	if err != nil {
		return nil, err
	}
	return h.run(ctx, documents, suppose)
}

func (h *Hub) begin() {
	h.dirty, h.touched, h.warnings = map[object.Key]bool{}, map[object.Key]*prior{}, nil
	h.members, h.waiting = map[string]*sim.Member{}, map[object.Key]*event.WorkResult{}
}

func (h *Hub) run(ctx context.Context, documents []document, suppose func([]document) error) (*Plan, error) {
	h.reachMembers()
	err := h.recall(ctx, documents)
	if err == nil {
		err = suppose(documents)
	}
	h.reachMembers()
	if err == nil {
		err = h.enableAll()
	}
	if err == nil {
		err = h.settle(ctx)
	}
	if err != nil {
		return nil, err
	}
	return h.report(ctx)
}

func (h *Hub) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(h.warnings, text) {
		h.warnings = append(h.warnings, text)
	}
}

func (h *Hub) shows(key object.Key) bool { return h.Shows == nil || h.Shows(key) }

// owner returns the core that decides about key; nil if an export left it out.
func (h *Hub) owner(key object.Key) *core.Core {
	for _, c := range h.cores {
		if c.Partition.Owns(key) {
			return c
		}
	}
	return nil
}

// reader returns a core that holds key, or nil.
func (h *Hub) reader(key object.Key) *core.Core {
	if slices.Contains(api.Global, key.Kind) {
		return h.cores[0]
	}
	return h.owner(key)
}

// put records an object's new state in every core that reads it.
func (h *Hub) put(meta *object.Meta, body []byte, deleted bool) {
	for _, c := range h.cores {
		if key := meta.Key(); c.Partition.Owns(key) || slices.Contains(api.Global, key.Kind) {
			h.note(c, c.Suppose(meta, body, deleted))
		}
	}
}

// log applies an event in every core.
func (h *Hub) log(e *event.Event) (position uint64) {
	for _, c := range h.cores {
		position = c.Position() + 1
		h.note(c, c.Apply(event.Entry{Event: e, Position: position, Time: h.clock}))
	}
	return position
}

func (h *Hub) note(c *core.Core, effect core.Effect) {
	for key := range c.Dirtied(effect) {
		h.dirty[key] = true
	}
}
