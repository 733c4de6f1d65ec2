package plan

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/engine/capacity"
	"github.com/swell-io/swell/internal/engine/failover"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/inspect"
)

// Left is a template that a member would keep.
type Left struct {
	Object inspect.Name `json:"object"`
	failover.Note
}

// Drain plans `swell drain`.
func (h *Hub) Drain(ctx context.Context, cluster string) (*Plan, error) {
	return h.evict(ctx, cluster, func(m *api.Member) { m.Spec.Taints = api.Drained(m.Spec.Taints) })
}

// Lose plans that a member stops answering for good. If no ClusterTaintPolicy evicts from it then, it gets a NoExecute
// taint all the same, as an operator would give it.
func (h *Hub) Lose(ctx context.Context, cluster string) (*Plan, error) {
	return h.evict(ctx, cluster, func(m *api.Member) {
		h.lost = cluster
		for _, c := range h.cores {
			c.SupposeSilent(cluster, h.clock)
		}
		meta.SetStatusCondition(&m.Status.Conditions, metav1.Condition{
			Type: api.ClusterReady, Status: metav1.ConditionFalse, LastTransitionTime: metav1.NewTime(h.clock),
		})
		evicts := func(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectNoExecute }
		if !slices.ContainsFunc(failover.Taints(m, h.cores[0].TaintPolicies()), evicts) {
			h.warn("no ClusterTaintPolicy gives %s a NoExecute taint, so nothing would move by itself. "+
				"This is what the taint %s:NoExecute would do", cluster, api.NotReadyTaint)
			m.Spec.Taints = append(m.Spec.Taints, corev1.Taint{Key: api.NotReadyTaint, Effect: corev1.TaintEffectNoExecute})
		}
	})
}

func (h *Hub) evict(ctx context.Context, cluster string, edit func(*api.Member)) (*Plan, error) {
	h.begin()
	c := h.cores[0]
	record := c.Index.Record(clusterKey(cluster))
	if record == nil || !h.delivers() {
		return nil, fmt.Errorf("there is no member %s: `swell get clusters` lists them", cluster)
	}
	p, err := h.run(ctx, []document{{meta: record.GetMeta()}}, func([]document) error {
		m, err := api.ParseMember(c.Index.Body(clusterKey(cluster)))
		if err != nil {
			return err
		}
		edit(m)
		body, err := json.Marshal(m)
		if err == nil {
			record.Meta.Fingerprint += 2
			h.put(record.GetMeta(), body, false)
		}
		return err
	})
	if err == nil {
		p.Left = h.left(cluster)
	}
	return p, err
}

// left leaves out the copies that only wait for a lost member to come back and remove them.
func (h *Hub) left(cluster string) (all []Left) {
	keys := map[object.Key]bool{}
	for _, c := range h.cores {
		for key := range c.Index.Walk(index.CopiedTo(cluster), "") {
			keys[key] = true
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(keys), byNamespace) {
		switch one := h.owner(key).Decide(key).Delivery.Copy(cluster); {
		case one == nil:
		case one.Eviction != nil:
			all = append(all, Left{inspect.NameOf(key), *one.Eviction})
		case one.Destination != nil:
			all = append(all, Left{inspect.NameOf(key), failover.Note{Phase: failover.Staying, Reason: "nothing evicts it"}})
		}
	}
	return all
}

// warnOfRoom names the members that would get more pods than they have room for. That can happen under a policy that
// does not divide by room.
func (h *Hub) warnOfRoom() {
	rooms, crowded := map[string]*capacity.Room{}, map[string][]object.Key{}
	for _, key := range slices.SortedFunc(maps.Keys(h.touched), byNamespace) {
		if !api.IsTemplate(key.Kind) || h.owner(key) == nil {
			continue
		}
		// A body that is missing, or cannot be read, has no targets.
		before, _ := api.ParseBinding(nil, h.touched[key].body)
		after, _ := api.ParseBinding(nil, h.observe(key).body)
		for cluster, added := range capacity.Added(before, after) {
			if rooms[cluster] == nil {
				rooms[cluster] = capacity.NewRoom(h.cores[0].Index.Capacity(cluster))
			}
			room, demand := rooms[cluster], capacity.DemandOf(after)
			if room.Known() && room.Fit(demand).Replicas < added && h.shows(key) {
				crowded[cluster] = append(crowded[cluster], key)
			}
			room.Take(demand, added)
		}
	}
	for _, cluster := range slices.Sorted(maps.Keys(crowded)) {
		which := api.Title(crowded[cluster][0])
		if more := len(crowded[cluster]) - 1; more > 0 {
			which += fmt.Sprintf(" and %d more", more)
		}
		h.warn("%s has no room for all the pods of %s, which would stay pending there", cluster, which)
	}
}
