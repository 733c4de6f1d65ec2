package courier

import (
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

func TestClusterSyncsBoundWhatBeginsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := New(nil, nil, nil, Config{ClusterSyncs: 3})
		var begun atomic.Int32
		finish := make(chan struct{})
		defer close(finish)
		for range 8 {
			go func() {
				if free, err := c.slots.take(t.Context()); err == nil {
					defer free()
					begun.Add(1)
					<-finish
				}
			}()
		}
		expect := func(when string, want int32) {
			if synctest.Wait(); begun.Load() != want {
				t.Errorf("%s, %d have begun, want %d", when, begun.Load(), want)
			}
		}
		expect("at first", 3)
		finish <- struct{}{}
		expect("when one is done", 4)
		time.Sleep(slotTime)
		expect("when three have hung for their time", 7)
		time.Sleep(slotTime)
		expect("in the end", 8)
	})
}

func TestAGroupThatFailsKeepsItsAPIs(t *testing.T) {
	before := []api.Enablement{
		{GroupVersion: "away.io/v1", Resources: []api.ServedKind{{Name: "as", Kind: "A"}}},
		{GroupVersion: "deleted.io/v1", Resources: []api.ServedKind{{Name: "ds", Kind: "D"}}},
	}
	served := kube.Served{FailedGroups: []string{"away.io"}, Kinds: []kube.Kind{
		{Collection: &object.Ref{Group: "batch", Kind: "Job", Resource: "jobs"}, Versions: []string{"v2", "v1"}},
	}}
	const want = "[{away.io/v1 [{as A}]} {batch/v1 [{jobs Job}]} {batch/v2 [{jobs Job}]}]"
	if got := fmt.Sprint(enablements(served, before)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// Or each attempt to reach a dead member would write its Cluster's status.
func TestAnOutageReadsTheSameEachTime(t *testing.T) {
	from := func(port int) string {
		loopback := net.IPv4(127, 0, 0, 1)
		return transport.Unavailable(&net.OpError{
			Op: "read", Net: "tcp", Source: &net.TCPAddr{IP: loopback, Port: port}, Addr: &net.TCPAddr{IP: loopback, Port: 6443}, Err: errors.New("reset"),
		}).Error()
	}
	if from(40001) != from(40002) {
		t.Errorf("%q, and then %q", from(40001), from(40002))
	}
}
