package render

import (
	"math/rand/v2"
	"testing"

	"github.com/swell-io/swell/internal/model/api"
)

func TestCompletionsAddUpAndLeaveNoWorkerIdle(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		targets, replicas := make([]api.TargetCluster, 1+random.IntN(6)), int64(0)
		for i := range targets {
			targets[i].Replicas = random.Int32N(8)
			replicas += int64(targets[i].Replicas)
		}
		if replicas == 0 {
			continue
		}
		total := replicas + random.Int64N(50)
		parts, sum := apportion(total, targets), int64(0)
		for i, n := range parts {
			if sum += n; n < int64(targets[i].Replicas) || n > 0 && targets[i].Replicas == 0 {
				t.Fatalf("%d over %v gives %v", total, targets, parts)
			}
		}
		if sum != total {
			t.Fatalf("%d over %v gives %v", total, targets, parts)
		}
	}
}
