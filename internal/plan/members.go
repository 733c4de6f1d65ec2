package plan

import (
	"context"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/core"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/index"
	"github.com/swell-io/swell/internal/object"
)

func (h *Hub) delivers() bool { return h.cores[0].Delivers() }

// reachMembers takes every member for one that answers, and holds what it was last seen to.
func (h *Hub) reachMembers() {
	if !h.delivers() {
		return
	}
	for _, c := range h.cores {
		for _, m := range c.Members() {
			known := c.Index.Member(m.Name)
			if known.GetPhase() == index.Member_PHASE_KNOWN {
				continue
			}
			if !planned(c.Index.Record(clusterKey(m.Name)).GetMeta()) {
				h.warn("the member %s is not ready, and is taken to hold what it last reported", m.Name)
			}
			c.Index.SetMember(m.Name, &index.Member{Phase: index.Member_PHASE_KNOWN, Epoch: max(c.Position(), 1)})
		}
	}
}

func clusterKey(name string) object.Key { return object.Key{Kind: api.Cluster, Name: name} }

// recall notes what members should hold before the documents arrive, since the works will say only what
// they should hold after. Documents in namespaces reach no further than those.
func (h *Hub) recall(ctx context.Context, documents []document) error {
	if h.before = map[object.Key]*core.Delivery{}; !h.delivers() {
		return nil
	}
	var namespaces []string
	for _, d := range documents {
		namespaces = append(namespaces, d.meta.Key().Namespace)
	}
	slices.Sort(namespaces)
	if namespaces = slices.Compact(namespaces); slices.Contains(namespaces, "") {
		namespaces = []string{""}
	}
	for _, c := range h.cores {
		for _, kind := range c.Index.Kinds() {
			for _, namespace := range namespaces {
				for key := range c.Index.Walk(index.CopiedIn(kind, namespace), "") {
					if _, done := h.before[key]; !done && ctx.Err() == nil {
						h.before[key] = c.Decide(key).Delivery
					}
				}
			}
		}
	}
	return context.Cause(ctx)
}

// deliver stands in for the couriers. It leaves alone the work that was owed before, which the manifests do not cause.
func (h *Hub) deliver(c *core.Core, v *core.Verdict) error {
	if v.Delivery == nil {
		return nil
	}
	for _, one := range v.Delivery.Copies {
		w := one.Owed()
		if was := h.before[v.Key].Copy(one.Cluster); w == nil || was != nil && was.Owed().GetVerb() == w.GetVerb() && was.Owed().GetDigest() == w.GetDigest() {
			continue
		}
		h.touch(v.Key).sent[one.Cluster] = one
		subject := core.Work(v, one).GetSubject()
		h.version++
		holding := &event.Holding{
			Uid: "planned-" + strconv.Itoa(h.version), TemplateUid: subject.GetUid(), Digest: w.GetDigest(), Preserve: w.GetPreserve(),
			Adopted: one.Holding.GetAdopted(), Gone: w.GetVerb() != event.Work_VERB_APPLY,
		}
		report := &event.Report{Ref: subject.GetRef(), Cluster: one.Cluster, Epoch: w.GetEpoch(), Holding: holding}
		h.note(c, c.Apply(event.Entry{Event: report.Event(), Position: c.Position() + 1}))
		if v.Key.Kind == event.CRDs.GroupKind() && !holding.GetGone() {
			if err := h.enable(one.Cluster, c.Resource(definedBy(gjson.GetBytes(c.Index.Body(v.Key), "spec")))); err != nil {
				return err
			}
		}
	}
	return nil
}

// enable has a cluster serve more kinds.
func (h *Hub) enable(cluster string, resources ...*event.Resource) error {
	c := h.cores[0]
	meta, body := c.Index.Record(clusterKey(cluster)).GetMeta(), c.Index.Body(clusterKey(cluster))
	m, err := api.ParseMember(body)
	if err != nil {
		return err
	}
	resources = slices.DeleteFunc(slices.Clone(resources), func(r *event.Resource) bool { return !r.Served() || m.Serves(r.GetRef().GVK()) })
	if len(resources) == 0 {
		return nil
	}
	apis, err := json.Marshal(append(m.Status.APIEnablements, event.Enablements(resources)...))
	if err == nil {
		body, err = sjson.SetRawBytes(body, "status.apiEnablements", apis)
	}
	if err == nil {
		meta.Fingerprint += 2
		h.put(meta, body, false)
	}
	return err
}

// enableAll has each cluster that only a manifest tells of serve all that the hub does, unless the manifest says what it serves.
func (h *Hub) enableAll() error {
	for _, m := range h.cores[0].Members() {
		if h.vague[m.Name] = h.vague[m.Name] || m.Status.APIEnablements == nil && planned(h.cores[0].Index.Record(clusterKey(m.Name)).GetMeta()); h.vague[m.Name] {
			if err := h.enable(m.Name, h.cores[0].Catalog().GetResources()...); err != nil {
				return err
			}
		}
	}
	return nil
}
