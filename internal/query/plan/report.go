package plan

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/fielddiff"
	"github.com/swell-io/swell/internal/query/inspect"
)

// An Action is what becomes of a template.
type Action string

// The actions, in the order in which a summary counts them.
const (
	Claimed  Action = "claimed"
	Moved    Action = "moved"
	Released Action = "released"
	// Updated keeps its claim, or its lack of one, and its binding changes.
	Updated Action = "updated"
	// Attached gets a binding because a workload needs it, and Detached is needed no longer.
	Attached Action = "attached"
	Detached Action = "detached"
	Deleted  Action = "deleted"
	// Delivered keeps its claim and its binding, and changes in some members.
	Delivered Action = "delivered"
	// Unchanged is listed only if it is not simply bound.
	Unchanged Action = "unchanged"
)

// Actions lists those that change something.
var Actions = []Action{Claimed, Moved, Released, Updated, Attached, Detached, Deleted, Delivered}

// A Plan is what would happen.
type Plan struct {
	// Templates are those that would change, and those concerned that would be left unbound or waiting for something.
	Templates []Template `json:"templates"`
	Warnings  []string   `json:"warnings,omitempty"`
	// Left is what a member that is lost or drained would keep.
	Left []Left `json:"left,omitempty"`
}

// Changes reports whether any claim, binding or copy would change.
func (p *Plan) Changes() bool {
	return slices.ContainsFunc(p.Templates, func(t Template) bool { return t.Action != Unchanged })
}

// A Template is one template's part in a plan.
type Template struct {
	Object inspect.Name `json:"object"`
	Action Action       `json:"action"`
	// State is its state afterwards.
	State  inspect.State `json:"state"`
	Reason string        `json:"reason"`
	// From held it before, and Policy would hold it.
	From    inspect.Name `json:"from,omitzero"`
	Policy  inspect.Name `json:"policy,omitzero"`
	Binding *Binding     `json:"binding,omitzero"`
	// Copies are those that would change, by cluster.
	Copies []Copy `json:"copies,omitempty"`
	// Rollout is set where they would change in stages.
	Rollout *Rollout `json:"rollout,omitzero"`
	// NearMisses are given for a template that would be left waiting.
	NearMisses []inspect.Miss `json:"nearMisses,omitempty"`
}

// A Binding is the change to a template's binding.
type Binding struct {
	Object inspect.Name `json:"object"`
	// Verb is create, update or delete. An update without changes only tells of the template's new version.
	Verb    string             `json:"verb"`
	Changes []fielddiff.Change `json:"changes,omitempty"`
}

// prior is an object's state before the plan touched it.
type prior struct {
	policy  object.Key
	binding object.Key
	body    []byte // The binding's.
	// named says that it is among the manifests; reason is that of its first decision.
	named  bool
	reason string
	// defaulted says that a manifest replaces what a hub had filled in.
	defaulted bool
	// sent has, by cluster, each copy as it was when its last work was done.
	sent map[string]*delivery.Copy
}

func (h *Hub) touch(key object.Key) *prior {
	if h.touched[key] == nil {
		h.touched[key] = h.observe(key)
	}
	return h.touched[key]
}

func (h *Hub) observe(key object.Key) *prior {
	c := h.reader(key)
	p := &prior{policy: api.MarksOf(c.Index.Record(key).GetMeta()).Claim().Policy, sent: map[string]*delivery.Copy{}}
	for _, binding := range c.Index.Bindings(key) {
		p.binding, p.body = binding, c.Index.Body(binding)
	}
	return p
}

func (h *Hub) report(ctx context.Context) (*Plan, error) {
	plan := &Plan{}
	for _, key := range slices.SortedFunc(maps.Keys(h.touched), byNamespace) {
		switch {
		case api.IsPolicy(key.Kind):
			h.warnOfPolicy(key)
		case api.IsRolloutPolicy(key.Kind) && h.delivers():
			if v := h.reader(key).Decide(key); v.State.Failing() {
				h.warn("%s: %s", api.Title(key), v.Reason)
			}
		case api.IsOverride(key.Kind) && h.delivers():
			if p := h.reader(key).Override(key); p != nil && p.Fault != nil {
				h.warn("%v fails the copies that it aims at, as %v", p, p.Fault)
			}
			h.warnOfFlaws(key)
		case api.IsTemplate(key.Kind) && h.owner(key) != nil:
			t, worth, err := h.outcome(ctx, key)
			if err != nil {
				return nil, err
			}
			if worth {
				plan.Templates = append(plan.Templates, t)
			}
		}
	}
	h.warnOfRoom()
	if h.takes >= time.Second {
		h.warn("the last eviction would end after %v, as tolerations and grace periods run out", h.takes.Round(time.Second))
	}
	plan.Warnings = h.warnings
	return plan, nil
}

func byNamespace(a, b object.Key) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), a.Compare(b))
}

func (h *Hub) warnOfPolicy(key object.Key) {
	c := h.reader(key)
	p := c.Policy(key)
	if p == nil {
		return
	}
	if p.Fault != nil {
		h.warn("%v claims nothing, as %v", p, p.Fault)
	}
	h.warnOfFlaws(key)
}

func (h *Hub) warnOfFlaws(policy object.Key) {
	if c := h.reader(policy); c.Index.Has(policy) {
		for _, flaw := range inspect.Flaws(c, policy) {
			h.warn("%s: %s", api.Title(policy), flaw)
		}
	}
}

// outcome reports false for a template that is not worth listing.
func (h *Hub) outcome(ctx context.Context, key object.Key) (t Template, worth bool, err error) {
	before, after, v := h.touched[key], h.observe(key), h.owner(key).Decide(key)
	t = Template{
		Object: inspect.NameOf(key), State: inspect.StateOf(v.State), Reason: v.Reason, From: inspect.NameOf(before.policy),
		Policy: inspect.NameOf(after.policy),
	}
	t.Binding, err = compareBindings(before, after)
	if err != nil {
		return t, false, err
	}
	t.Copies, err = h.compareCopies(key, v.Delivery)
	if err != nil {
		return t, false, err
	}
	t.Action, t.Rollout = action(before, after, t), h.stagesOf(h.owner(key), v)
	if inspect.Everywhere(v) {
		t.State = inspect.Bound // It needs no policy.
	}
	remarkable := t.State != inspect.Bound && t.State != inspect.Absent || v.WaitsFor != ""
	if before.policy != after.policy && before.reason != "" && (!remarkable || v.State == core.Waiting) {
		t.Reason = before.reason
	}
	if t.State == inspect.Waiting && before.named {
		labels := h.owner(key).Index.Record(key).GetMeta().GetLabels()
		about := &inspect.Explanation{Object: t.Object, Exists: true, Labels: labels}
		misses, err := inspect.Local(h.cores).Misses(ctx, about, h.OwnNamespaceOnly, t.From)
		if err != nil {
			return t, false, err
		}
		t.NearMisses = misses.Policies[:min(len(misses.Policies), 3)]
	}
	return t, t.Action != Unchanged || remarkable || t.Rollout != nil, nil
}

func action(before, after *prior, t Template) Action {
	var none object.Key
	switch {
	case t.State == inspect.Absent && (t.Binding != nil || t.Copies != nil || before.policy != none):
		return Deleted
	case before.policy == none && after.policy != none:
		return Claimed
	case before.policy != none && after.policy == none:
		return Released
	case before.policy != after.policy:
		return Moved
	case t.Binding == nil && t.Copies != nil:
		return Delivered
	case t.Binding == nil:
		return Unchanged
	case after.policy == none && (t.State == inspect.Waiting || slices.ContainsFunc(t.Binding.Changes, lastRequirer)):
		return Detached
	case after.policy == none && slices.ContainsFunc(t.Binding.Changes, firstRequirer):
		return Attached
	}
	return Updated
}

func firstRequirer(c fielddiff.Change) bool { return c.Path == "spec.requiredBy" && c.From == nil }
func lastRequirer(c fielddiff.Change) bool  { return c.Path == "spec.requiredBy" && c.To == nil }

func compareBindings(before, after *prior) (*Binding, error) {
	b, old := &Binding{Object: inspect.NameOf(after.binding), Verb: "update"}, before.body
	switch {
	case bytes.Equal(before.body, after.body):
		return nil, nil // No change is no error.
	case after.body == nil:
		return &Binding{Object: inspect.NameOf(before.binding), Verb: "delete"}, nil
	case before.body == nil:
		b.Verb, old = "create", []byte("{}")
	}
	var err error
	b.Changes, err = fielddiff.Compare(old, after.body, func(pointer string) bool {
		// Compare the spec, but not its reference to the template.
		under := func(parent string) bool { return pointer == parent || strings.HasPrefix(pointer, parent+"/") }
		return !under("/spec") || under("/spec/resource")
	})
	return b, err
}
