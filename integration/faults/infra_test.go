package faults

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/swell-io/swell/integration/rig"
)

// awaitEffect waits until a fault has had its effect. In a soak another fault may have stopped its victim.
func (w *world) awaitEffect(what string, seen func() bool) {
	w.t.Helper()
	if *soak == 0 {
		rig.Eventually(w.t, func() error { return rig.Want(what, seen(), true) })
	}
}

// isolateNode cuts one NATS node off from the other two. The services that are connected to it stay so, and hear
// neither the log nor the other services' leases.
func isolateNode(w *world) func() { return w.NATS.Isolate(pick(w.Rand, w.NATS.Nodes...)) }

// isolateService cuts a process off from every NATS node. Unlike a frozen one, it goes on talking to the hub.
func isolateService(w *world) func() {
	services := []role{bridge, matcher, binder}
	if w.members != nil {
		services = append(services, courier)
	}
	before := w.NATS.Held()
	mend := w.NATS.CutOff(pick(w.Rand, w.replicas[pick(w.Rand, services...)]...).Process)
	return func() {
		w.awaitEffect("messages are held up", func() bool { return w.NATS.Held() > before })
		mend()
	}
}

// fillMatcherDisk restarts nothing: the matcher must go on by itself.
func fillMatcherDisk(w *world) func() {
	r := pick(w.Rand, w.replicas[matcher]...)
	free := r.disk.Fill()
	return func() {
		w.awaitEffect("the matcher is unhealthy", func() bool {
			status, _ := r.Get("/healthz")
			return status == http.StatusServiceUnavailable
		})
		free()
	}
}

// fillNodeDisk restarts the node afterwards, as the chart's liveness probe does: a node of a cluster that has met a
// full disk turns JetStream off for good.
func fillNodeDisk(w *world) func() {
	node := pick(w.Rand, w.NATS.Nodes...)
	free := node.Disk.Fill()
	return func() {
		w.awaitEffect("the node fails to write", func() bool { return strings.Contains(node.Output(), "no space left") })
		free()
		node.Kill()
		w.NATS.Start(w.t)
	}
}

// NATS nodes tell each other of their addresses, and must not find a way around the cut by that.
func TestAnIsolatedNodeHearsNothing(t *testing.T) {
	t.Parallel()
	cluster := rig.NewBreakableNATS(t, 3).Start(t)
	var conns []*nats.Conn
	for url := range strings.SplitSeq(cluster.URL, ",") {
		conn, err := nats.Connect(url, nats.Timeout(rig.Patience))
		rig.Must(t, err)
		defer conn.Close()
		conns = append(conns, conn)
	}
	_, err := conns[0].Subscribe("ping", func(msg *nats.Msg) { _ = msg.Respond(nil) })
	rig.Must(t, err)
	ping := func(from int) error {
		_, err := conns[from].Request("ping", nil, time.Second/2)
		return err
	}
	rig.Eventually(t, func() error { return errors.Join(ping(1), ping(2)) })
	mend := cluster.Isolate(cluster.Nodes[0])
	rig.Must(t, rig.Want("both pings are lost", ping(1) != nil && ping(2) != nil, true))
	mend()
	rig.Eventually(t, func() error { return errors.Join(ping(1), ping(2)) })
}
