package debug

import (
	"strings"
	"testing"
	"time"

	"github.com/swell-io/swell/internal/query"
)

func TestWarningsAreGroupedAndEscaped(t *testing.T) {
	now := time.Now()
	pull := func(pod string) query.Warning {
		return query.Warning{
			Cluster: "west", Kind: "Pod", Name: pod, Reason: "Failed", Message: "no\n\x1b[2Jimage", Count: 2,
			LastSeen: now.Add(-time.Minute),
		}
	}
	var got strings.Builder
	printWarnings(sheet{&got}, query.Warnings{
		Items: []query.Warning{
			{Cluster: "east", Kind: "ReplicaSet", Name: "web-1", Reason: "FailedCreate", Message: "quota", Count: 1},
			pull("a"), pull("b"), {Cluster: "west", Kind: "Pod", Name: "a", Reason: "BackOff"},
		},
		Unasked: map[string]string{"south": "it is away", "north": "it is away"},
	}, now, 1)
	const want = `  Warnings     in east:
                 ReplicaSet web-1: FailedCreate (1 time): quota
               in west:
                 Pod a and others: Failed (4 times, last 60s ago): no\u000a\u001b[2Jimage
                 and 1 more
               not known for north and 1 more: it is away
`
	if got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
}
