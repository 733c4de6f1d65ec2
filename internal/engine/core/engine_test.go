package core_test

import (
	"maps"
	"path/filepath"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/engine/sim"
	"github.com/swell-io/swell/internal/infra/store"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// An engine is a bridge, a log and the cores of its partitions. It keeps the keys that effects made dirty.
type engine struct {
	layout   event.Layout
	parts    []*part
	position uint64
	now      time.Time
	epochs   map[object.Kind]uint64
	counts   map[object.Kind]map[int32]uint64
	dirty    map[object.Key]bool
	// events and orders are its log, if it records one.
	records bool
	events  []event.Entry
	orders  []event.Order
}

type part struct {
	*core.Core
	kv  index.KV
	dir string // Empty for an index in memory.
}

// newEngine keeps its indexes in Pebble under dir or, given none, in memory.
func newEngine(layout event.Layout, dedicated []object.Kind, dir string) *engine {
	e := &engine{layout: layout, now: time.Unix(1e9, 0), epochs: map[object.Kind]uint64{}, counts: map[object.Kind]map[int32]uint64{}, dirty: map[object.Key]bool{}}
	for _, id := range layout.Split(dedicated) {
		p := &part{kv: index.NewMemory()}
		if dir != "" {
			p.dir = filepath.Join(dir, id.String())
			p.kv = must(store.Open(p.dir, nil))
		}
		p.Core = must(core.New(p.kv, id))
		e.parts = append(e.parts, p)
	}
	return e
}

// reopen drops all that the cores hold in memory.
func (e *engine) reopen() {
	e.close()
	for _, p := range e.parts {
		if p.dir != "" {
			p.kv = must(store.Open(p.dir, nil))
		}
		p.Core = must(core.New(p.kv, p.Partition))
	}
}

func (e *engine) close() {
	for _, p := range e.parts {
		p.Index.Flush()
		must(p, p.Index.Err())
		if s, ok := p.kv.(*store.Store); ok {
			must(s, s.Commit())
			must(s, s.Close())
		}
	}
}

func (e *engine) log(ev *event.Event) {
	e.position++
	if e.records {
		e.events = append(e.events, event.Entry{Event: proto.CloneOf(ev), Position: e.position, Time: e.now})
	}
	for _, p := range e.parts {
		for key := range p.Dirtied(p.Apply(event.Entry{Event: proto.CloneOf(ev), Position: e.position, Time: e.now})) {
			e.dirty[key] = true
		}
	}
}

func (e *engine) mark(r *event.Resource, m *event.Marker) {
	if m.Ref = r.GetRef(); m.Begins() {
		e.epochs[r.Kind()], e.counts[r.Kind()] = e.position+1, map[int32]uint64{}
	} else {
		m.Epoch, m.Counts = e.epochs[r.Kind()], e.counts[r.Kind()]
	}
	e.log(m.Event())
}

// number makes the next event of a kind.
func (e *engine) number(s *sim.Object) *event.Change {
	key := s.Meta.Key()
	shard := int32(e.layout.Shard(key.Namespace))
	e.counts[key.Kind][shard]++
	c := &event.Change{Meta: s.Meta, Deleted: s.Deleted, Epoch: e.epochs[key.Kind], Shard: shard, Number: e.counts[key.Kind][shard]}
	if !s.Deleted {
		c.Body = s.Body
	}
	return c
}

func (e *engine) list(h *hub, r *event.Resource) {
	e.mark(r, &event.Marker{Type: event.Marker_TYPE_LIST})
	e.endList(h, r)
}

func (e *engine) endList(h *hub, r *event.Resource) {
	for _, key := range h.Keys(r.Kind()) {
		c := e.number(h.Get(key))
		c.Listed = true
		e.log(c.Event())
	}
	e.mark(r, &event.Marker{Type: event.Marker_TYPE_LISTED})
}

func (e *engine) baseline(h *hub) {
	e.log(h.catalog.Event())
	for _, r := range h.catalog.GetResources() {
		if r.Watched() {
			e.list(h, r)
		}
	}
}

func (e *engine) owner(key object.Key) *part {
	return e.parts[slices.IndexFunc(e.parts, func(p *part) bool { return p.Partition.Owns(key) })]
}

func (e *engine) decide(key object.Key) (*core.Verdict, *event.Decision) {
	v := e.owner(key).Decide(key)
	e.owner(key).Remind(v)
	return v, must(core.Diff(v))
}

// due returns the decisions for dirty keys. As in the matcher, a key is dirty until it has none.
func (e *engine) due() (all []*event.Decision) {
	for _, key := range slices.SortedFunc(maps.Keys(e.dirty), object.Key.Compare) {
		if e.owner(key).Blocker() != "" {
			continue
		}
		if _, d := e.decide(key); d != nil {
			all = append(all, d)
		} else {
			delete(e.dirty, key)
		}
	}
	return all
}
