package plan

import (
	"maps"
	"slices"

	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/fielddiff"
	"github.com/swell-io/swell/internal/query/inspect"
)

// A Verb is what becomes of a copy.
type Verb string

// The verbs, in the order in which a summary counts them.
const (
	Create Verb = "create"
	Update Verb = "update"
	Remove Verb = "remove"
	// Release leaves it running, no longer Swell's.
	Release Verb = "release"
	// Withhold is for a change that the member does not get, as it is suspended or cannot be rendered.
	Withhold Verb = "withhold"
)

// Verbs lists them all.
var Verbs = []Verb{Create, Update, Remove, Release, Withhold}

// A Copy is the change to a template's copy in one member.
type Copy struct {
	Cluster string `json:"cluster"`
	Verb    Verb   `json:"verb"`
	// Reason is given where the copy goes, or does not get the change.
	Reason string `json:"reason,omitzero"`
	// Held says that the removal would wait for `swell approve`.
	Held bool `json:"held,omitzero"`
	inspect.RenderSpec
	// Changes is empty where the log lacks the content, as for a Secret.
	Changes []fielddiff.Change `json:"changes,omitempty"`
	// Overridden is how the overrides change the template. It is given for a copy with variables and without Changes.
	Overridden []fielddiff.Change `json:"overridden,omitempty"`
}

// compareCopies says what the plan has done to a template in each member.
func (h *Hub) compareCopies(key object.Key, after *delivery.Result) (copies []Copy, err error) {
	p, before := h.touched[key], h.before[key]
	clusters := slices.Collect(maps.Keys(p.sent))
	for _, d := range []*delivery.Result{before, after} {
		if d != nil {
			for _, c := range d.Copies {
				clusters = append(clusters, c.Cluster)
			}
		}
	}
	slices.Sort(clusters)
	for _, cluster := range slices.Compact(clusters) {
		was, now := before.Copy(cluster), after.Copy(cluster)
		c := h.compareCopy(cluster, was, p.sent[cluster], now)
		if c.Verb == Update {
			c.Changes, err = compareBodies(was.Body(), now.Body(), p.defaulted)
		}
		if err == nil && len(c.Variables) > 0 && len(c.Changes) == 0 {
			err = h.showOverridden(key, &c, now)
		}
		if err != nil {
			return nil, err
		}
		if c.Verb != "" {
			copies = append(copies, c)
		}
	}
	return copies, nil
}

// compareCopy gives no verb where nothing changes. Sent is the copy as it was when its last work was done.
// Any may be nil.
func (h *Hub) compareCopy(cluster string, was, sent, now *delivery.Copy) Copy {
	c := Copy{Cluster: cluster}
	if was == nil {
		was = &delivery.Copy{}
	}
	present := was.Observed.Live()
	switch {
	case now != nil && now.State == delivery.Held && was.State != delivery.Held:
		c.Verb, c.Reason, c.Held = Remove, now.Reason, true
		h.warn("removals from %s would be held until `swell approve %s`", cluster, cluster)
	case sent == nil && now == nil:
		record := h.cores[0].Index.Record(clusterKey(cluster))
		if present && (record == nil || record.GetMeta().GetDeleting()) {
			c.Verb, c.Reason = Release, "the cluster is no member any more, and what it holds keeps running"
		}
	case sent == nil:
		if (now.State == delivery.Suspended || now.State == delivery.Failed) &&
			(now.Digest != was.Digest || was.Destination == nil) {
			c.Verb, c.Reason = Withhold, now.Reason
		}
	case sent.PendingWork().GetVerb() == event.Work_VERB_APPLY && now != nil:
		c.RenderSpec = inspect.RenderSpecOf(now.RenderSpec)
		if !present {
			c.Verb = Create
		} else if now.Digest != was.Observed.GetDigest() || now.Observed.GetPreserve() != was.Observed.GetPreserve() {
			c.Verb = Update
		}
	case present && sent.PendingWork().GetVerb() == event.Work_VERB_REMOVE:
		c.Verb, c.Reason = Remove, sent.Reason
	case present:
		c.Verb, c.Reason = Release, sent.Reason
	}
	return c
}

// compareBodies leaves out the fields that go, where they may only be defaults that the hub would set again.
func compareBodies(before, after []byte, defaulted bool) ([]fielddiff.Change, error) {
	if before == nil || after == nil {
		return nil, nil
	}
	changes, err := fielddiff.Compare(before, after, func(string) bool { return false })
	return slices.DeleteFunc(changes, func(c fielddiff.Change) bool { return defaulted && c.To == nil }), err
}
