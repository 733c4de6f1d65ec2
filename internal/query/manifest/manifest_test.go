package manifest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	first  = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"ä"}}`
	second = `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"b"}}`
	both   = "# A comment.\n---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ä\n---\n---\napiVersion: v1\nkind: Secret\nmetadata: {name: b}\n"
)

// give passes content as a file and as standard input.
func give(t *testing.T, content string, check func(source string, got []Manifest, err error)) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "given.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	for arg, source := range map[string]string{path: path, Stdin: "standard input"} {
		got, err := Read([]string{arg}, false, strings.NewReader(content))
		check(source, got, err)
	}
}

func TestEveryFormGivesTheSameObjects(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(both)
	if err != nil {
		t.Fatal(err)
	}
	for form, content := range map[string]string{
		"documents": both, "CRLF": strings.ReplaceAll(both, "\n", "\r\n"), "BOM": "\ufeff" + both, "UTF-16": wide,
		"JSON": first + "\n" + second, "JSON with a BOM": "\ufeff" + first + second,
		"List": `{"apiVersion":"v1","kind":"List","items":[` + first + "," + second + "]}",
	} {
		give(t, content, func(source string, got []Manifest, err error) {
			if err != nil || len(got) != 2 || string(got[0].JSON) != first ||
				string(got[1].JSON) != second || got[1].Source != source {
				t.Errorf("%s from %s: %s: %v", form, source, got, err)
			}
		})
	}
}

func TestABadFileIsNamed(t *testing.T) {
	for content, cause := range map[string]string{
		"# Nothing.\n": "holds no objects", "a: b\n c: d\n": "line 2", "apiVersion: v1\n": "Kind",
		"kind: Secret\n": "no apiVersion", first[:20]: "EOF",
		strings.ReplaceAll(both, "\n", "\r"): "CR alone",
	} {
		give(t, content, func(source string, _ []Manifest, err error) {
			if err == nil || !strings.Contains(err.Error(), source) || !strings.Contains(err.Error(), cause) {
				t.Errorf("%q from %s: got %v, want %q", content, source, err, cause)
			}
		})
	}
}
