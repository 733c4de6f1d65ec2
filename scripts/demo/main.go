// Demo starts a real hub and two real members, has Swell deliver the examples, and shows the result.
// It fails unless each command prints what tour.go expects. `make demo` and `make dev` run it from the root of the
// checkout.
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/testing/testhub"
)

func main() {
	stay := flag.Bool("stay", false, "keep the clusters and Swell running until interrupted")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, *stay)
	interrupted := ctx.Err() != nil
	stop()
	switch {
	case interrupted && !*stay:
		os.Exit(130)
	case err != nil && !interrupted:
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, stay bool) (err error) {
	kubectl, err := testhub.Binary("kubectl")
	if err != nil {
		return err
	}
	root, err := os.Getwd()
	if err != nil {
		return err
	}
	d := &demo{programs: map[string]string{
		"kubectl": kubectl, "swell": filepath.Join(root, "bin", "swell"),
		"swell-agent": filepath.Join(root, "bin", "swell-agent"),
	}}
	d.dir, err = os.MkdirTemp("", "swell-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(d.dir)
	if err := os.CopyFS(d.path("examples"), os.DirFS("deployments/examples")); err != nil {
		return err
	}

	if err := os.WriteFile(d.path("careful.yaml"), careful, 0o600); err != nil {
		return err
	}
	fmt.Println("Starting a hub and the members east and west, each an etcd and a kube-apiserver on loopback.")
	fmt.Println("The members also run Kubernetes' controllers and scheduler, and two nodes each, simulated by KWOK.")
	var (
		starts  errgroup.Group
		servers [3]*testhub.Hub
	)
	for i, name := range []string{"hub", "east", "west"} {
		starts.Go(func() (err error) {
			role := testhub.WithNodes(2)
			if name == "hub" {
				role = testhub.AsHub()
			}
			servers[i], err = testhub.New(role)
			if err != nil {
				return err
			}
			return os.Symlink(servers[i].Kubeconfig, d.path(name+".yaml"))
		})
	}
	defer func() { err = errors.Join(err, stopAll(servers[:])) }()
	if err := starts.Wait(); err != nil {
		return err
	}

	if err := d.play(ctx, setUp); err != nil {
		return err
	}
	// Swell needs no controller at the hub, but a user of `make dev` cannot delete a namespace without one. The
	// garbage collector is slow to notice new CRDs, so it starts after `swell install`.
	if stay {
		if err := servers[0].StartGC(); err != nil {
			return err
		}
	}
	address, err := freeAddress(ctx)
	if err != nil {
		return err
	}
	up := "swell up --deliver --template-status scaled --agent-address " + address
	return d.beside(ctx, "swell.log", up, func(ctx context.Context) error {
		if err := d.show(ctx, joinWest); err != nil {
			return err
		}
		return d.beside(ctx, "swell-agent.log", runAgent, func(ctx context.Context) error { return d.present(ctx, stay) })
	})
}

// freeAddress returns a loopback address that nothing listens on. Its port is below those that the system hands out,
// or one of the servers' connections could take it before Swell does.
func freeAddress(ctx context.Context) (_ string, err error) {
	for port := 17443; port < 17543; port++ {
		var listener net.Listener
		if listener, err = new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			return listener.Addr().String(), listener.Close()
		}
	}
	return "", err
}

func (d *demo) present(ctx context.Context, stay bool) error {
	if err := d.play(ctx, tour); err != nil {
		return err
	}
	if !stay {
		return d.play(ctx, slices.Concat(badRelease, mistake))
	}
	return d.beside(ctx, "ui.log", "swell ui --no-open", func(ctx context.Context) error {
		var address []byte
		for ; !bytes.HasSuffix(address, []byte("\n")); address, _ = os.ReadFile(d.path("ui.log")) {
			if !backoff.Sleep(ctx, 50*time.Millisecond) {
				return ctx.Err()
			}
		}
		fmt.Printf("%s"+instructions, address, d.dir, strings.Join(d.variables(), " "),
			filepath.Dir(d.programs["swell"]), filepath.Dir(d.programs["kubectl"]))
		<-ctx.Done()
		return ctx.Err()
	})
}

func (d *demo) play(ctx context.Context, steps []step) error {
	for _, s := range steps {
		if err := d.show(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func stopAll(servers []*testhub.Hub) error {
	var stops errgroup.Group
	for _, server := range servers {
		if server != nil {
			stops.Go(server.Stop)
		}
	}
	return stops.Wait()
}

const instructions = `
The clusters and Swell stay up until Ctrl-C, which removes them. In another shell:

  cd %s
  export %s
  export PATH="%s:%s:$PATH"
  kubectl scale -n shop deploy/web --replicas=7
  kubectl get -n shop pods --kubeconfig west.yaml
  swell get work -A
  swell why -n shop deploy/web
  tail -f swell.log swell-agent.log
`
