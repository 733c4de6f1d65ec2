package deploy

import (
	"os"
	"path/filepath"
	"strings"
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

// programs has the console too, which has no NATS user of its own.
var programs = append([]string{"console"}, allRoles...)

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
