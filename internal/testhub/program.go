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

// Binary returns the path of etcd, kube-apiserver, kube-controller-manager or kubectl.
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

// tether makes a shell, and the program that it then becomes, end with its parent. A test that
// panics or times out runs no clean-up, and would leave its servers running for good.
const tether = `(
	while kill -0 $$; do
		kill -0 $PPID || kill -9 $$
		sleep 1
	done
) </dev/null >/dev/null 2>&1 &
`

// Command is [exec.CommandContext] for a program that must not outlive this process.
func Command(ctx context.Context, path string, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", tether + `exec "$0" "$@"`, path}, args...)...)
}

// A program is one of a hub's servers, and the file that takes its output. Its path is a tethered
// script, since envtest starts it.
type program struct {
	path string
	log  *os.File
}

func (h *Hub) program(name string) (*program, error) {
	binary, err := Binary(name)
	if err != nil {
		return nil, err
	}
	p := &program{path: filepath.Join(h.dir, name)}
	if err := os.Symlink(binary, p.path+".real"); err != nil {
		return nil, err
	}
	// A fork while the script is open for writing would make it "busy" when it is run.
	syscall.ForkLock.RLock()
	err = os.WriteFile(p.path, []byte("#!/bin/sh\n"+tether+`exec "$0.real" "$@"`), 0o700)
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, err
	}
	if p.log, err = os.Create(p.path + ".log"); err != nil {
		return nil, err
	}
	h.undo = append(h.undo, p.log.Close)
	return p, nil
}

// lastWords returns the end of the program's output, to follow an error.
func (p *program) lastWords() string {
	output, err := os.ReadFile(p.log.Name())
	if err != nil || len(output) == 0 {
		return ""
	}
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	return "\n" + filepath.Base(p.path) + " said:\n\t" + strings.Join(lines[max(0, len(lines)-5):], "\n\t")
}
