package hubflags

import (
	"os"
	"strings"
	"testing"
)

func TestTheManualHasEveryFlag(t *testing.T) {
	page, err := os.ReadFile("../../../docs/hub.md")
	if err != nil {
		t.Fatal(err)
	}
	lines := []string{Controllers() + "\n"}
	for name := range APIServer() {
		lines = append(lines, Flag(name)+"\n")
	}
	for _, plugin := range Plugins() {
		lines = append(lines, "| `"+plugin.Name+"` | "+plugin.Effect+" |\n")
	}
	for _, line := range lines {
		if !strings.Contains(string(page), line) {
			t.Errorf("docs/hub.md lacks %q", line)
		}
	}
}
