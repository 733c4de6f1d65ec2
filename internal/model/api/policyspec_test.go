package api

import (
	"slices"
	"testing"

	"github.com/go-json-experiment/json"
)

// Embedded structs are spelt differently by each JSON library, and a wrong tag fails silently.
func TestPolicySpecDecodesEmbeddedAffinities(t *testing.T) {
	const body = `{"priority":3,"resourceSelectors":[{"apiVersion":"v1","kind":"Service","labelSelector":{"matchLabels":{"a":"b"}}}],
	"placement":{"newerField":1,"clusterAffinities":[{"affinityName":"main","clusterNames":["east"],
	"overflowAffinities":[{"affinityName":"spare","exclude":["west"]}]}]}}`
	var spec PolicySpec
	if err := json.Unmarshal([]byte(body), &spec); err != nil {
		t.Fatal(err)
	}
	if spec.Priority != 3 || spec.ResourceSelectors[0].LabelSelector.MatchLabels["a"] != "b" {
		t.Errorf("spec = %+v", spec)
	}
	group := spec.Placement.ClusterAffinities[0]
	if group.AffinityName != "main" || !slices.Equal(group.ClusterNames, []string{"east"}) {
		t.Errorf("group = %+v", group)
	}
	if spare := group.OverflowAffinities[0]; spare.AffinityName != "spare" || !slices.Equal(spare.Exclude, []string{"west"}) {
		t.Errorf("overflow = %+v", spare)
	}
}
