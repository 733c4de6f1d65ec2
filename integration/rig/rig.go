// Package rig runs Swell's programs for tests as users do: as processes, on a real hub and a real NATS.
// Everything listens on loopback and ends with the test.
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
	"time"

	"github.com/gofrs/flock"
)

// Patience is the timeout of every wait. It is long because the machine may be busy, and says nothing about speed.
const Patience = 90 * time.Second

// Eventually waits until check returns nil, and fails the test with its last error otherwise.
func Eventually(tb testing.TB, check func() error) {
	tb.Helper()
	deadline := time.Now().Add(Patience)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			tb.Fatalf("after %v: %v", Patience, err)
		}
		time.Sleep(pause)
	}
}

// Want returns an error unless got equals want.
func Want[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%s: got %v, want %v", what, got, want)
	}
	return nil
}

// Must fails the test on an error.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Root returns the checkout's folder.
var Root = sync.OnceValues(func() (string, error) {
	mod, err := exec.CommandContext(context.Background(), "go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(mod))), err
})

// Test packages share the programs, so that each is linked once.
var build = sync.OnceValues(func() (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, "bin", "test")
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	cmd := exec.CommandContext(context.Background(), "go", "build", "-C", root, "-buildvcs=false", "-ldflags=-w",
		"-o", dir+"/", "./services/...", "./integration/rig/natsd")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the programs: %w\n%s", err, out)
	}
	return dir, nil
})

// Program returns the path of one of the programs under services/, built from this checkout.
// An absolute path, such as that of a released program, is returned as it is.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	if filepath.IsAbs(name) {
		return name
	}
	dir, err := build()
	Must(tb, err)
	return filepath.Join(dir, name)
}
