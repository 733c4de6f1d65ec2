package inspect

import (
	"slices"

	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// byCluster reports whether a list of work is narrowed by its cluster alone, and so takes all kinds in one walk.
func (l *lister) byCluster() bool {
	return l.Set == Work && l.Cluster != "" && l.Namespace == "" && l.Kind.IsZero() &&
		l.Selection.Policy.IsZero() && len(l.anchors()) == 0
}

// workSources finds the templates of a kind that may have work, and the deleted ones that members still hold.
func (l *lister) workSources(kind object.Kind) []source {
	if l.byCluster() {
		unreported := func(key object.Key) bool { return l.Index.Copy(key, l.Cluster) == nil }
		return []source{
			l.ranging(index.CopiedTo(l.Cluster), nil), l.ranging(index.PlacedOn(l.Cluster), unreported),
			l.ranging(index.Objects(api.Namespace, ""), unreported),
		}
	}
	policy, s := l.Selection.Policy.Key(), index.Search{Kind: kind, Namespace: l.Namespace, Anchors: l.anchors()}
	if api.IsOverride(policy.Kind) {
		switch p := l.Override(policy); {
		case p == nil:
			return nil
		case !p.All:
			return l.selections(kind, p.Terms)
		}
	} else {
		s.Policy = policy
	}
	if !l.Selection.Policy.IsZero() || len(s.Anchors) > 0 {
		return []source{l.finding(s)}
	}
	var last object.Key
	deleted := func(key object.Key) bool {
		again := key == last
		last = key
		return !again && !l.Index.Has(key)
	}
	return []source{l.finding(s), l.ranging(index.CopiedIn(kind, l.Namespace), deleted)}
}

// addWork adds a template's copies in the clusters after one.
// If the page fills up first, it returns the last that it added.
func (l *lister) addWork(key object.Key, meta *object.Meta, after string) (last string) {
	policy := l.Selection.Policy.Key()
	if api.IsPolicy(policy.Kind) && api.MarksOf(meta).Claim().Policy != policy {
		return ""
	}
	v := l.Decide(key)
	l.verdicts++
	if v.Delivery == nil {
		return ""
	}
	summary := stateOf(l.Core, v)
	for _, c := range v.Delivery.Copies {
		if c.Cluster <= after || !l.wantsCopy(v.Delivery, c) {
			continue
		}
		if last != "" && l.full() {
			return last
		}
		item := itemOf(key, meta, summary)
		item.Copy = new(copyOf(v, c, l.statusRoom()))
		item.Health = item.Copy.Health
		if meta == nil {
			item.APIVersion = l.Index.Copy(key, c.Cluster).GetRef().APIVersion()
		}
		l.bytes += item.Copy.size()
		l.add(item, c.Body)
		last = c.Cluster
	}
	return ""
}

// statusRoom keeps statuses out of a table.
func (l *lister) statusRoom() int {
	if l.Bodies {
		return maxBytes
	}
	return 0
}

func (l *lister) wantsCopy(r *delivery.Result, c *delivery.Copy) bool {
	state, _ := r.Shown(c)
	overridden := func(o Override) bool { return o.Policy == l.Selection.Policy }
	return (l.Health == nil || l.wantsHealth(r.Assess(c).Level)) &&
		(l.Cluster == "" || l.Cluster == c.Cluster) && (l.States == nil || slices.Contains(l.States, state)) &&
		(!api.IsOverride(l.Selection.Policy.Key().Kind) ||
			slices.ContainsFunc(RenderSpecOf(c.RenderSpec).Overrides, overridden))
}
