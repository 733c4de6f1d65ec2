package capacity

import (
	"slices"

	"github.com/swell-io/swell/internal/model/event"
)

// A Change is how a member's capacity differs from an earlier one.
type Change struct {
	// Any is set if they differ at all.
	Any bool
	// Matters is set for a node or a quota that came, went or was edited, and for an amount that changed by a tenth.
	Matters bool
	// Grew is set if some pod may fit now that did not.
	Grew bool
}

// Compare takes two capacities of one member. The first may be nil.
func Compare(before, after *event.Capacity) (c Change) {
	sameNode := func(a, b *event.Node) bool {
		return a.GetName() == b.GetName() && slices.Equal(a.GetLabels(), b.GetLabels()) &&
			len(a.GetFree()) == len(b.GetFree()) && slices.EqualFunc(a.GetTaints(), b.GetTaints(), sameTaint)
	}
	if before == nil || before.GetError() != after.GetError() ||
		!slices.Equal(before.GetResources(), after.GetResources()) ||
		!slices.Equal(before.GetLabels(), after.GetLabels()) ||
		!slices.EqualFunc(before.GetNodes(), after.GetNodes(), sameNode) ||
		!slices.EqualFunc(before.GetQuotas(), after.GetQuotas(), sameQuota) {
		return Change{true, true, true}
	}
	for i, n := range before.GetNodes() {
		for column, was := range n.GetFree() {
			c.note(was, after.GetNodes()[i].GetFree()[column])
		}
	}
	for i, q := range before.GetQuotas() {
		for entry, was := range q.GetFree() {
			c.note(was, after.GetQuotas()[i].GetFree()[entry])
		}
	}
	return c
}

func (c *Change) note(was, now int64) {
	c.Any, c.Grew = c.Any || was != now, c.Grew || now > was
	c.Matters = c.Matters || max(was-now, now-was) > was/10
}

func sameTaint(a, b *event.NodeTaint) bool {
	return a.GetKey() == b.GetKey() && a.GetValue() == b.GetValue() && a.GetEffect() == b.GetEffect()
}

func sameQuota(a, b *event.Quota) bool {
	for entry := range a.GetFree() {
		if _, ok := b.GetFree()[entry]; !ok {
			return false
		}
	}
	sameScope := func(a, b *event.QuotaScope) bool {
		return a.GetName() == b.GetName() && a.GetOperator() == b.GetOperator() &&
			slices.Equal(a.GetValues(), b.GetValues())
	}
	return a.GetNamespace() == b.GetNamespace() && a.GetName() == b.GetName() &&
		len(a.GetFree()) == len(b.GetFree()) && slices.EqualFunc(a.GetScopes(), b.GetScopes(), sameScope)
}
