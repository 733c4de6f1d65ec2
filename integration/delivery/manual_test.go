package delivery

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/testhub"
)

// It runs the commands of docs/delivery.md as they stand, in order.
func TestTheManual(t *testing.T) {
	t.Parallel()
	root, err := rig.Root()
	rig.Must(t, err)
	page, err := os.ReadFile(filepath.Join(root, "docs", "delivery.md"))
	rig.Must(t, err)
	kubectl, err := testhub.Binary("kubectl")
	rig.Must(t, err)
	dir, east, west := t.TempDir(), member(t, "east"), member(t, "west")
	for name, file := range map[string]string{"hub": testhub.Start(t).Kubeconfig, "east": east.Kubeconfig, "west": west.Kubeconfig} {
		rig.Must(t, os.Symlink(file, filepath.Join(dir, name+".yaml")))
	}
	path := strings.Join([]string{filepath.Dir(rig.Program(t, "swell")), filepath.Dir(kubectl), os.Getenv("PATH")}, string(filepath.ListSeparator))
	shell := func(script string) *rig.Process {
		return rig.Shell(t, "the manual", `sh -ec 'cd "$HOME"; eval "$SCRIPT"'`, "SCRIPT="+script, "HOME="+dir, "PATH="+path, "KUBECONFIG=hub.yaml")
	}

	var said strings.Builder
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)\n```").FindAllStringSubmatch(string(page), -1) {
		script, stays := strings.CutSuffix(block[1], " &")
		if last := strings.LastIndexByte(script, '\n') + 1; stays {
			shell(script[:last] + "exec " + script[last:]).AwaitReady()
			continue
		}
		p := shell(script)
		rig.Must(t, rig.Want("the exit status of\n"+script, p.Wait(), 0))
		said.WriteString(p.Output())
	}
	for _, words := range []string{"4 of 6 replicas", "no removals are held", `"clusterName":"west"`, "0/6", "west unjoined\n"} {
		contains(t, said.String(), words)
	}
	east.Await(rig.Deployments, "shop/web", "[spec.replicas,"+container+"image]", `[4,"nginx:1.27"]`)
	west.AwaitGone(rig.Deployments, "shop/web")
}
