package engine

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/swell-io/swell/integration/rig"
)

// awaitFull waits until the probes, the metric and `swell status` all say that the data folder is full.
func (e *engine) awaitFull(t *testing.T) {
	t.Helper()
	text := "the data folder " + e.dir + " is full"
	rig.Eventually(t, func() error {
		for _, path := range []string{"/healthz", "/readyz"} {
			if code, body := e.Get(path); code != http.StatusServiceUnavailable || !strings.Contains(body, text) {
				return fmt.Errorf("%s: %d %s", path, code, body)
			}
		}
		code, output := rig.Run(t, "swell", "status", "--data-dir", e.dir)
		if code != 1 || !strings.Contains(output, text) {
			return fmt.Errorf("swell status exits %d: %s", code, output)
		}
		return nil
	})
	live, _ := e.Get("/livez")
	rig.Must(t, rig.Want("/livez", live, http.StatusOK))
	rig.Must(t, rig.Want("the metric", e.Metric("swell_data_folder_full"), 1))
}

func (e *engine) awaitHealthy(t *testing.T) {
	t.Helper()
	e.AwaitReady()
	_, body := e.Get("/healthz")
	rig.Must(t, rig.Want("/healthz", body, "ok\n"))
	rig.Must(t, rig.Want("the metric", e.Metric("swell_data_folder_full"), 0))
	rig.Swell(t, "status", "--data-dir", e.dir)
}

func TestAFullDisk(t *testing.T) {
	t.Parallel()
	hub := rig.StartHub(t)
	shop(t, hub, "shop")
	t.Run("it says so, and goes on when there is room", func(t *testing.T) { fillAndFree(t, hub.For(t)) })
	t.Run("its own log does not fill the disk", func(t *testing.T) { outgrowDisk(t, hub.For(t)) })
}

func fillAndFree(t *testing.T, hub *rig.Hub) {
	t.Helper()
	disk := rig.NewDisk(t, 32)
	e := &engine{Front: hub.Front(), dir: disk.Dir}
	bound := func(name string) { hub.Await(rig.Bindings, "shop/"+name+"-configmap", rig.Holder, "all") }

	t.Log("at the first start")
	free := disk.Fill()
	e.Process = rig.Start(t, "swell", "up", "--kubeconfig", e.Kubeconfig, "--data-dir", e.dir)
	e.awaitFull(t)
	free()
	e.awaitHealthy(t)
	e.settle(t, hub, "shop", "first")

	t.Log("while it runs, so that NATS and Pebble must close on a full disk")
	writes := e.Writes()
	free = disk.Fill()
	e.awaitFull(t)
	hub.Create(rig.ConfigMap("shop", "meanwhile"))
	free()
	bound("meanwhile")
	e.awaitHealthy(t)
	rig.Must(t, rig.Want("writes", e.Writes()-writes, 2))

	t.Log("so briefly that only a failed write of NATS tells of it")
	complaints := func() int { return strings.Count(e.Output(), "ritical write error") }
	large := strings.Replace(rig.ConfigMap("shop", "%s"), "value", strings.Repeat("x", 20<<10), 1)
	names := numbered("brief-", 100)
	for i := 0; complaints() == 0; i++ {
		free = disk.Fill()
		hub.Create(fmt.Sprintf(large, names[i]))
		free()
		defer bound(names[i])
	}
	e.settle(t, hub, "shop", "after")
	e.awaitHealthy(t)

	t.Log("at a later start")
	e.Kill()
	free = disk.Fill()
	e.Process = e.Again()
	e.awaitFull(t)
	free()
	e.awaitHealthy(t)
	e.settle(t, hub, "shop", "last")
	history := rig.Swell(t, "history", "cm/first", "-n", "shop", "--data-dir", e.dir)
	if strings.Contains(history, "reaches back") {
		t.Errorf("history was lost:\n%s", history)
	}
}

func outgrowDisk(t *testing.T, hub *rig.Hub) {
	t.Helper()
	hub.Create(rig.ConfigMap("default", "ballast"))
	e := &engine{Front: hub.Front(), dir: rig.NewDisk(t, 16).Dir}
	e.start(t)
	rig.Eventually(t, func() error {
		// The log cannot compress it. It is trimmed once a second, so this must be far less than the room that it leaves.
		noise := make([]byte, 48<<10)
		_, _ = rand.Read(noise)
		hub.Patch("ConfigMap", "default/ballast", fmt.Sprintf(`data: {key: "%x"}`, noise))
		return rig.Want("the log is trimmed", strings.Contains(e.Output(), "trimmed the log"), true)
	})
	e.settle(t, hub, "shop", "trimmed")
	rig.Must(t, rig.Want("it had to stop", strings.Contains(e.Output(), "is full"), false))
}
