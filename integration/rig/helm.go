package rig

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

var findHelm = sync.OnceValues(func() (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(context.Background(), filepath.Join(root, "scripts", "tool"), "helm")
	cmd.Stderr = os.Stderr
	path, err := cmd.Output()
	return strings.TrimSpace(string(path)), err
})

// HelmProgram returns the path of the real helm.
func HelmProgram(tb testing.TB) string {
	tb.Helper()
	path, err := findHelm()
	Must(tb, err)
	return path
}

// Helm runs helm with none of the user's configuration, so that it knows only the cluster that args name.
func Helm(tb testing.TB, args ...string) (string, error) {
	tb.Helper()
	cmd := exec.CommandContext(tb.Context(), HelmProgram(tb), args...)
	cmd.Env = []string{"HOME=" + tb.TempDir()}
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("helm %v: %w\n%s", args, err, out)
	}
	return string(out), err
}
