package rig

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// A Disk is a small file system that a test can fill. It is for one goroutine.
//
// It is a tmpfs in the mount namespace of a helper process, and others reach it through that process's folder in
// /proc. So it needs Linux but not root, and it is gone when the test's process ends, however that happens.
type Disk struct {
	// Dir is an empty folder on the disk.
	Dir string

	tb    testing.TB
	root  string
	fills int
}

// NewDisk returns a disk of that many MiB, which takes memory only for what is written to it.
func NewDisk(tb testing.TB, mebibytes int) *Disk {
	tb.Helper()
	namespaces := "-m"
	if err := exec.CommandContext(tb.Context(), "unshare", namespaces, "true").Run(); err != nil {
		namespaces = "-Urm" // Without the right to mount, be root in a user namespace.
	}
	point := tb.TempDir()
	const script = `mount -t tmpfs -o "size=$0m" tmpfs "$1" && echo mounted && exec cat`
	helper := exec.CommandContext(context.Background(),
		"unshare", namespaces, "sh", "-c", script, fmt.Sprint(mebibytes), point)
	var complaint bytes.Buffer
	helper.Stderr = &complaint
	in, err := helper.StdinPipe()
	Must(tb, err)
	out, err := helper.StdoutPipe()
	Must(tb, err)
	Must(tb, helper.Start())
	if _, err := bufio.NewReader(out).ReadString('\n'); err != nil {
		err = helper.Wait()
		tb.Fatalf("a small disk needs Linux, with user namespaces or as root: %v: %s", err, &complaint)
	}
	tb.Cleanup(func() { Must(tb, errors.Join(in.Close(), helper.Wait())) })

	d := &Disk{tb: tb, root: fmt.Sprintf("/proc/%d/root%s", helper.Process.Pid, point)}
	d.Dir = filepath.Join(d.root, "data")
	Must(tb, os.Mkdir(d.Dir, 0o700))
	return d
}

// Fill writes a file beside Dir until not one more byte fits. Fills may overlap.
func (d *Disk) Fill() (free func()) {
	d.tb.Helper()
	file, err := os.CreateTemp(d.root, "filler")
	Must(d.tb, err)
	defer file.Close()
	for chunk := make([]byte, 1<<20); err == nil; {
		_, err = file.Write(chunk)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		d.tb.Fatal(err)
	}
	d.fills++
	return func() {
		d.fills--
		Must(d.tb, os.Remove(file.Name()))
	}
}

// Full reports whether some Fill has not been freed yet. It is false for nil.
func (d *Disk) Full() bool { return d != nil && d.fills > 0 }
