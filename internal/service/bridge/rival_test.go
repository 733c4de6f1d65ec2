package bridge

import (
	"cmp"
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/watch"
)

// A sample is a binding's state. The watch begins at resourceVersion 100.
type sample struct {
	version, names  int
	manager, second string
	label, spec     string
}

func (s sample) json() []byte {
	return fmt.Appendf(nil, `{"metadata": {"uid": "u", "resourceVersion": "%d", "labels": {%q: "id"}, "managedFields": [
		{"manager": %q, "time": "2026-01-01T00:00:%sZ", "fieldsV1": {"f:spec": {"f:resource": {"f:resourceVersion": {}}}}},
		{"manager": "karmada-controller-manager", "subresource": "status", "time": "%[1]d"}]},
		"spec": {"resource": {"resourceVersion": "%[5]d"}%[6]s}}`,
		cmp.Or(s.version, 200), cmp.Or(s.label, "propagationpolicy.karmada.io/permanent-id"),
		cmp.Or(s.manager, "karmada-controller-manager"), cmp.Or(s.second, "00"), cmp.Or(s.names, 50), s.spec)
}

func TestDetectorWatch(t *testing.T) {
	const east, west = `, "placement": {"clusterAffinity": {"clusterNames": ["east"]}}`, `, "placement": {"clusterAffinity": {"clusterNames": ["west"]}}`
	for name, c := range map[string]struct {
		listed *sample
		change watch.EventType
		now    sample
		rival  bool
	}{
		"the detector makes a binding":              {nil, watch.Added, sample{}, true},
		"it follows a template":                     {&sample{}, watch.Modified, sample{names: 150, second: "09"}, true},
		"it does so twice in a second":              {&sample{}, watch.Modified, sample{names: 150}, true},
		"it does so after the watch resumed":        {nil, watch.Modified, sample{names: 150}, true},
		"it follows a policy":                       {&sample{spec: east}, watch.Modified, sample{spec: west, second: "09"}, true},
		"it suspends dispatching":                   {&sample{}, watch.Modified, sample{spec: `, "suspension": {"dispatching": true}`, second: "09"}, true},
		"it sets a priority":                        {&sample{}, watch.Modified, sample{spec: `, "schedulePriority": {"priority": 1}`, second: "09"}, true},
		"another controller suspends scheduling":    {&sample{}, watch.Modified, sample{spec: `, "suspension": {"scheduling": true}`, second: "09"}, false},
		"the distributor attaches a workload":       {&sample{}, watch.Modified, sample{spec: `, "requiredBy": [{"name": "web"}]`, second: "09"}, true},
		"a resumed watch tells of its last writes":  {nil, watch.Added, sample{version: 90}, false},
		"Swell makes a binding":                     {nil, watch.Added, sample{manager: "swell"}, false},
		"a MultiClusterService makes one":           {nil, watch.Added, sample{label: "multiclusterservice.karmada.io/permanent-id"}, false},
		"the garbage collector writes":              {&sample{}, watch.Modified, sample{manager: "kube-controller-manager", names: 150, second: "09"}, false},
		"a status is written after a resume":        {nil, watch.Modified, sample{}, false},
		"a user edits the placement":                {&sample{spec: east}, watch.Modified, sample{spec: west}, false},
		"Swell writes after the detector's silence": {&sample{names: 150, spec: east}, watch.Modified, sample{names: 150, spec: west}, false},
		"another controller evicts, and drops empty fields": {
			&sample{spec: east + `, "failover": {}, "propagateDeps": false`}, watch.Modified,
			sample{spec: east + `, "gracefulEvictionTasks": [{"fromCluster": "east"}]`, second: "09"}, false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newDetectorWatch("100")
			if c.listed != nil && l.observe("", c.listed.json()) {
				t.Error("a list raises the alarm")
			}
			if got := l.observe(c.change, c.now.json()); got != c.rival {
				t.Errorf("taken for the detector's: got %v, want %v", got, c.rival)
			}
		})
	}
}
