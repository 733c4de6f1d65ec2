package delivery

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/testing/testhub"
)

// A reader types the commands of a page of the manual, in a folder that has hub.yaml, east.yaml and west.yaml.
type reader struct {
	t         *testing.T
	page, dir string
	path      string
}

func newReader(t *testing.T, page string, hub *testhub.Hub, east, west *rig.Member) *reader {
	t.Helper()
	root, err := rig.Root()
	rig.Must(t, err)
	text, err := os.ReadFile(filepath.Join(root, "docs", page))
	rig.Must(t, err)
	kubectl, err := testhub.Binary("kubectl")
	rig.Must(t, err)
	folders := []string{filepath.Dir(rig.Program(t, "swell")), filepath.Dir(kubectl), os.Getenv("PATH")}
	r := &reader{t: t, page: string(text), dir: t.TempDir(), path: strings.Join(folders, string(filepath.ListSeparator))}
	r.use("hub", hub)
	r.use("east", east.Hub.Hub)
	r.use("west", west.Hub.Hub)
	return r
}

// use has NAME.yaml lead to a server.
func (r *reader) use(name string, server *testhub.Hub) {
	r.t.Helper()
	file := filepath.Join(r.dir, name+".yaml")
	rig.Must(r.t, os.RemoveAll(file))
	rig.Must(r.t, os.Symlink(server.Kubeconfig, file))
}

// blocks returns the page's blocks of commands, in order.
func (r *reader) blocks() (scripts []string) {
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)\n```").FindAllStringSubmatch(r.page, -1) {
		scripts = append(scripts, block[1])
	}
	return scripts
}

// run returns once a block has succeeded or, if it ends with "&", once its last command is ready.
func (r *reader) run(block string) *rig.Process {
	r.t.Helper()
	script, stays := strings.CutSuffix(block, " &")
	if last := strings.LastIndexByte(script, '\n') + 1; stays {
		script = script[:last] + "exec " + script[last:]
	}
	p := rig.Shell(r.t, "the manual", `sh -ec 'cd "$HOME"; eval "$SCRIPT"'`,
		"SCRIPT="+script, "HOME="+r.dir, "PATH="+r.path, "KUBECONFIG=hub.yaml")
	if stays {
		return p.AwaitReady()
	}
	rig.Must(r.t, rig.Want("the exit status of\n"+script, p.Wait(), 0))
	return p
}

// It runs the commands of docs/delivery.md as they stand, in order.
func TestTheManual(t *testing.T) {
	t.Parallel()
	east, west := member(t, "east"), member(t, "west")
	r := newReader(t, "delivery.md", testhub.Start(t), east, west)
	var said strings.Builder
	for _, block := range r.blocks() {
		said.WriteString(r.run(block).Output())
	}
	for _, words := range []string{"4 of 6 replicas", "no removals are held", `"clusterName":"west"`, "0/6", "west unjoined\n"} {
		contains(t, said.String(), words)
	}
	east.Await(rig.Deployments, "shop/web", "[spec.replicas,"+container+"image]", `[4,"nginx:1.27"]`)
	west.AwaitGone(rig.Deployments, "shop/web")
}
