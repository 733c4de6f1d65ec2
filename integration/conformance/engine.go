package conformance

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/swell-io/swell/internal/testing/testhub"
)

const (
	// canary is the namespace in which the engine shows that it is at work.
	canary = "canary"
	// bootTime allows for several hubs and engines that start at once on a small machine.
	bootTime = time.Minute
)

// An engine is `swell up`, which can be killed and started again.
type engine struct {
	program, kubeconfig, dataDir string
	peer                         []string
	log                          *os.File

	starts int
	cancel context.CancelFunc
	exited chan struct{}
}

func (e *engine) start(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	cmd := testhub.Command(ctx, e.program, "up", "--kubeconfig", e.kubeconfig, "--data-dir", e.dataDir, "--preemption")
	if e.peer != nil {
		cmd = testhub.Command(ctx, e.peer[0], e.peer[1:]...)
	}
	cmd.Stdout, cmd.Stderr = e.log, e.log
	if err := cmd.Start(); err != nil {
		cancel()
		return err
	}
	exited := make(chan struct{})
	e.starts, e.cancel, e.exited = e.starts+1, cancel, exited
	go func() {
		fmt.Fprintln(e.log, "--- the engine ended:", cmd.Wait())
		close(exited)
	}()
	return nil
}

// kill gives the engine no chance to tidy up.
func (e *engine) kill() {
	if e.cancel != nil {
		e.cancel()
		<-e.exited
	}
}

func (e *engine) check() error {
	select {
	case <-e.exited:
		return errors.New("the engine exited by itself")
	default:
		return nil
	}
}

// boot starts the engine, and waits until it has bound a new template and then been silent for a
// while. Otherwise a step that expects no change would pass before the engine had read the hub.
func (r *run) boot(ctx context.Context) error {
	if err := r.engine.start(ctx); err != nil {
		return err
	}
	name := fmt.Sprint("start-", r.engine.starts)
	selectors := []object{{"apiVersion": "v1", "kind": "ConfigMap", "name": name}}
	policy := op{Create: "PropagationPolicy/" + name, With: object{"spec": object{"resourceSelectors": selectors}}}
	if err := r.perform(ctx, canary, policy, op{Create: "ConfigMap/" + name}); err != nil {
		return err
	}
	var missing string
	eventually(ctx, bootTime, func() bool {
		missing = r.verify(ctx, canary, op{Expect: "ResourceBinding/" + name + "-configmap"})
		return missing == "" || r.engine.check() != nil
	})
	if err := r.engine.check(); err != nil {
		return err
	}
	if missing != "" {
		return errors.New("the engine binds nothing: " + missing)
	}
	var err error
	if !eventually(ctx, r.Patience, func() bool { err = r.silence(ctx, 3*time.Second); return err == nil }) {
		return fmt.Errorf("after its start: %w", err)
	}
	return nil
}
