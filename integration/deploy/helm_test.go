package deploy

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/swell-io/swell/integration/rig"
)

const (
	root  = "../.."
	chart = root + "/deployments/chart"
)

var roles = []string{"bridge", "matcher", "binder"}

// allRoles has the service that only delivery adds.
var allRoles = append([]string{"courier"}, roles...)

var findHelm = sync.OnceValues(func() (string, error) {
	cmd := exec.CommandContext(context.Background(), root+"/scripts/tool", "helm")
	cmd.Stderr = os.Stderr
	path, err := cmd.Output()
	return strings.TrimSpace(string(path)), err
})

// helm runs with none of the user's configuration, and so knows only the cluster that args name.
func helm(t *testing.T, args ...string) (string, error) {
	t.Helper()
	path, err := findHelm()
	rig.Must(t, err)
	cmd := exec.CommandContext(t.Context(), path, args...)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("helm %v: %w\n%s", args, err, out)
	}
	return string(out), err
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	rig.Must(t, err)
	return string(text)
}

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	rig.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("want %q in:\n%s", want, got)
	}
}
