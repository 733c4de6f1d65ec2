package conformance

import (
	"flag"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/swell-io/swell/internal/testing/testhub"
)

var (
	swell    = flag.String("swell", "", "absolute path of the swell program; by default it is built from this checkout")
	crds     = flag.String("crds", "", "absolute path of a folder of Karmada's CRDs, to use instead of Swell's own")
	gc       = flag.Bool("gc", false, "run Kubernetes' garbage collector")
	wipe     = flag.Bool("wipe", false, "empty the data folder whenever a suite kills the engine")
	only     = flag.String("case", "", "regular expression that selects cases by FOLDER/SUITE/CASE")
	patience = flag.Duration("patience", 10*time.Second, "how long a step may take to come right")
)

func TestConformance(t *testing.T) {
	options := Options{Swell: *swell, CRDs: *crds, GC: *gc, Wipe: *wipe, Patience: *patience}
	suites := selected(t)
	if options.Swell == "" {
		options.Swell = filepath.Join(t.TempDir(), "swell")
		if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", options.Swell, "../../services/swell").CombinedOutput(); err != nil {
			t.Fatalf("building swell: %v\n%s", err, out)
		}
	}
	for _, suite := range suites {
		t.Run(suite.Name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			defer showEngineLog(t, dir)
			if err := suite.Run(t.Context(), testhub.Start(t), dir, options); err != nil {
				t.Error(err)
			}
			broken := t.Failed()
			for _, name := range slices.Sorted(maps.Keys(suite.Cases)) {
				if c := suite.Cases[name]; c.Failure != "" {
					t.Run(name, func(t *testing.T) { t.Errorf("%s\n%s", c.About, c.Failure) })
				} else if !broken {
					t.Run(name, func(t *testing.T) { t.Log(c.About) })
				}
			}
		})
	}
}

// selected returns the suites, less the cases that -case leaves out.
func selected(t *testing.T) []*Suite {
	t.Helper()
	pattern, err := regexp.Compile(*only)
	if err != nil {
		t.Fatalf("-case: %v", err)
	}
	suites, err := Load("testdata")
	if err != nil {
		t.Fatal(err)
	}
	suites = slices.DeleteFunc(suites, func(s *Suite) bool {
		maps.DeleteFunc(s.Cases, func(name string, _ *Case) bool { return !pattern.MatchString(s.Name + "/" + name) })
		return len(s.Cases) == 0
	})
	if len(suites) == 0 {
		t.Fatalf("no case matches %q", *only)
	}
	return suites
}

func showEngineLog(t *testing.T, dir string) {
	t.Helper()
	if output, err := os.ReadFile(filepath.Join(dir, "engine.log")); err == nil && t.Failed() {
		lines := strings.Split(string(output), "\n")
		t.Logf("the end of the engine's output:\n%s", strings.Join(lines[max(0, len(lines)-40):], "\n"))
	}
}
