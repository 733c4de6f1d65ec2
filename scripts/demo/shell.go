package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/swell-io/swell/internal/testing/testhub"
)

// A demo runs its commands in a folder with hub.yaml, east.yaml and west.yaml.
type demo struct {
	dir      string
	programs map[string]string
}

func (d *demo) path(name string) string { return filepath.Join(d.dir, name) }

// variables point kubectl and swell at the hub and the log, and keep kubectl's cache out of the user's home.
func (d *demo) variables() []string {
	return []string{
		"KUBECONFIG=" + d.path("hub.yaml"), "SWELL_DATA_DIR=" + d.path("data"), "KUBECACHEDIR=" + d.path("cache"),
	}
}

// environment leaves out the user's own settings of Swell, which may name a real hub or a real NATS.
func (d *demo) environment() []string {
	theirs := func(variable string) bool { return strings.HasPrefix(variable, "SWELL_") }
	return append(slices.DeleteFunc(os.Environ(), theirs), d.variables()...)
}

// beside calls do while a command runs, and ends its context if that exits. Its output goes to the file logName.
func (d *demo) beside(ctx context.Context, logName, command string, do func(context.Context) error) error {
	words := strings.Fields(command)
	log, err := os.Create(d.path(logName))
	if err != nil {
		return err
	}
	defer log.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	fmt.Println("\n$", command, "&")
	process := testhub.Command(ctx, d.programs[words[0]], words[1:]...)
	process.Dir = d.dir
	process.Env = d.environment()
	process.Stdout, process.Stderr = log, log
	process.Cancel = func() error { return process.Process.Signal(syscall.SIGTERM) }
	process.WaitDelay = 10 * time.Second
	if err := process.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() {
		exited <- process.Wait()
		cancel()
	}()

	err = do(ctx)
	cancel()
	<-exited
	if err != nil {
		output, _ := os.ReadFile(log.Name())
		return fmt.Errorf("%w\n%s (%s) said:\n%s", err, words[0], process.ProcessState, output)
	}
	return nil
}

// A step is a command, and what it must print. In both, any run of blanks counts as one space.
type step struct {
	say, command string
	want         []string
	// fails says that the command is meant to end with an error.
	fails bool
}

const stepTimeout = 90 * time.Second

// show runs a step and prints it. A step with expected output is repeated until it prints that, since Swell may still
// be at work.
func (d *demo) show(ctx context.Context, s step) error {
	if s.say != "" {
		fmt.Println("\n#", s.say)
	} else {
		fmt.Println()
	}
	fmt.Println("$", s.command)
	words := strings.Fields(s.command)
	for deadline := time.Now().Add(stepTimeout); ; time.Sleep(200 * time.Millisecond) {
		cmd := exec.CommandContext(ctx, d.programs[words[0]], words[1:]...)
		cmd.Dir, cmd.Env = d.dir, d.environment()
		out, err := cmd.CombinedOutput()
		switch {
		case s.fails && err == nil:
			err = errors.New("it does not fail")
		case s.fails, err == nil:
			err = s.check(string(out))
		}
		if err == nil || len(s.want) == 0 || ctx.Err() != nil || time.Now().After(deadline) {
			fmt.Printf("%s", out)
			if err != nil {
				return fmt.Errorf("%s: %w", s.command, err)
			}
			return nil
		}
	}
}

func (s step) check(output string) error {
	output = " " + strings.Join(strings.Fields(output), " ") + " "
	for _, want := range s.want {
		if !strings.Contains(output, " "+want+" ") {
			return fmt.Errorf("it does not print %q", want)
		}
	}
	return nil
}
