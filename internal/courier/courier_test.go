package courier

import (
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/kube"
	"github.com/swell-io/swell/internal/object"
)

func TestClusterSyncsBoundWhatBeginsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := New(nil, nil, nil, Config{ClusterSyncs: 3})
		var begun atomic.Int32
		finish := make(chan struct{})
		defer close(finish)
		for range 8 {
			go func() {
				_ = c.inSlot(t.Context(), func() error {
					begun.Add(1)
					<-finish
					return nil
				})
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

func TestAWaitForDependenciesEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, key := newWaits(), jobs.At("shop", "a").Key()
		w.over(key, "template")
		time.Sleep(longestWait - time.Second)
		early := w.over(key, "template")
		time.Sleep(time.Second)
		if due, successor := w.over(key, "template"), w.over(key, "successor"); early || !due || successor {
			t.Errorf("over too early: %v, when due: %v, for a new template: %v", early, due, successor)
		}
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
func TestAnAbsenceReadsTheSameEachTime(t *testing.T) {
	from := func(port int) string {
		loopback := net.IPv4(127, 0, 0, 1)
		return absent(&net.OpError{
			Op: "read", Net: "tcp", Source: &net.TCPAddr{IP: loopback, Port: port}, Addr: &net.TCPAddr{IP: loopback, Port: 6443}, Err: errors.New("reset"),
		}).Error()
	}
	if from(40001) != from(40002) {
		t.Errorf("%q, and then %q", from(40001), from(40002))
	}
}
