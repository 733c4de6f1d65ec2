package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/swell-io/swell/internal/testhub"
)

type demo struct{ kubectl, kubeconfig, dataDir, log string }

func (d *demo) tour(ctx context.Context) error {
	if err := d.show(ctx, d.kubectl, "apply", "-f", "deployments/examples"); err != nil {
		return err
	}
	if err := d.await(ctx, "rb/web-deployment", "rb/web-service", "rb/basket-deployment", "crb/shop-viewer-clusterrole"); err != nil {
		return err
	}
	fmt.Println("\nA workload's ConfigMap follows it once it is placed. This hub has no scheduler, so the demo places it.")
	const placed = `{"spec":{"clusters":[{"name":"east","replicas":2},{"name":"west","replicas":2}]}}`
	if err := d.show(ctx, d.kubectl, "patch", "rb/web-deployment", "-n", "shop", "--type=merge", "-p", placed); err != nil {
		return err
	}
	if err := d.await(ctx, "rb/web-settings-configmap"); err != nil {
		return err
	}
	if err := d.show(ctx, d.kubectl, "get", "resourcebindings,clusterresourcebindings", "-n", "shop"); err != nil {
		return err
	}
	if err := d.show(ctx, swell, "get", "templates", "-A", "-l", "app.kubernetes.io/part-of=shop", "--data-dir", d.dataDir); err != nil {
		return err
	}
	return d.mistake(ctx)
}

// mistake mistypes a label, and asks what became of the Deployment.
func (d *demo) mistake(ctx context.Context) error {
	fmt.Println("\nSomeone mistypes a label, and the binding no longer asks for the west. Why?")
	for _, command := range [][]string{
		{d.kubectl, "label", "deploy/web", "-n", "shop", "tier=fornt", "--overwrite"},
		{d.kubectl, "wait", "rb/web-deployment", "-n", "shop", "--for=jsonpath={.spec.placement.clusterAffinity.clusterNames[-1]}=east"},
		{swell, "why", "deploy/web", "-n", "shop", "--data-dir", d.dataDir},
	} {
		if err := d.show(ctx, command[0], command[1:]...); err != nil {
			return err
		}
	}
	return nil
}

// await makes the demo fail where Swell does.
func (d *demo) await(ctx context.Context, bindings ...string) error {
	for _, binding := range bindings {
		if out, err := d.command(ctx, d.kubectl, "wait", "--for=create", "--timeout=1m", "-n", "shop", binding).CombinedOutput(); err != nil {
			return fmt.Errorf("%s did not appear: %w: %s", binding, err, out)
		}
	}
	return nil
}

// withEngine calls do while `swell up` runs, and ends its context if Swell exits.
func (d *demo) withEngine(ctx context.Context, do func(context.Context) error) error {
	log, err := os.Create(d.log)
	if err != nil {
		return err
	}
	defer log.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	args := []string{"up", "--kubeconfig", d.kubeconfig, "--data-dir", d.dataDir}
	fmt.Println("\n$ swell", strings.Join(args, " "), "&")
	engine := testhub.Command(ctx, swell, args...)
	engine.Stdout, engine.Stderr = log, log
	engine.Cancel = func() error { return engine.Process.Signal(syscall.SIGTERM) }
	engine.WaitDelay = 10 * time.Second
	if err := engine.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() {
		exited <- engine.Wait()
		cancel()
	}()

	err = do(ctx)
	cancel()
	<-exited
	if err != nil {
		output, _ := os.ReadFile(d.log)
		return fmt.Errorf("%w\nswell up (%s) said:\n%s", err, engine.ProcessState, output)
	}
	return nil
}

// show runs a command as a user would type it.
func (d *demo) show(ctx context.Context, program string, args ...string) error {
	words := []string{filepath.Base(program)}
	for _, arg := range args {
		if strings.ContainsAny(arg, `"{ `) {
			arg = "'" + arg + "'"
		}
		words = append(words, arg)
	}
	line := strings.Join(words, " ")
	fmt.Println("\n$", line)
	cmd := d.command(ctx, program, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", line, err)
	}
	return nil
}

func (d *demo) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	// The hub is gone afterwards, so kubectl must not keep its discovery in the user's home.
	cmd.Env = append(os.Environ(), "KUBECONFIG="+d.kubeconfig, "KUBECACHEDIR="+filepath.Dir(d.dataDir))
	return cmd
}
