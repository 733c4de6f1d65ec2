package logtest

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/proto"
	"sigs.k8s.io/yaml"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/object"
)

// A Member stands in for a cluster and its courier.
type Member struct {
	// Refuse, if set, gives the result and message for a work that is not to be done; nil to do it.
	Refuse func(*event.Decision) *event.Receipt

	hub    *Hub
	name   string
	epoch  uint64
	copies map[object.Key]*event.Report
}

// Deliver turns delivery on, and logs a baseline.
func (h *Hub) Deliver() {
	h.catalog = proto.CloneOf(h.catalog)
	h.catalog.Settings.Deliver = true
	clusters := resource(api.Cluster.String(), "v1alpha1", "clusters", false)
	clusters.Own = true
	h.catalog.Resources = append(h.catalog.Resources, clusters, resource(api.ClusterOverridePolicy.String(), "v1alpha1", "clusteroverridepolicies", false, "cop"))
	h.Relist()
}

// Join makes a Cluster that serves all of the hub's kinds, and surveys it. Patch, in YAML, gives it labels or a spec.
func (h *Hub) Join(name, patch string) *Member {
	apis, err := json.Marshal(event.Enablements(h.catalog.GetResources()))
	h.must(err)
	raw, err := yaml.YAMLToJSON([]byte(patch))
	h.must(err)
	raw = h.set(h.set(raw, "apiVersion", `"cluster.karmada.io/v1alpha1"`), "kind", `"Cluster"`)
	h.ApplyJSON(h.set(h.set(raw, "metadata.name", strconv.Quote(name)), "status.apiEnablements", string(apis)))
	m := &Member{hub: h, name: name, copies: map[object.Key]*event.Report{}}
	h.Members[name] = m
	m.Survey()
	return m
}

// Survey logs all that the member holds, in a new epoch.
func (m *Member) Survey() {
	m.epoch = m.hub.Append((&event.Survey{Type: event.Survey_TYPE_BEGIN, Cluster: m.name}).Event())
	for _, key := range slices.SortedFunc(maps.Keys(m.copies), object.Key.Compare) {
		m.Report(m.copies[key])
	}
	m.hub.Append((&event.Survey{Type: event.Survey_TYPE_END, Cluster: m.name, Epoch: m.epoch}).Event())
}

// Vanish logs that the member does not answer.
func (m *Member) Vanish(cause string) {
	m.hub.Append((&event.Survey{Type: event.Survey_TYPE_UNREACHABLE, Cluster: m.name, Error: cause}).Event())
}

// Report logs a report as the member's, in its present epoch.
func (m *Member) Report(r *event.Report) {
	r = proto.CloneOf(r)
	r.Cluster, r.Epoch = m.name, m.epoch
	m.hub.Append(r.Event())
}

// Edit changes a copy, as someone in the member might, and reports it.
func (m *Member) Edit(key object.Key, edit func(*event.Holding)) {
	r := m.copies[key]
	if r == nil {
		m.hub.tb.Fatalf("%s holds no %v", m.name, key)
	}
	edit(r.GetHolding())
	if m.Report(r); r.GetHolding().GetGone() {
		delete(m.copies, key)
	}
}

// Ready gives a Deployment's copy the status of one with so many ready replicas.
func (m *Member) Ready(key object.Key, replicas int) {
	m.Edit(key, func(h *event.Holding) {
		h.Status = fmt.Appendf(nil, `{"availableReplicas":%d,"observedGeneration":%d,"readyReplicas":%[1]d,"replicas":%[3]d,"updatedReplicas":%[3]d}`,
			replicas, h.GetGeneration(), h.GetReplicas())
	})
}

// CarryOut does a work, and logs the holding and the receipt.
func (m *Member) CarryOut(o event.Order) {
	key, ref, w := o.Key(), o.GetSubject().GetRef(), o.GetWork()
	var receipt *event.Receipt
	if m.Refuse != nil {
		receipt = m.Refuse(o.Decision)
	}
	switch {
	case receipt != nil:
	case w.GetVerb() != event.Work_VERB_APPLY:
		m.Edit(key, func(h *event.Holding) { h.Gone = true })
	default:
		if m.copies[key] == nil {
			m.copies[key] = &event.Report{Ref: ref, Holding: &event.Holding{Uid: fmt.Sprintf("%s-%d", m.name, o.Sequence)}}
		}
		m.Edit(key, func(h *event.Holding) {
			h.TemplateUid, h.Digest, h.Preserve, h.Drifted = o.GetSubject().GetUid(), w.GetDigest(), w.GetPreserve(), false
			h.Generation++
			if replicas := gjson.GetBytes(w.GetBody(), "spec.replicas"); replicas.Exists() {
				h.Replicas = new(int32(replicas.Int()))
			}
		})
	}
	if receipt == nil {
		receipt = &event.Receipt{Result: event.Receipt_RESULT_DONE}
	}
	receipt.Position, receipt.Decision, receipt.Digest = o.GetPosition(), o.Sequence, w.GetDigest()
	m.Report(&event.Report{Ref: ref, Receipt: receipt})
}
