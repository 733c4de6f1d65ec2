package deploy

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/swell-io/swell/integration/rig"
)

// No test runs the Dockerfile, so these compare it with what it must agree with. scripts/image has the tests of
// `make image`.

func TestImageFitsTheModuleAndTheChart(t *testing.T) {
	dockerfile := read(t, root+"/deployments/Dockerfile")
	rendered, err := rig.Helm(t, "template", chart)
	rig.Must(t, err)
	find := func(pattern, text string) string {
		m := regexp.MustCompile(pattern).FindStringSubmatch(text)
		if m == nil {
			t.Fatalf("nothing matches %s", pattern)
		}
		return m[1]
	}
	mod := read(t, root+"/go.mod")
	wantText(t, dockerfile, "GO_IMAGE=golang:"+find(`(?m)^go (\d+\.\d+)`, mod)+"\n")
	wantText(t, dockerfile, find(`(?m)^LDFLAGS *= (-X \S+=)`, read(t, root+"/Makefile")))
	wantText(t, dockerfile, "\nUSER "+find(`runAsUser: (\d+)`, rendered)+":")
	wantText(t, dockerfile, "/out/bin/ "+find(`command: \[(\S+/)swell-`, rendered)+"\n")
	wantText(t, rendered, `image: "nats:`+find(`nats-server/v2 v(\S+)`, mod)+"-")
}

func TestBuildContextHoldsEveryPackage(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-C", root, "-deps", "-f", "{{if and .Module .Module.Main}}{{.ImportPath}}{{end}}", "./services/...").Output()
	rig.Must(t, err)
	packages, rules := strings.Fields(string(out)), strings.Fields(read(t, root+"/.dockerignore"))
	rig.Must(t, rig.Want("there are packages", len(packages) > 0, true))
	for _, name := range packages {
		dir := "!" + strings.TrimPrefix(name, "github.com/swell-io/swell/") + "/"
		if !slices.ContainsFunc(rules, func(rule string) bool { return strings.HasPrefix(dir, rule+"/") }) {
			t.Errorf(".dockerignore leaves out %s", name)
		}
	}
}
