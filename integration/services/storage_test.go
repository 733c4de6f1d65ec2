package services

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/swell-io/swell/integration/rig"
)

// awaitStorageProblem waits until `swell status` fails, and says text.
func (s *site) awaitStorageProblem(t *testing.T, text string, meanwhile func()) {
	t.Helper()
	rig.Eventually(t, func() error {
		meanwhile()
		status, err := s.Status()
		if err == nil || !strings.Contains(status.Get("storage.#.reason").Raw, text) {
			return fmt.Errorf("swell status does not fail with %q: %s", text, status.Get("@ugly"))
		}
		return nil
	})
}

// fillDisks fills the disk of a matcher, and then that of NATS.
func fillDisks(t *testing.T, hub *rig.Hub, namespaces []string) {
	t.Helper()
	disk := rig.NewDisk(t, 32)
	s := &site{Site: rig.NewSite(t, hub.Front(), rig.NewBreakableNATS(t, 1).Start(t)), hub: hub}
	free := disk.Fill()
	s.bridge, s.matcher, s.binder = s.Bridge(), s.Matcher(disk.Dir), s.Binder()
	full := "the data folder " + disk.Dir + " is full"
	s.awaitStorageProblem(t, full, func() {})
	free()
	hub.AwaitCount(rig.Bindings, "", 2*len(namespaces))

	s.costs(t, namespaces, func() {
		free = disk.Fill()
		s.awaitStorageProblem(t, full, func() {})
		code, _ := s.matcher.Get("/healthz")
		rig.Must(t, rig.Want("/healthz", code, http.StatusServiceUnavailable))
	}, func() { free() })

	// Another matcher takes all the partitions, and status still tells of the one that waits.
	free = disk.Fill()
	other := s.Matcher(t.TempDir())
	edit(hub, namespaces)()
	rig.Eventually(t, func() error { return rig.Want("the other's partitions", len(s.Holding(other)), 5) })
	code, output := rig.Run(t, "swell", append(s.Flags(), "status")...)
	if code != 1 || !strings.Contains(output, fmt.Sprint("/", s.matcher.PID(), " reports: ", full)) {
		t.Errorf("swell status exits %d:\n%s", code, output)
	}
	free()
	rig.Eventually(t, func() error { return rig.Want("it has partitions again", len(s.Holding(s.matcher)) > 0, true) })

	// A NATS of its own answers questions as usual on a full disk, and takes no message until it is restarted.
	node := s.NATS.Nodes[0]
	s.costs(t, namespaces, func() {
		free = node.Disk.Fill()
		s.bloat()
		s.awaitStorageProblem(t, "NATS does not store events", func() { time.Sleep(time.Second / 2) })
	}, func() {
		free()
		node.Kill()
		s.NATS.Start(t)
	})
}

// releasedPermissions returns the chart's NATS permissions as the first release had them.
func releasedPermissions(t *testing.T) string {
	t.Helper()
	root, err := rig.Root()
	rig.Must(t, err)
	text, err := os.ReadFile(filepath.Join(root, "deployments/chart/files/nats-permissions.conf"))
	rig.Must(t, err)
	return regexp.MustCompile(`(, )?"swell.refusal"`).ReplaceAllString(string(text), "")
}

func TestStorageRunsOut(t *testing.T) {
	t.Parallel()
	hub := rig.StartHub(t)
	namespaces := stock(hub)
	hub.Create(rig.ConfigMap("default", "ballast"))
	account := func(limits string) string {
		return "no_auth_user: a\naccounts { A { users: [{user: a, password: a}], jetstream { " + limits + " } } }"
	}

	t.Run("full disks", func(t *testing.T) { fillDisks(t, hub.For(t), namespaces) })

	// Each node of a cluster that had reached this limit would refuse to lead, so the log must stay below it.
	t.Run("the servers' limit in a cluster", func(t *testing.T) {
		nats := rig.NewNATS(t, 3, "")
		nats.LimitStore(t, "3MB")
		s := start(t, hub, nats.Start(t))
		s.awaitTrimPast(t, 1, s.bloat)
		limit := s.bridge.Metric("swell_log_limit_bytes")
		if limit < 2<<20 || limit >= 3<<20 {
			t.Errorf("the retention size is %v, and should be a little below NATS's limit", limit)
		}
		s.costs(t, namespaces, func() {}, func() {})
	})

	t.Run("an account that requires max_bytes and limits consumers", func(t *testing.T) {
		limits := account("max_file: 4MB, max_bytes_required: true, max_consumers: 10")
		s := start(t, hub, rig.NewNATS(t, 1, limits).Start(t))
		s.awaitTrimPast(t, 1, s.bloat)
		s.costs(t, namespaces, func() {}, func() {})
		for range 3 {
			s.Swell("replay", "--verify")
		}
	})

	t.Run("an account that another stream fills", func(t *testing.T) {
		s := start(t, hub, rig.NewNATS(t, 1, account("max_file: 16MB")).Start(t))
		for range 10 {
			s.bloat()
		}
		s.costs(t, namespaces, func() {
			fillAccount(t, s.NATS.JetStream(t))
			s.awaitStorageProblem(t, "NATS has no room for events", s.bloat)
		}, func() {})
		rig.Must(t, rig.Want("history was given up", s.bridge.Metric("swell_log_discards_total") > 0, true))
		s.Swell("replay", "--verify")
		s.costs(t, namespaces, s.matcher.Stop, func() { s.matcher = s.Matcher(t.TempDir()) })
	})

	t.Run("a server that another stream fills, under the released permissions", func(t *testing.T) {
		users := []string{"{user: any, password: x}"}
		for user := range strings.FieldsSeq("bridge matcher binder courier cli admin") {
			users = append(users, fmt.Sprintf("{user: %s, password: x, permissions: $%s}", user, strings.ToUpper(user)))
		}
		authorization := "no_auth_user: any\nauthorization { users: [" + strings.Join(users, ", ") + "] }"
		nats := rig.NewNATS(t, 1, releasedPermissions(t)+authorization)
		nats.LimitStore(t, "16MB")
		s := &site{Site: rig.NewSite(t, hub.Front(), nats.Start(t)), hub: hub}
		as := func(user string) string { return "--nats-url=" + strings.Replace(nats.URL, "//", "//"+user+":x@", 1) }
		s.bridge, s.binder = s.Bridge(as("bridge")), s.Binder(as("binder"))
		s.matcher = s.Matcher(t.TempDir(), as("matcher"))
		s.bridge.AwaitOutput("Permissions Violation")
		rig.Eventually(t, s.Idle)
		for range 10 {
			s.bloat()
		}
		s.costs(t, namespaces, func() { fillAccount(t, nats.JetStream(t)) }, func() {})
		s.bridge.AwaitOutput("given up history")
	})
}

// fillAccount writes to a stream of its own until NATS refuses even a small message.
func fillAccount(t *testing.T, js jetstream.JetStream) {
	t.Helper()
	_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "other"})
	rig.Must(t, err)
	for _, size := range []int{64 << 10, 100} {
		for err = nil; err == nil; {
			_, err = js.Publish(t.Context(), "other", make([]byte, size))
		}
	}
}
