package engine

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/testing/testhub"
)

func file(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	rig.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// refuses checks that a command ends with one line, which holds all of want.
func refuses(t *testing.T, args []string, want ...string) {
	t.Helper()
	status, output := rig.Run(t, "swell", args...)
	if status != 1 || strings.Count(output, "\n") != 1 {
		t.Errorf("swell %v: want status 1 and one line, got %d and:\n%s", args, status, output)
	}
	for _, text := range want {
		if !strings.Contains(output, text) {
			t.Errorf("swell %v does not say %q:\n%s", args, text, output)
		}
	}
}

func TestBadInput(t *testing.T) {
	t.Parallel()
	hub := rig.Wrap(t, testhub.Start(t))
	dir := t.TempDir()
	start := func(kubeconfig string, more ...string) []string {
		return append([]string{"up", "--data-dir", dir, "--kubeconfig", kubeconfig}, more...)
	}

	refuses(t, start(filepath.Join(dir, "absent")), "absent", "check --kubeconfig")
	refuses(t, start(file(t, "just: [text")), "check --kubeconfig")
	refuses(t, start(file(t, "")), "give --kubeconfig")
	refuses(t, start(hub.Kubeconfig, "--context", "other"), "other", "--context")
	nowhere := rig.FreeAddress(t)
	refuses(t, start(file(t, rig.Kubeconfig("https://"+nowhere))), "cannot reach the hub", nowhere)
	refuses(t, []string{"install", "--kubeconfig", file(t, rig.Kubeconfig("https://"+nowhere))}, "cannot reach the hub")
	stranger := strings.Replace(rig.Kubeconfig(hub.Config.Host), "{server:", "{insecure-skip-tls-verify: true, server:", 1)
	stranger = strings.Replace(stranger, "{cluster: hub}}],", "{cluster: hub, user: u}}], users: [{name: u, user: {token: wrong}}],", 1)
	refuses(t, start(file(t, stranger)), "refuses the credentials")
	refuses(t, start(hub.Kubeconfig), "no CRD for PropagationPolicy", "swell install")

	if out := rig.Swell(t, "install", "--kubeconfig", hub.Kubeconfig); !strings.Contains(out, "resourcebindings.work.karmada.io created") {
		t.Errorf("swell install printed:\n%s", out)
	}
	refuses(t, start(hub.Kubeconfig, "--nats-url", "nats://user:hunter2@"+nowhere), "cannot reach NATS at "+nowhere+" ", "--nats-url")
	refuses(t, start(hub.Kubeconfig, "--nats-url", rig.NewNATS(t, 1, "max_payload: 1MB").Start(t).URL), "max_payload", "8MB")
	refuses(t, start(hub.Kubeconfig, "--nats-url", rig.NewNATS(t, 1, "jetstream: false").Start(t).URL), "no JetStream")
	refuses(t, start(hub.Kubeconfig, "--nats-url", rig.NewNATS(t, 1, "authorization { token: right }").Start(t).URL), "refuses the credentials")
	refuses(t, []string{"up", "--kubeconfig", hub.Kubeconfig, "--data-dir", file(t, "")}, "cannot use the data folder")
	refuses(t, start(hub.Kubeconfig, "--config", file(t, "preemtion: true")), `"preemtion"`, "did you mean preemption")
	refuses(t, start(hub.Kubeconfig, "--concurrency", "Deployment.apps=0"), "--concurrency")
	refuses(t, []string{"pause", "--data-dir", dir}, "no Swell", dir)

	running := rig.Start(t, "swell", start(hub.Kubeconfig)...).AwaitReady()
	refuses(t, start(hub.Kubeconfig), "locked by another Swell", dir)
	running.Stop()
	refuses(t, start(hub.Kubeconfig, "--shard-count", "2"), "4 shards", "swell layout")

	// The folder holds both the log and the indexes, and each refuses by itself.
	other := rig.StartHub(t)
	refuses(t, start(other.Kubeconfig), "belongs to another hub")
	status, output := rig.Run(t, "swell", start(other.Kubeconfig, "--nats-url", rig.StartNATS(t, 1).URL)...)
	if status != 1 || !strings.Contains(output, "cannot use the data folder") || !strings.Contains(output, "belongs to another hub") {
		t.Errorf("with another hub's indexes: status %d and:\n%s", status, output)
	}
}
