// Demo starts a real hub and Swell on it, applies the examples and shows what was bound.
// `make demo` and `make dev` run it from the root of the checkout.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/swell-io/swell/internal/testhub"
)

const swell = "bin/swell"

func main() {
	stay := flag.Bool("stay", false, "keep the hub and Swell running until interrupted")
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
	dir, err := os.MkdirTemp("", "swell-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	fmt.Println("Starting a hub: etcd and kube-apiserver, on loopback.")
	hub, err := testhub.New()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, hub.Stop()) }()
	d := &demo{kubectl: kubectl, kubeconfig: hub.Kubeconfig, dataDir: filepath.Join(dir, "data"), log: filepath.Join(dir, "swell.log")}

	if err := d.show(ctx, swell, "install", "--kubeconfig", d.kubeconfig); err != nil {
		return err
	}
	// Swell does not need the collector, but whoever deletes a namespace does.
	if _, err := testhub.Binary("kube-controller-manager"); stay && err == nil {
		if err := hub.StartGC(); err != nil {
			return err
		}
	}
	return d.withEngine(ctx, func(ctx context.Context) error {
		if err := d.tour(ctx); err != nil || !stay {
			return err
		}
		fmt.Printf(invitation, d.kubeconfig, d.kubectl, swell, d.dataDir, d.log)
		<-ctx.Done()
		return ctx.Err()
	})
}

const invitation = `
The hub and Swell stay up until Ctrl-C, which removes both. In another shell:

  export KUBECONFIG=%s
  %s get resourcebindings -A
  %s get templates -A --data-dir %s
  tail -f %s
`
