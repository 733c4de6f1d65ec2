package debug_test

import (
	"encoding/csv"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/swell-io/swell/internal/testing/logtest"
)

var update = flag.Bool("update", false, "rewrite the transcripts in testdata")

// A transcript is commands, each after "$ swell " and followed by what it printed. Lines of standard error
// start with "! ". Comments start with "$ # ".
type transcript struct {
	path string
	// run gives a command's result, as it should be recorded.
	run func(args []string) result
}

func (s transcript) check(t *testing.T) {
	t.Helper()
	want, err := os.ReadFile(s.path)
	if err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	for line := range strings.Lines(string(want)) {
		if command, ok := strings.CutPrefix(line, "$ swell "); ok {
			got.WriteString(line + s.run(words(t, command)).String() + "\n")
		} else if strings.HasPrefix(line, "$ # ") {
			got.WriteString(line)
		}
	}
	if *update {
		err = os.WriteFile(s.path, []byte(got.String()), 0o600)
	} else if diff := udiff.Unified("want", "got", string(want), got.String()); diff != "" {
		err = fmt.Errorf("%s differs (-update rewrites it):\n%s", s.path, diff)
	}
	if err != nil {
		t.Error(err)
	}
}

// words splits at spaces outside double quotes.
func words(t *testing.T, command string) []string {
	t.Helper()
	r := csv.NewReader(strings.NewReader(command))
	r.Comma = ' '
	args, err := r.Read()
	if err != nil {
		t.Fatal(err)
	}
	return args
}

func (r result) String() string {
	var text strings.Builder
	text.WriteString(r.stdout)
	for line := range strings.Lines(r.stderr) {
		text.WriteString("! " + line)
	}
	if r.code != 0 {
		fmt.Fprintf(&text, "! (status %d)\n", r.code)
	}
	return text.String()
}

// The transcripts name the shop's log through $LOG, the fleet's through $FLEET, and a scratch folder through $TMP.
func TestGolden(t *testing.T) {
	log, fleet := logtest.Shop(t).Export(1), logtest.Fleet(t).Export(1)
	paths, err := filepath.Glob("testdata/golden/*.txt")
	if err != nil || paths == nil {
		t.Fatalf("no transcripts: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			dir := t.TempDir()
			expand := strings.NewReplacer("$LOG", "--log="+log, "$FLEET", "--log="+fleet, "$TMP", dir)
			transcript{path, func(args []string) result {
				for i := range args {
					args[i] = expand.Replace(args[i])
				}
				r := swell(t, "", args...)
				r.stderr = strings.ReplaceAll(r.stderr, dir, "$TMP")
				return r
			}}.check(t)
		})
	}
}

var (
	times = regexp.MustCompile(`\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d+)?Z?`)
	sizes = regexp.MustCompile(`[\d.]+ KiB|(?:back |, for |answer for |answer +from \w+ for )\w+|(?:bytes"?: )\d+`)
	digit = regexp.MustCompile(`\d[\w.]*`)
)

// timeless masks what an engine's log takes from the clock, and the sizes that NATS chooses.
func (r result) timeless() result {
	r.stdout = times.ReplaceAllString(r.stdout, "YYYY-MM-DD hh:mm:ss.sss")
	r.stdout = sizes.ReplaceAllStringFunc(r.stdout, func(s string) string { return digit.ReplaceAllString(s, "N") })
	return r
}
