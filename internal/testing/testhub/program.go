package testhub

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

const advice = `run "make test", or: export KUBEBUILDER_ASSETS="$(scripts/hub-binaries)"`

// Binary returns the path of etcd, kube-apiserver, kube-controller-manager, kube-scheduler, kubectl or kwok.
func Binary(name string) (string, error) {
	dir := os.Getenv("KUBEBUILDER_ASSETS")
	if dir == "" {
		return "", fmt.Errorf("KUBEBUILDER_ASSETS is not set, so there is no %s; %s", name, advice)
	}
	path, err := exec.LookPath(filepath.Join(dir, name))
	if err != nil {
		return "", fmt.Errorf("KUBEBUILDER_ASSETS (%s) holds no %s; unset it and %s", dir, name, advice)
	}
	return filepath.Abs(path)
}

// watchdog starts a shell script. It kills the shell, or the program that the shell has replaced itself with, once
// the parent process is gone. A test that panics or times out runs no clean-up, and would leave its servers running.
const watchdog = `(
	while kill -0 $$; do
		kill -0 $PPID || kill -9 $$
		sleep 1
	done
) </dev/null >/dev/null 2>&1 &
`

// Command is [exec.CommandContext] for a program that must not outlive this process.
func Command(ctx context.Context, path string, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", watchdog + `exec "$0" "$@"`, path}, args...)...)
}

// A program is one of a hub's servers, and the file that takes its output. envtest takes a path and
// no command, so the path is that of a script which starts the watchdog and then the server.
type program struct {
	name string
	path string
	log  *os.File
}

func (h *Hub) program(name string) (*program, error) {
	binary, err := Binary(name)
	if err != nil {
		return nil, err
	}
	p := &program{name: name, path: filepath.Join(h.dir, name)}
	if err := os.Symlink(binary, p.path+".real"); err != nil {
		return nil, err
	}
	// A fork while the script is open for writing would make running it fail with "text file busy".
	syscall.ForkLock.RLock()
	err = os.WriteFile(p.path, []byte("#!/bin/sh\n"+watchdog+`exec "$0.real" "$@"`), 0o700)
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, err
	}
	if p.log, err = os.Create(p.path + ".log"); err != nil {
		return nil, err
	}
	h.undo = append(h.undo, p.log.Close)
	h.programs[name] = p
	return p, nil
}

// logTail returns the end of the program's output, to follow an error.
func (p *program) logTail() string {
	output, err := os.ReadFile(p.log.Name())
	if err != nil || len(output) == 0 {
		return ""
	}
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	return "\n" + p.name + " said:\n\t" + strings.Join(lines[max(0, len(lines)-5):], "\n\t")
}
