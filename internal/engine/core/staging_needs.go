package core

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// These keep a staged workload and its dependencies in step in each member.

// needIn returns the plan for a dependency's copy in a member; nil if the member is to have none.
func (s *staging) needIn(cluster string, need api.ObjectName) *delivery.Copy {
	if s.core.ordering {
		return nil // This is itself the plan of a dependency, and objects may need each other.
	}
	s.core.ordering = true
	defer func() { s.core.ordering = false }()
	key := need.In(s.key.Namespace)
	if s.plans == nil {
		s.plans = map[object.Key]*delivery.Result{}
	}
	if _, planned := s.plans[key]; !planned {
		s.plans[key] = s.core.planAsItStands(key)
	}
	if c := s.plans[key].Copy(cluster); c != nil && c.Destination != nil {
		return c
	}
	return nil
}

// agrees reports whether the plan for a dependency's copy has what one of the template's own revisions has.
func (s *staging) agrees(c *delivery.Copy, revision *api.Revision, need api.ObjectName) bool {
	entry := revision.Object(need)
	if entry == nil {
		return true
	}
	gets := c.Pin.Snapshot
	if gets == nil {
		gets = s.core.snapshot(s.core.Index.Record(need.In(s.key.Namespace)).GetMeta())
	}
	wanted, _ := s.core.stored(s.own.Rollout, need, entry.Snapshot)
	return wanted == nil || wanted.Content == gets.Content
}

// Awaited implements delivery.Staging. A workload's pods must start with the dependencies of their own revision, also
// in a rollback. Scaling and repairs wait only for one that is on its way, or that can never come.
func (s *staging) Awaited(cluster string, pin delivery.Pin) string {
	for _, need := range pin.Revision.Object(s.name).Needs {
		title := api.Title(need.In(s.key.Namespace))
		switch c := s.needIn(cluster, need); {
		case c == nil && s.isLost(cluster, pin.Revision, need):
			return fmt.Sprintf("%s: revision %d needs it, the member lacks it, and the hub has deleted it",
				title, pin.Revision.Number)
		case c == nil, pin.Revision.Object(need) == nil, s.needsTemplate(cluster, need, map[api.ObjectName]bool{}):
		case c.State == delivery.Sending, c.State != delivery.Applied && pin.Updating:
			return title + ": " + c.Reason
		case pin.Updating && !s.agrees(c, pin.Revision, need):
			return title + ": " + c.Pin.Behind
		}
	}
	return ""
}

// isLost reports whether an earlier version of the template needs what a later one has replaced, and a member lacks it.
func (s *staging) isLost(cluster string, revision *api.Revision, need api.ObjectName) bool {
	key := need.In(s.key.Namespace)
	return !s.core.Index.Has(key) && !s.core.holds(s.own.Rollout, revision, s.name) &&
		!s.core.copies(key)[cluster].GetObserved().Live()
}

// needsTemplate reports whether a dependency has a rollout of its own in which it needs the template, or something that
// does. Neither could wait for the other.
func (s *staging) needsTemplate(cluster string, need api.ObjectName, seen map[api.ObjectName]bool) bool {
	c := s.needIn(cluster, need)
	if seen[need] || c == nil || c.Pin.Revision == nil {
		return false
	}
	seen[need] = true
	return slices.ContainsFunc(c.Pin.Revision.Object(need).Needs, func(next api.ObjectName) bool {
		return next == s.name || s.needsTemplate(cluster, next, seen)
	})
}

// deferRestart is for a member whose turn has come. Where another rollout still holds a shared dependency back, the
// pods are replaced when that arrives, and not before.
func (s *staging) deferRestart(cluster string, pin *delivery.Pin) {
	needs := pin.Revision.Object(s.name).Needs
	for _, revision := range slices.Backward(s.own.Status.History) {
		entry := revision.Object(s.name)
		if entry == nil || revision.Number > pin.Revision.Number {
			continue
		}
		i := slices.IndexFunc(needs, func(need api.ObjectName) bool {
			c := s.needIn(cluster, need)
			return c != nil && c.Pin.Snapshot != nil && c.Pin.Snapshot.Config != "" && !s.agrees(c, &revision, need)
		})
		if i < 0 {
			pin.Restart = entry.Restart
			return
		}
		pin.Behind = cmp.Or(pin.Behind, "it waits for "+api.Title(needs[i].In(s.key.Namespace))+": "+
			s.needIn(cluster, needs[i]).Pin.Behind)
	}
}

// Keeps implements delivery.Staging. An upgrade may rename a ConfigMap, and so delete one that the members which are
// held back still need.
func (s *staging) Keeps() string {
	for _, a := range s.rollouts {
		for _, revision := range a.Status.InUse() {
			for _, o := range revision.Objects {
				if slices.Contains(o.Needs, s.name) && !s.core.holds(a.Rollout, revision, o.Name) {
					return fmt.Sprintf("its template was deleted, and it stays while revision %d of %s is in use",
						revision.Number, api.Title(a.Key()))
				}
			}
		}
	}
	return ""
}
