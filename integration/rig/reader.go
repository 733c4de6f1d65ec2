package rig

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/testing/testhub"
)

// A Reader types the commands of a page of the manual, in a folder that has hub.yaml, east.yaml and west.yaml.
type Reader struct {
	// Dir is that folder.
	Dir string

	t                *testing.T
	page, path, root string
}

// NewReader opens a page of docs. The commands find swell and kubectl, and the programs in further folders.
func NewReader(t *testing.T, page string, hub *testhub.Hub, east, west *Member, folders ...string) *Reader {
	t.Helper()
	root, err := Root()
	Must(t, err)
	text, err := os.ReadFile(filepath.Join(root, "docs", page))
	Must(t, err)
	kubectl, err := testhub.Binary("kubectl")
	Must(t, err)
	folders = append(folders, filepath.Dir(Program(t, "swell")), filepath.Dir(kubectl), os.Getenv("PATH"))
	path := strings.Join(folders, string(filepath.ListSeparator))
	r := &Reader{Dir: t.TempDir(), t: t, page: string(text), path: path, root: root}
	r.Use("hub", hub)
	r.Use("east", east.Hub.Hub)
	r.Use("west", west.Hub.Hub)
	return r
}

// Use has NAME.yaml lead to a server.
func (r *Reader) Use(name string, server *testhub.Hub) {
	r.t.Helper()
	file := filepath.Join(r.Dir, name+".yaml")
	Must(r.t, os.RemoveAll(file))
	Must(r.t, os.Symlink(server.Kubeconfig, file))
}

// Blocks returns the page's blocks of commands, in order.
func (r *Reader) Blocks() (scripts []string) {
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)\n```").FindAllStringSubmatch(r.page, -1) {
		scripts = append(scripts, block[1])
	}
	return scripts
}

// Run returns once a block has succeeded or, if it ends with "&", once its last command is ready.
func (r *Reader) Run(block string) *Process {
	r.t.Helper()
	script, stays := strings.CutSuffix(block, " &")
	if last := strings.LastIndexByte(script, '\n') + 1; stays {
		script = script[:last] + "exec " + script[last:]
	}
	p := Shell(r.t, "the manual", `sh -ec 'cd "$HOME"; eval "$SCRIPT"'`,
		"SCRIPT="+script, "HOME="+r.Dir, "PATH="+r.path, "KUBECONFIG=hub.yaml", "SWELL_SOURCE="+r.root)
	if stays {
		return p.AwaitReady()
	}
	Must(r.t, Want("the exit status of\n"+script, p.Wait(), 0))
	return p
}
