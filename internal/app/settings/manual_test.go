package settings

import (
	"os"
	"regexp"
	"testing"

	"github.com/spf13/pflag"
)

func TestTheManualHasARowForEachSetting(t *testing.T) {
	page, err := os.ReadFile("../../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	flags := everyFlag()
	rows := map[string]bool{}
	for _, row := range regexp.MustCompile("(?m)^\\| `--([-a-z]+)` \\|").FindAllSubmatch(page, -1) {
		name := string(row[1])
		if rows[name] = true; flags.Lookup(name) == nil {
			t.Errorf("docs/settings.md has a row for --%s, which is no setting", name)
		}
	}
	flags.VisitAll(func(f *pflag.Flag) {
		if !rows[f.Name] {
			t.Errorf("docs/settings.md has no row for --%s", f.Name)
		}
	})
}
