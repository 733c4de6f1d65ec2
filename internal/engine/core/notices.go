package core

import (
	"fmt"
	"slices"
	"strings"

	"github.com/swell-io/swell/internal/engine/depend"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
)

// A Notice is a Kubernetes Event that a verdict has reason for. The matcher chooses when to raise it.
type Notice struct {
	Reason, Message string
	Warning         bool
	// OfBinding says that it is about the template's binding, and not about the verdict's subject.
	OfBinding bool
	// OnWrite says that it is true only once the verdict's writes are made.
	OnWrite bool
	// Always says that it is raised without --normal-events too.
	Always bool
}

// Notices returns a verdict's, with Karmada's reasons and on the objects where Karmada has them. Without all it returns
// only those that are always raised. A failure is not among them. It is for a verdict that has just been made.
func (c *Core) Notices(v *Verdict, all bool) []Notice {
	if !all {
		return slices.DeleteFunc(slices.Clone(v.notices), func(n Notice) bool { return !n.Always })
	}
	list := noticeList(slices.Clone(v.notices))
	b := c.sharedBinding(v.Binding)
	if b != nil && v.State == Bound {
		list.add(Notice{Reason: event.ReasonApplied}, "%s", v.Reason)
		c.noteBinding(&list, v, b)
	}
	if b != nil && v.Delivery != nil {
		c.noteDelivery(&list, v, b)
	}
	return list
}

type noticeList []Notice

func (l *noticeList) add(n Notice, format string, args ...any) {
	n.Message = fmt.Sprintf(format, args...)
	*l = append(*l, n)
}

// addToBoth is for a notice that is raised on the template and on its binding.
func (l *noticeList) addToBoth(n Notice, format string, args ...any) {
	l.add(n, format, args...)
	n.OfBinding = true
	l.add(n, format, args...)
}

func (c *Core) noteBinding(list *noticeList, v *Verdict, b *api.Binding) {
	switch {
	case b.Spec.Components != nil:
		list.add(Notice{Reason: event.ReasonComponents}, "its binding has its components")
	case b.Spec.Placement != nil && c.isWorkload(c.Index.Record(v.Key).GetMeta()):
		list.add(Notice{Reason: event.ReasonReplicas}, "it asks for %d replicas", b.Spec.Replicas)
	}
	if b.Spec.PropagateDeps && depend.Declared(b) {
		n := len(depend.Terms(b))
		list.add(Notice{Reason: event.ReasonDependencies}, "it has %d dependencies", n)
		list.add(Notice{Reason: event.ReasonAttached, OfBinding: true}, "its %d dependencies follow its placement", n)
	}
}

func (c *Core) noteDelivery(list *noticeList, v *Verdict, b *api.Binding) {
	if p := v.Delivery.Placement; p != nil {
		for _, e := range p.Ended {
			list.addToBoth(Notice{Reason: event.ReasonEvicted, OnWrite: true}, "it is evicted from %s: %s", e.FromCluster,
				e.Message)
		}
		if p.Scheduled {
			list.addToBoth(Notice{Reason: event.ReasonScheduled}, "it is placed on %s", describeTargets(p.Targets))
		}
	}
	if v.State.Failing() || len(b.Destinations()) == 0 {
		return
	}
	list.addToBoth(Notice{Reason: event.ReasonSynced}, "its copies are handed to their members")
	if c.Index.Answer(v.Key, event.BindingStatus).GetId() != "" {
		list.addToBoth(Notice{Reason: event.ReasonAggregated}, "its status has what the members report")
	}
	var overrides []string
	for _, one := range v.Delivery.Copies {
		for _, o := range one.RenderSpec.GetOverrides() {
			if name := api.Title(o.GetPolicy().GetRef().Key()); !slices.Contains(overrides, name) {
				overrides = append(overrides, name)
				list.add(Notice{Reason: event.ReasonOverridden}, "%s is applied", name)
			}
		}
	}
}

func describeTargets(targets []api.TargetCluster) string {
	const most = 10
	var parts []string
	for _, t := range targets[:min(len(targets), most)] {
		if t.Replicas > 0 {
			t.Name = fmt.Sprintf("%s (%d)", t.Name, t.Replicas)
		}
		parts = append(parts, t.Name)
	}
	if more := len(targets) - most; more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(parts, ", ")
}
