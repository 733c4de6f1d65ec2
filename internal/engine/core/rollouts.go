package core

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/engine/depend"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/engine/rollout"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/selector"
)

const (
	// maxRevised bounds the templates of a rollout, since its status lists them for each revision.
	maxRevised = 256
	// listingPause is how soon a rollout looks again whether a kind has been listed.
	listingPause = 5 * time.Second
)

// A gathering fetches what package rollout reads of one rollout.
type gathering struct {
	core *Core
	key  object.Key
	rollout.Input
	// templates has the Objects' metadata.
	templates map[api.ObjectName]*object.Meta
	// awaited says what has to be known first; "" if nothing.
	awaited string
}

// decideRollout creates a rollout, takes it through its stages, and deletes it with its last template.
func (c *Core) decideRollout(v *Verdict, s *subject) {
	if s.meta == nil {
		v.subject = event.AssumeAbsent(s.resource.GetRef().At(s.key.Namespace, s.key.Name))
	} else if c.Rollout(s.key) == nil {
		_, err := api.ParseRollout(c.Index.Body(s.key))
		v.Fail(event.ReasonRolloutBlocked, err)
		return
	}
	g := &gathering{core: c, key: s.key, templates: map[api.ObjectName]*object.Meta{}}
	g.Input = rollout.Input{
		Rollout: c.Rollout(s.key), Restarts: map[api.ObjectName]int64{}, Evicted: map[string]bool{},
		Now: c.now(), Started: c.Standing().Started, Lookup: g,
	}
	workloads := g.addWorkloads()
	switch {
	case g.awaited != "":
		v.await(g.awaited, "it waits for %s", g.awaited)
		v.NextLook = c.now().Add(listingPause)
	case s.meta.GetDeleting():
		v.set(PolicyPending, "it is being deleted")
	case workloads == 0 && g.mayReturn():
		v.set(PolicyActive, "it waits to see whether its template is made again")
	case workloads == 0:
		v.set(PolicyAbsent, "no template is staged by it")
		if v.writes = c.dropSnapshots(s.key, nil); v.writes == nil && s.meta != nil {
			v.writes = []*event.Write{{Verb: event.Write_VERB_DELETE, Target: v.subject}}
		}
	case s.meta == nil && g.Policy == nil:
		v.set(PolicyAbsent, "it does not exist")
	case s.meta == nil:
		v.set(PolicyActive, "%v stages its template", g.Policy)
		v.writes = []*event.Write{createRollout(v.subject)}
	default:
		g.addMembers()
		c.writeRollout(v, g, rollout.Advance(g.Input))
	}
}

// addWorkloads adds the templates whose bindings name the rollout, and their dependencies. It counts the first.
func (g *gathering) addWorkloads() (n int) {
	c := g.core
	objects := map[api.ObjectName]rollout.Object{}
	for _, key := range slices.Compact(c.keysOf(index.Staged(g.key))) {
		template, b := c.Index.Record(key).GetMeta(), c.currentBinding(key)
		switch {
		case !c.Partition.Owns(key), !c.Resource(key.Kind).Watched():
			continue
		case !c.Known(key.Kind):
			g.awaited = fromBridge(c.unknown(key.Kind))
			continue
		case b == nil || rolloutOf(b) != g.key:
			continue
		}
		s, name := c.stagerOf(template, b), api.NameOf(key)
		if s.rollout != g.key {
			g.awaited = "the binding of " + api.Title(key) + " to be written"
		}
		n, g.Obstacle = n+1, cmp.Or(g.Obstacle, s.obstacle)
		if g.Policy == nil {
			g.Policy = s.policy
		}
		g.templates[name], g.Restarts[name] = template, delivery.Restart(b)
		for _, e := range b.Evictions() {
			g.Evicted[e.FromCluster] = g.Evicted[e.FromCluster] || e.Reason == api.EvictedUnhealthy
		}
		objects[name] = rollout.Object{Snapshot: c.snapshot(template), Needs: g.addDependencies(template, b)}
	}
	for _, name := range slices.Sorted(maps.Keys(g.templates)) {
		o, isWorkload := objects[name]
		if !isWorkload {
			o = rollout.Object{Snapshot: c.snapshot(g.templates[name]), Dependency: true}
		}
		g.Objects = append(g.Objects, o)
	}
	if len(g.Objects) > maxRevised {
		g.Obstacle = cmp.Or(g.Obstacle, fmt.Sprintf("it has %d objects, and the limit is %d", len(g.Objects), maxRevised))
	}
	return n
}

// addDependencies returns those that a template has as it is. Its binding may declare those of earlier revisions too.
func (g *gathering) addDependencies(template *object.Meta, b *api.Binding) (needs []api.ObjectName) {
	c := g.core
	in := c.rulebook().Interpreter(api.InterpretDependency, template.GetRef().GVK())
	if in == nil || !b.Spec.PropagateDeps || !c.settings().GetPropagateDeps() {
		return nil
	}
	result, question, err := c.interpret(template, api.InterpretDependency, in)
	own := b.Clone()
	if err = errors.Join(err, depend.Declare(own, result.Dependencies)); err != nil {
		g.Obstacle = cmp.Or(g.Obstacle, fmt.Sprintf("the dependencies of %s are not known: %v",
			api.Title(template.Key()), err))
	}
	if question != nil {
		g.awaited = "an answer from " + in.Name
	}
	for _, term := range depend.Terms(own) {
		switch r := c.Resource(term.Kind); {
		case !r.Watched() || !r.GetNamespaced():
		case !c.Partition.Kinds.Has(term.Kind):
			g.Obstacle = cmp.Or(g.Obstacle, dedicated(term.Kind))
		case !c.Known(term.Kind):
			g.awaited = fromBridge(c.unknown(term.Kind))
		default:
			for _, candidates := range c.Index.Candidates(term, false) {
				for _, key := range c.keysOf(candidates) {
					if meta := c.Index.Record(key).GetMeta(); term.Match(meta) != selector.Mismatch && key != template.Key() {
						g.templates[api.NameOf(key)], needs = meta, append(needs, api.NameOf(key))
					}
				}
			}
		}
	}
	slices.Sort(needs)
	return slices.Compact(needs)
}

// addMembers judges each member that should have a workload by the worst of its copies. A rollout that has ended has
// no need of that.
func (g *gathering) addMembers() {
	if s, r := g.Rollout.Status, g.Rollout.Spec.Request; g.Obstacle != "" ||
		!s.Underway() && !s.Recording && s.Revision > 0 && (r == nil || r.ID == s.ObservedRequest) && g.isCurrent() {
		return
	}
	members, hasWorkload := map[string]*rollout.Member{}, map[string]bool{}
	for _, o := range g.Objects {
		key := g.templates[o.Template.Name].Key()
		plan := g.core.planAsItStands(key)
		if plan == nil {
			continue
		}
		for _, c := range plan.Copies {
			if c.Destination == nil {
				continue
			}
			if members[c.Cluster] == nil {
				members[c.Cluster] = &rollout.Member{Applied: true}
			}
			m := members[c.Cluster]
			hasWorkload[c.Cluster] = hasWorkload[c.Cluster] || !o.Dependency
			if health, reason := plan.RolloutHealth(c, o.Dependency); health > m.Health {
				const longest = 256 // The status has a line for each of many members.
				m.Health, m.Reason = health, validText(api.Title(key)+": "+reason[:min(len(reason), longest)])
			}
			m.Applied = m.Applied && (c.State == delivery.Applied || c.State == delivery.Finished) && c.Pin.Snapshot == nil
			m.Replicas += c.Destination.Replicas
		}
	}
	for _, cluster := range g.core.Members() {
		if m := members[cluster.Name]; hasWorkload[cluster.Name] {
			m.Member = cluster
			g.Members = append(g.Members, *m)
		}
	}
}

func (g *gathering) isCurrent() bool {
	newest := g.Rollout.Status.Find(g.Rollout.Status.Revision)
	return !slices.ContainsFunc(g.Objects, func(o rollout.Object) bool {
		return !g.core.holds(g.Rollout, newest, o.Template.Name)
	})
}

// currentBinding returns that of a template which exists, unless it is on its way out; nil if there is none.
func (c *Core) currentBinding(key object.Key) *api.Binding {
	template := c.Index.Record(key).GetMeta()
	for _, b := range c.bindingsOf(key) {
		if owner := b.Owner(); template != nil && !b.Meta.GetDeleting() &&
			(owner == nil || string(owner.UID) == template.GetUid()) {
			return b
		}
	}
	return nil
}

// planAsItStands returns the plan for the binding that the hub has of a template; nil if it lacks either.
func (c *Core) planAsItStands(key object.Key) *delivery.Result {
	b := c.currentBinding(key)
	if b == nil {
		return nil
	}
	record := c.Index.Record(key)
	s := &subject{key: key, resource: c.Resource(key.Kind), record: record, meta: record.GetMeta()}
	return c.planFor(s, b, nil)
}

// mayReturn reports whether a rollout without templates has one that may be just being made again.
func (g *gathering) mayReturn() bool {
	if g.Rollout == nil {
		return false
	}
	newest := g.Rollout.Status.Find(g.Rollout.Status.Revision)
	return newest != nil && slices.ContainsFunc(newest.Objects, func(o api.RevisedObject) bool {
		return !o.Dependency && g.Remade(o.Name)
	})
}

// Stored implements rollout.Lookup.
func (g *gathering) Stored(template api.ObjectName, number int64) (*rollout.Snapshot, time.Time) {
	s, meta := g.core.stored(g.Rollout, template, number)
	return s, time.Unix(meta.GetCreated(), 0)
}

// Exists implements rollout.Lookup.
func (g *gathering) Exists(template api.ObjectName) bool {
	return g.core.Index.Has(template.In(g.key.Namespace))
}

// Remade implements rollout.Lookup. A deleted template's binding stays until its copies have gone, and only then can a
// new template of that name get one.
func (g *gathering) Remade(name api.ObjectName) bool {
	key := name.In(g.key.Namespace)
	if g.core.currentBinding(key) != nil {
		return false
	}
	template := g.core.Index.Record(key).GetMeta()
	return len(g.core.Index.Bindings(key)) > 0 || template != nil && len(g.core.selecting(template)) > 0
}
