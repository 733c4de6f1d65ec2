package members

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/swell-io/swell/integration/rig"
)

// A step of the tutorial is a block of commands, and perhaps a block with their output right after it.
var tutorialStep = regexp.MustCompile("(?s)```sh\n(.*?)\n```(?:\n\n```text\n(.*?)\n```)?")

// It runs the commands of docs/tutorial.md as they stand, on a fleet like that of `make dev`, and checks that they
// print what the page shows.
func TestTutorial(t *testing.T) {
	t.Parallel()
	hub := rig.StartHub(t)
	east, west := rig.StartRealMember(t, "east", 2), rig.StartRealMember(t, "west", 2)
	east.Join(hub)
	west.Join(hub)
	r := rig.NewReader(t, "tutorial.md", hub.Hub, east, west)
	r.Run("swell up --deliver --template-status scaled --data-dir data &")
	r.Run(`kubectl apply -f "$SWELL_SOURCE/deployments/examples"`)

	root, err := rig.Root()
	rig.Must(t, err)
	page, err := os.ReadFile(filepath.Join(root, "docs", "tutorial.md"))
	rig.Must(t, err)
	steps := tutorialStep.FindAllStringSubmatch(string(page), -1)
	rig.Must(t, rig.Want("the first command", steps[0][1], "make dev"))
	for _, step := range steps[1:] {
		commands, shown := step[1], step[2]
		// A reader is slower than Swell, so the page need not wait everywhere. The test asks again instead.
		rig.Eventually(t, func() error {
			return printsAll(r.Run("export SWELL_DATA_DIR=data\n"+commands).Output(), shown)
		})
	}
}

// varying matches what differs from run to run.
var varying = regexp.MustCompile(strings.Join([]string{
	`-[a-z0-9]{6,10}-[a-z0-9]{5}\b`,      // the end of a pod's name
	`\d{4}-\d\d-\d\d[ T][\d:.]+`,         // a time
	`\b(\d+[ms])+\b`,                     // an age
	`(event|decision|[gG]eneration).\d+`, // a counter
	`collisionCount=\d+,`,                // there if a deleted copy's ReplicaSet outlived it
	`\s+`,                                // the width of a column
}, "|"))

// printsAll checks that each line that the page shows is in the output.
func printsAll(output, shown string) error {
	steady := varying.ReplaceAllString(output, "")
	for line := range strings.Lines(shown) {
		if !strings.Contains(steady, varying.ReplaceAllString(line, "")) {
			return fmt.Errorf("the tutorial shows %q, and the output is:\n%s", line, output)
		}
	}
	return nil
}
