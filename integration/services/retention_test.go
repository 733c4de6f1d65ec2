package services

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/swell-io/swell/integration/rig"
)

func (s *site) events(t *testing.T, field string) uint64 {
	t.Helper()
	status, _ := s.Status() // The log's figures are there without a matcher.
	return status.Get("events." + field).Uint()
}

func (s *site) awaitTrimPast(t *testing.T, position uint64, meanwhile func()) {
	t.Helper()
	rig.Eventually(t, func() error {
		meanwhile()
		return rig.Want("the log is trimmed", s.events(t, "first") > position, true)
	})
}

// bloat logs about 50 KiB.
func (s *site) bloat() {
	for range 2 {
		s.hub.Patch("ConfigMap", "default/ballast", fmt.Sprintf(`data: {key: "%d%s"}`, lastReplicas.Add(1), strings.Repeat("x", 25<<10)))
	}
}

func TestRetention(t *testing.T) {
	t.Parallel()
	hub := rig.StartHub(t)
	namespaces := stock(hub)
	hub.Create(rig.ConfigMap("default", "ballast"))

	t.Run("by age, and a matcher whose place is gone rebuilds", func(t *testing.T) {
		s := start(t, hub, rig.StartNATS(t, 1), "--retention-age=4s")
		s.costs(t, namespaces, func() {
			s.matcher.Stop()
			s.awaitTrimPast(t, s.events(t, "last")+1, func() {})
		}, func() { s.matcher = s.matcher.Again() })
		s.matcher.AwaitOutput("trimmed past it")
		if history := s.Swell("history", "deploy/web", "-n", "shop-0"); !strings.Contains(history, "reaches back") {
			t.Errorf("history does not say how far back it reaches:\n%s", history)
		}
		s.costs(t, namespaces, s.matcher.Stop, func() { s.matcher = s.Matcher(t.TempDir()) })
	})

	t.Run("by size", func(t *testing.T) {
		const limit = 2 << 20
		s := start(t, hub, rig.StartNATS(t, 1), fmt.Sprint("--retention-size=", limit))
		for range 2 {
			s.awaitTrimPast(t, s.events(t, "first"), s.bloat)
		}
		rig.Eventually(t, func() error { return rig.Want("it is within its limit", s.events(t, "bytes") < limit, true) })
		edit(hub, namespaces)()
		s.Swell("replay", "--verify")
	})

	t.Run("a full stream slows the bridge and loses no change", func(t *testing.T) {
		s := start(t, hub, rig.StartNATS(t, 1))
		js := s.NATS.JetStream(t)
		stream, err := js.Stream(t.Context(), "swell_events")
		rig.Must(t, err)
		limit := func(bytes int64) {
			config := stream.CachedInfo().Config
			config.MaxBytes = bytes
			_, err := js.UpdateStream(t.Context(), config)
			rig.Must(t, err)
		}
		s.costs(t, namespaces, func() {
			limit(int64(s.events(t, "bytes")) + 4<<10)
			rig.Eventually(t, func() error {
				s.bloat()
				return rig.Want("the alarm", s.bridge.Metric(`swell_bridge_errors_total{step="append"}`) > 0, true)
			})
			s.bridge.AwaitOutput("out of room")
		}, func() { limit(-1) })
	})

	t.Run("a log that was rolled back is noticed", func(t *testing.T) {
		s := start(t, hub, rig.StartNATS(t, 1))
		node, backup := s.NATS.Nodes[0], t.TempDir()
		node.Kill()
		rig.Must(t, os.CopyFS(backup, os.DirFS(node.Store)))
		s.NATS.Start(t)
		s.costs(t, namespaces, func() {
			s.matcher.Stop()
			node.Kill()
			rig.Must(t, os.RemoveAll(node.Store))
			rig.Must(t, os.CopyFS(node.Store, os.DirFS(backup)))
			s.NATS.Start(t)
		}, func() {
			// The log grows past the matcher's cursor again, so that only the events themselves can tell.
			for range 20 {
				s.bloat()
			}
			s.matcher = s.matcher.Again()
		})
		s.matcher.AwaitOutput("rolled back")
	})
}
