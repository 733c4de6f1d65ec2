package core_test

import (
	"errors"
	"math"
	"testing"

	"github.com/swell-io/swell/internal/engine/sim"
)

// Watches of different kinds share no order, so the log can show an effect before its cause.
func TestNothingIsTakenAwayOnALaggingWatch(t *testing.T) {
	for name, c := range map[string]struct{ unseen, seen string }{
		"a binding before its template": {
			"ConfigMap shop/a: {}",
			"ResourceBinding shop/a-configmap: {metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: a, uid: uid-1, controller: true}]}}",
		},
		"a claim before its policy": {
			"ClusterPropagationPolicy p: {spec: {resourceSelectors: [{apiVersion: v1, kind: ConfigMap}]}}",
			"ConfigMap shop/a: {metadata: {labels: {clusterpropagationpolicy.karmada.io/permanent-id: uid-1}, annotations: {clusterpropagationpolicy.karmada.io/name: p}}}",
		},
	} {
		s := newStage()
		s.apply(c.unseen)
		s.unseen = nil
		s.apply(c.seen)
		s.watch()
		_, d := s.engine.decide(s.key("ConfigMap shop/a"))
		if written, err := s.carryOut(d, math.MaxInt); written != 0 || !errors.Is(err, sim.ErrStale) {
			t.Errorf("%s: %d writes and %v, want a stale decision", name, written, err)
		}
	}
}
