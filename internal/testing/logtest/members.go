package logtest

import (
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json"
	"google.golang.org/protobuf/proto"
	"sigs.k8s.io/yaml"

	"github.com/swell-io/swell/internal/engine/sim"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A Member is a simulated cluster with its courier.
type Member struct{ *sim.Member }

// Deliver turns delivery on, and logs a baseline.
func (h *Hub) Deliver() {
	h.catalog = proto.CloneOf(h.catalog)
	h.catalog.Settings.Deliver = true
	clusters := resource(api.Cluster.String(), "v1alpha1", "clusters", false)
	clusters.Own = true
	h.catalog.Resources = append(h.catalog.Resources, clusters,
		resource(api.ClusterOverridePolicy.String(), "v1alpha1", "clusteroverridepolicies", false, "cop"))
	h.Relist()
}

// Join makes a Cluster that serves all of the hub's kinds and has no removal limit, and resyncs it.
// Patch, in YAML, gives it labels or a spec.
func (h *Hub) Join(name, patch string) *Member {
	apis, err := json.Marshal(event.Enablements(h.catalog.GetResources()))
	h.must(err)
	raw, err := yaml.YAMLToJSON([]byte(patch))
	h.must(err)
	raw = h.set(h.set(raw, "apiVersion", `"cluster.karmada.io/v1alpha1"`), "kind", `"Cluster"`)
	h.ApplyJSON(h.set(h.set(raw, "metadata.name", strconv.Quote(name)), "status.apiEnablements", string(apis)))
	m := &Member{&sim.Member{
		Name: name, Hub: h.Binder.Hub, Log: h.Append, Copies: map[object.Key]*sim.Copy{},
		Brake: &event.BrakeSetup{Share: 1, ProtectedKinds: api.DefaultProtectedKinds},
	}}
	h.Members[name] = m
	m.Resync()
	return m
}

// Ready gives a Deployment's copy the status of one with so many ready replicas.
func (m *Member) Ready(key object.Key, replicas int) {
	m.Edit(key, func(h *event.ObservedCopy) {
		h.Status = fmt.Appendf(nil, `{"availableReplicas":%d,"observedGeneration":%d,"readyReplicas":%[1]d,"replicas":%[3]d,"updatedReplicas":%[3]d}`,
			replicas, h.GetGeneration(), h.GetReplicas())
	})
}
