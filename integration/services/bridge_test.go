package services

import (
	"net/http"
	"path"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/integration/rig"
)

func TestBridge(t *testing.T) {
	t.Parallel()
	hub := rig.StartHub(t)
	stock(hub)

	t.Run("a kind whose list is slow to fail comes to count as unknown", func(t *testing.T) {
		t.Parallel()
		s := rig.NewSite(t, hub.Front(), rig.StartNATS(t, 1))
		s.Use(func(w http.ResponseWriter, r *http.Request, hub http.Handler) {
			if path.Base(r.URL.Path) != "statefulsets" {
				hub.ServeHTTP(w, r)
				return
			}
			time.Sleep(5100 * time.Millisecond) // As long as a watch that counts as having lasted.
			rig.Refuse(w, http.StatusGatewayTimeout, "Timeout", "too slow")
		})
		s.Bridge().AwaitReady().AwaitOutput("a kind cannot be read")
	})

	t.Run("a keeper that was overtaken while frozen logs its own settings again", func(t *testing.T) {
		t.Parallel()
		s := rig.NewSite(t, hub.Front(), rig.StartNATS(t, 1))
		s.Matcher(t.TempDir())
		awaitState := func(want string) {
			t.Helper()
			rig.Eventually(t, func() error {
				_, output := rig.Run(t, "swell", append(s.Flags(), "why", "deploy/web", "-n", "shop-0", "-o", "json")...)
				return rig.Want("the state", gjson.Get(output, "state").Str, want)
			})
		}
		first := s.Bridge("--skipped-propagating-namespaces=shop-0").AwaitReady()
		awaitState("skipped")
		first.Signal(syscall.SIGSTOP)
		second := s.Bridge().AwaitReady()
		awaitState("bound")
		second.Stop()
		first.Signal(syscall.SIGCONT)
		awaitState("skipped")
	})
}
