package rig

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/swell-io/swell/internal/testing/testhub"
)

// A Process is a program that runs in the background. If the test fails, the end of its output is shown.
type Process struct {
	tb     testing.TB
	name   string
	args   []string
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

// Start runs one of the programs that [Program] knows.
func Start(tb testing.TB, name string, args ...string) *Process {
	tb.Helper()
	return start(tb, name, append([]string{Program(tb, name)}, args...))
}

// Shell runs a simple shell command, with these variables set as NAME=VALUE.
func Shell(tb testing.TB, name, command string, variables ...string) *Process {
	tb.Helper()
	return start(tb, name, slices.Concat([]string{"env"}, variables, []string{"sh", "-c", "exec " + command}))
}

func start(tb testing.TB, name string, args []string) *Process {
	tb.Helper()
	p := &Process{tb: tb, name: name, args: args, exited: make(chan struct{})}
	p.log = filepath.Join(tb.TempDir(), "output")
	log, err := os.Create(p.log)
	Must(tb, err)
	defer log.Close()
	p.cmd = testhub.Command(context.Background(), args[0], args[1:]...)
	p.cmd.Stdout, p.cmd.Stderr = log, log
	Must(tb, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // Process.Wait reports the exit status.
		close(p.exited)
	}()
	tb.Cleanup(func() {
		p.Kill()
		if tb.Failed() {
			isNATSInfo := func(line string) bool { return strings.Contains(line, "[INF]") }
			lines := slices.DeleteFunc(strings.Split(p.Output(), "\n"), isNATSInfo)
			tb.Logf("%s (%d) said:\n%s", name, p.PID(), strings.Join(lines[max(0, len(lines)-25):], "\n"))
		}
	})
	return p
}

// Again kills the process if it still runs, and starts another like it. A flag given here overrides an earlier one.
func (p *Process) Again(args ...string) *Process {
	p.tb.Helper()
	p.Kill()
	return start(p.tb, p.name, slices.Concat(p.args, args))
}

// Twin starts another process like this one, beside it.
func (p *Process) Twin() *Process {
	p.tb.Helper()
	return start(p.tb, p.name, p.args)
}

// Run runs a program to its end, and returns its exit status and all that it printed.
func Run(tb testing.TB, name string, args ...string) (status int, output string) {
	tb.Helper()
	program := Program(tb, name) // Building it does not count against the time limit.
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	out, err := cmd.CombinedOutput()
	if exit := (*exec.ExitError)(nil); err != nil && (!errors.As(err, &exit) || ctx.Err() != nil) {
		tb.Fatalf("%s %v: %v\n%s", name, args, err, out)
	}
	return cmd.ProcessState.ExitCode(), string(out)
}

// Swell runs a command of `swell` that must succeed, and returns what it printed.
func Swell(tb testing.TB, args ...string) string {
	tb.Helper()
	status, output := Run(tb, "swell", args...)
	if status != 0 {
		tb.Fatalf("swell %v: status %d\n%s", args, status, output)
	}
	return output
}

// PID returns the process's ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(s syscall.Signal) { _ = p.cmd.Process.Signal(s) }

// Kill sends SIGKILL, and waits until the process has ended.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

// Stop sends SIGTERM, and fails the test unless the process exits with status 0.
func (p *Process) Stop() {
	p.tb.Helper()
	p.Signal(syscall.SIGTERM)
	Must(p.tb, Want(p.name+"'s exit status", p.Wait(), 0))
}

// Wait returns the exit status.
func (p *Process) Wait() int {
	p.tb.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.tb.Fatalf("%s does not end", p.name)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Alive reports whether the process still runs.
func (p *Process) Alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Output returns all that the process has printed.
func (p *Process) Output() string {
	out, _ := os.ReadFile(p.log) // Start made it.
	return string(out)
}

// AwaitOutput waits until the process has printed text.
func (p *Process) AwaitOutput(text string) {
	p.tb.Helper()
	Eventually(p.tb, func() error {
		alive := p.Alive()
		err := Want(fmt.Sprintf("%s printed %q", p.name, text), strings.Contains(p.Output(), text), true)
		if !alive {
			Must(p.tb, err)
		}
		return err
	})
}

var httpURL = regexp.MustCompile(`http=(http://\S+)`)

// Get requests a path of the process's HTTP server.
func (p *Process) Get(path string) (status int, body string) {
	p.tb.Helper()
	p.AwaitOutput("http=http://")
	url := httpURL.FindStringSubmatch(p.Output())[1] + path
	request, err := http.NewRequestWithContext(p.tb.Context(), http.MethodGet, url, nil)
	Must(p.tb, err)
	response, err := http.DefaultClient.Do(request)
	Must(p.tb, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	Must(p.tb, err)
	return response.StatusCode, string(text)
}

// AwaitReady waits until /readyz says yes.
func (p *Process) AwaitReady() *Process {
	p.tb.Helper()
	Eventually(p.tb, func() error {
		_, body := p.Get("/readyz")
		return Want(p.name+"'s readiness", body, "ok\n")
	})
	return p
}

// Metric returns the sum of the series whose line starts with prefix, such as `swell_bridge_lists_total{kind="Pod"}`.
func (p *Process) Metric(prefix string) (sum float64) {
	p.tb.Helper()
	_, body := p.Get("/metrics")
	for line := range strings.Lines(body) {
		if fields := strings.Fields(line); strings.HasPrefix(line, prefix) {
			value, err := strconv.ParseFloat(fields[len(fields)-1], 64)
			Must(p.tb, err)
			sum += value
		}
	}
	return sum
}
