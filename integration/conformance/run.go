package conformance

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/swell-io/swell/internal/admin/install"
	"github.com/swell-io/swell/internal/testing/testhub"
)

// Options says how a suite is run.
type Options struct {
	// Swell is the path of the program under test.
	Swell string
	// Peer, if set, is the command of another engine to run in Swell's place. It has no log to verify.
	Peer []string
	// CRDs is a folder of Karmada's CRDs. Without it the hub gets Swell's own.
	CRDs string
	// GC runs Kubernetes' garbage collector. Without it Swell removes a deleted template's binding.
	GC bool
	// Wipe empties the data folder whenever a suite kills the engine.
	Wipe bool
	// Patience is how long a step may take to come right.
	Patience time.Duration
}

type run struct {
	Options
	*client
	engine   *engine
	firstIDs map[string]string
}

// Run plays the suite on a new hub, sets Failure in each case that fails, and verifies the log by replay.
// An error fails them all. The engine keeps its data in dir, and its output in the file engine.log there.
func (s *Suite) Run(ctx context.Context, hub *testhub.Hub, dir string, options Options) error {
	c, err := newClient(hub.Config, s.skeletons)
	if err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(dir, "engine.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	r := &run{
		Options: options, client: c, firstIDs: map[string]string{},
		engine: &engine{program: options.Swell, peer: options.Peer, kubeconfig: hub.Kubeconfig,
			dataDir: filepath.Join(dir, "data"), log: log},
	}
	if err := r.prepare(ctx, hub, s); err != nil {
		return fmt.Errorf("preparing the hub: %w", err)
	}

	var helpers sync.WaitGroup
	defer helpers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// On its own CRDs nobody but Swell removes the finalizers, and the cases show that it does.
	if options.CRDs != "" {
		helpers.Go(func() { wait.UntilWithContext(ctx, c.releaseBindings, 400*time.Millisecond) })
	}
	defer r.engine.kill()
	if err := r.boot(ctx); err != nil {
		return err
	}
	for step := 0; len(s.live(step)) > 0; step++ {
		if err := r.step(ctx, s, step); err != nil {
			return fmt.Errorf("step %d: %w", step+1, err)
		}
	}
	return r.engine.verifyLog(ctx)
}

func (r *run) prepare(ctx context.Context, hub *testhub.Hub, s *Suite) (err error) {
	if r.CRDs == "" {
		_, err = install.CRDs(ctx, hub.Config)
	} else {
		_, err = install.From(ctx, hub.Config, os.DirFS(r.CRDs))
	}
	if err != nil {
		return err
	}
	ops := append(slices.Clone(s.Setup), op{Create: "Namespace/" + canary})
	for name := range s.Cases {
		ops = append(ops, op{Create: "Namespace/" + name})
	}
	if err := r.perform(ctx, "default", ops...); err != nil || !r.GC {
		return err
	}
	return hub.StartGC()
}

// live returns the cases that have this step and have not failed.
func (s *Suite) live(step int) []*Case {
	return slices.DeleteFunc(slices.Collect(maps.Values(s.Cases)), func(c *Case) bool {
		return c.Failure != "" || step >= len(c.Steps)
	})
}

// crash kills the engine. A log that is to be wiped is verified first, as the end of the suite will not see it.
func (r *run) crash(ctx context.Context) error {
	if !r.Wipe {
		r.engine.kill()
		return nil
	}
	err := r.engine.verifyLog(ctx)
	r.engine.kill()
	return cmp.Or(err, os.RemoveAll(r.engine.dataDir))
}

func (r *run) step(ctx context.Context, s *Suite, step int) error {
	offline := slices.Contains(s.Offline, step+1)
	if offline {
		if err := r.crash(ctx); err != nil {
			return err
		}
	}
	var changes errgroup.Group
	changes.SetLimit(4)
	for _, c := range s.live(step) {
		changes.Go(func() error {
			if err := r.perform(ctx, c.name, c.Steps[step]...); err != nil {
				c.Failure = fmt.Sprintf("step %d could not be done: %v", step+1, err)
			}
			return ctx.Err()
		})
	}
	if err := changes.Wait(); err != nil {
		return err
	}
	if offline {
		if err := r.boot(ctx); err != nil {
			return err
		}
	}
	err := r.judge(ctx, s.live(step), step)
	return cmp.Or(r.engine.check(), err)
}
