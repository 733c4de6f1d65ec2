package debug

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/testing/testhub"
)

const examples = "../../deployments/examples"

// The engines take turns on one hub, which holds the examples.
func TestCommands(t *testing.T) {
	server := rig.StartHub(t).Hub
	kubectl(t, server, "", "apply", "-f", examples)
	t.Run("beside swell up", func(t *testing.T) { testLocal(t, server) })
	t.Run("beside the services", func(t *testing.T) { testRemote(t, server) })
	t.Run("a Secret rests nowhere", func(t *testing.T) { testSecrets(t, server) })
}

// A target is the flags that find a log.
type target []string

func (to target) args(command string) []string { return append(strings.Fields(command), to...) }

// expect runs a command, and says how its status or output falls short.
func (to target) expect(t *testing.T, command string, status int, texts ...string) error {
	t.Helper()
	got, output := rig.Run(t, "swell", to.args(command)...)
	if got != status {
		return fmt.Errorf("swell %s: status %d, want %d\n%s", command, got, status, output)
	}
	return holds(output, texts...)
}

func (to target) must(t *testing.T, command string, texts ...string) {
	t.Helper()
	rig.Must(t, to.expect(t, command, 0, texts...))
}

func (to target) await(t *testing.T, command string, texts ...string) {
	t.Helper()
	rig.Eventually(t, func() error { return to.expect(t, command, 0, texts...) })
}

// holds looks for texts in their order. Runs of spaces count as one, so that columns do not matter.
func holds(output string, texts ...string) error {
	rest := strings.Join(strings.Fields(output), " ")
	for _, text := range texts {
		var found bool
		if _, rest, found = strings.Cut(rest, text); !found {
			return fmt.Errorf("want %q, and got\n%s", text, output)
		}
	}
	return nil
}

func kubectl(t *testing.T, hub *testhub.Hub, stdin string, args ...string) string {
	t.Helper()
	program, err := testhub.Binary("kubectl")
	rig.Must(t, err)
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+hub.Kubeconfig, "KUBECACHEDIR="+filepath.Join(t.TempDir(), "cache"))
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("kubectl %v: %v\n%s", args, err, output)
	}
	return string(output)
}
