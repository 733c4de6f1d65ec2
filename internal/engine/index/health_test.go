package index

import (
	"testing"
	"time"

	"github.com/swell-io/swell/internal/model/health"
	"github.com/swell-io/swell/internal/model/object"
)

func TestAnIndexWithoutHealthIsAssessedOnce(t *testing.T) {
	kv, kind := &Scratch{}, object.Kind{Kind: "ConfigMap"}
	open := func() *Index {
		x, err := Open(kv)
		if err != nil {
			t.Fatal(err)
		}
		return x
	}
	x := open()
	x.EditProgress(kind)
	x.Flush()
	if sweep, _, ok := open().NextSweep(Sweep{}); ok {
		t.Errorf("an index of this release sweeps %q", sweep.Range)
	}
	kv.Delete(tableMeta.path().add("health"))
	if sweep, _, _ := open().NextSweep(Sweep{}); sweep.Range != Objects(kind, "") {
		t.Errorf("an index of an earlier release sweeps %q, want all ConfigMaps", sweep.Range)
	}
}

func TestHealthKeepsItsTimeAndItsCounts(t *testing.T) {
	kv, key := &Scratch{}, object.Key{Kind: object.Kind{Kind: "ConfigMap"}, Name: "one"}
	x, _ := Open(kv)
	x.SetHealth(key, health.Stuck, time.Unix(10, 0))
	x.SetHealth(key, health.Stuck, time.Unix(20, 0))
	x, _ = Open(kv)
	if got := x.Health(key).GetSince(); got != 10 || x.CountHealth(health.Stuck) != 1 {
		t.Errorf("it is stuck since %d, with a count of %d", got, x.CountHealth(health.Stuck))
	}
	x.SetHealth(key, health.Healthy, time.Unix(30, 0))
	if x.Health(key) != nil || x.CountHealth(health.Stuck) != 0 {
		t.Errorf("a healthy key has %v, and %d are stuck", x.Health(key), x.CountHealth(health.Stuck))
	}
}
