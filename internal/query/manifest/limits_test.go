package manifest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/model/yamlsize"
)

const head = "apiVersion: v1\nkind: ConfigMap\n"

// withAliases returns a manifest whose aliases add 200 KB each.
func withAliases(n int) string {
	return head + "a: &a " + strings.Repeat("x", 200_000) + "\nb: [" + strings.Repeat("*a,", n) + "]\n"
}

func TestFilesBeyondTheLimitsAreRefused(t *testing.T) {
	const expanded, depth = "limit of 8 MiB", "limit of 200 levels"
	deep := strings.Repeat("[", 300) + strings.Repeat("]", 300)
	flow := "{" + strings.ReplaceAll(withAliases(20_000), "\n", ", ") + "}"
	for name, c := range map[string]struct{ content, want string }{
		"aliases":           {withAliases(20_000), expanded},
		"many documents":    {strings.Repeat(withAliases(30)+"---\n", 2), expanded},
		"after JSON":        {first + " " + flow, expanded},
		"in braces":         {flow, expanded},
		"before a bad line": {withAliases(20_000) + "---\n@", expanded},
		"deep JSON":         {first[:len(first)-1] + `,"a":` + deep + "}", depth},
	} {
		give(t, c.content, func(source string, _ []Manifest, err error) {
			if err == nil || !strings.Contains(err.Error(), source) || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s from %s: got %.200v, want %q", name, source, err, c.want)
			}
		})
	}
}

func TestTheLimitIsForAllFilesTogether(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a.yaml", "b.yaml"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(withAliases(30)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := Read([]string{filepath.Join(dir, "a.yaml")}, false, nil); err != nil || len(got[0].JSON) < 6e6 {
		t.Errorf("one file: %v", err)
	}
	_, err := Read([]string{dir}, false, nil)
	if err == nil || !strings.Contains(err.Error(), "b.yaml: its YAML expands") {
		t.Errorf("both files: %v", err)
	}
}

func TestJSONMayHoldWhatLooksLikeAnAlias(t *testing.T) {
	one := strings.Replace(first, "ä", `&a *a \/ \ud83d\ude00`, 1)
	for n := 1; n <= 3; n++ {
		give(t, strings.Repeat(one, n), func(_ string, got []Manifest, err error) {
			if err != nil || len(got) != n {
				t.Errorf("got %d of %d objects, %v", len(got), n, err)
			}
		})
	}
}

// FuzzRead repeats two parts of the text, since only a long one can expand much.
func FuzzRead(f *testing.F) {
	f.Add(head+"a: &a ", "xxxxxxxxxxxxxxxx", "\nb: [", "*a,", "]", uint16(20_000))
	f.Add(first+"\n"+head+"a: &a {", "b: c,", "}\nb:\n", "- <<: *a\n", "", uint16(5))
	f.Add("", `{"apiVersion":"v1","kind":"List","items":[`, first, "]}", "", uint16(3))
	f.Add("\ufeff", both, "---\r\n", second, "", uint16(1))
	f.Fuzz(func(t *testing.T, start, one, middle, other, end string, n uint16) {
		if (len(one)+len(other))*int(n) > 1<<20 {
			t.Skip("only what a file adds to its own size is bounded")
		}
		text := start + strings.Repeat(one, int(n)) + middle + strings.Repeat(other, int(n)) + end
		all, _ := Read([]string{Stdin}, false, strings.NewReader(text)) // Most texts are refused.
		size := 0
		for _, m := range all {
			size += len(m.JSON)
			if !json.Valid(m.JSON) {
				t.Errorf("it gave %.200s", m.JSON)
			}
		}
		// JSON escapes a byte as at most six.
		if size > 6*(yamlsize.Limit+yamlsize.PerValue*len(text)) {
			t.Errorf("%d bytes gave %d", len(text), size)
		}
	})
}
