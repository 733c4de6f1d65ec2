package matcher

import (
	"testing"
	"time"

	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/health"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/testing/logtest"
)

func (d *harness) recorded(key object.Key) health.Level {
	if h := d.core.Index.Health(key); h != nil {
		return health.Level(h.GetLevel())
	}
	return health.Healthy
}

func TestHealthIsRecordedBeforeAKeyHasSettled(t *testing.T) {
	d := newFleetHarness(t, "east")
	d.hub.Apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: web}, spec: {replicas: 1}}`)
	d.read(live)
	d.pass(0)
	want(t, "a new workload", d.recorded(webKey), health.Progressing)
	d.drain("east")
	d.hub.Members["east"].Ready(webKey, 1)
	d.read(live)
	d.run(time.Minute)
	want(t, "a ready workload", d.recorded(webKey), health.Healthy)

	// From here on, no binder writes its status.
	d.hub.Members["east"].Ready(webKey, 0)
	d.hub.Members["east"].Edit(webKey, func(o *event.ObservedCopy) {
		o.PodTroubles, o.TroubledPods = []*event.PodTrouble{{Pod: "web-1", Reason: "CrashLoopBackOff"}}, 1
	})
	d.read(live)
	d.expect("web")
	want(t, "a workload that crashes", d.recorded(webKey), health.Unhealthy)
}

func TestAKeyIsStuckForAsLongAsItsWritesFail(t *testing.T) {
	d, key := newHarness(t), logtest.ConfigMap("shop", "a")
	d.put(live, "ConfigMap", "a")
	d.expect("a")
	d.answer(d.take(), event.Outcome_RESULT_FAILED)
	d.pass(time.Second)
	d.expect("a")
	want(t, "during the retry", d.recorded(key), health.Stuck)
	d.finish()
	want(t, "afterwards", d.recorded(key), health.Healthy)
}
