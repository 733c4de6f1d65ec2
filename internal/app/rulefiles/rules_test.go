package rulefiles

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/swell-io/swell/internal/model/api"
)

const script = "function GetReplicas(o)\n  return 1\nend\n"

func yamlRule(name string) string {
	return fmt.Sprintf(`apiVersion: config.karmada.io/v1alpha1
kind: ResourceInterpreterCustomization
metadata:
  name: %[1]s
spec:
  target: {apiVersion: example.com/v1, kind: Kind%[1]s}
  customizations:
    healthInterpretation: {luaScript: unused}
    replicaResource:
      luaScript: |
        function GetReplicas(o)
          return 1
        end
`, name)
}

func jsonRule(name string) string {
	return fmt.Sprintf(`{"apiVersion": "config.karmada.io/v1alpha1", "kind": "ResourceInterpreterCustomization", "metadata": {"name": %q},
	"spec": {"target": {"apiVersion": "example.com/v1", "kind": "Kind%[1]s"}, "customizations": {"replicaResource": {"luaScript": %q}}}}`, name, script)
}

// files maps a path to its content, or to "-> target" for a link.
type files map[string]string

func (f files) write(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range f {
		path := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if target, link := strings.CutPrefix(content, "-> "); err == nil && link {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(content), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestLoad(t *testing.T) {
	a, b := yamlRule("a"), yamlRule("b")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(a + "---\n" + b)
	if err != nil {
		t.Fatal(err)
	}
	for name, f := range map[string]files{
		"order of path":    {"z.yaml": b, "m/deep/x.YML": a},
		"documents":        {"r.yaml": "---\n# nothing\n---\n" + a + "---\n" + b + "---\n"},
		"JSON stream":      {"r.json": jsonRule("a") + jsonRule("b")},
		"list":             {"r.json": `{"apiVersion": "v1", "kind": "List", "items": [` + jsonRule("a") + "," + jsonRule("b") + "]}"},
		"BOM and CRLF":     {"a.yaml": "\ufeff" + strings.ReplaceAll(a, "\n", "\r\n"), "b.json": "\ufeff" + jsonRule("b")},
		"UTF-16":           {"r.yaml": utf16},
		"other files":      {"a.yaml": a, "b.yaml": b, "empty.yaml": "", "README.md": "x", "a.yaml~": a, ".#a.yaml": "-> gone", "k/testdata/case.yaml": "name: x"},
		"a link in a loop": {"a.yaml": a, "sub/b.yaml": b, "sub/up": "-> .."},
		"mounted ConfigMap": {
			"..2026_01_01/a.yaml": a, "..2026_01_01/sub/b.yaml": b, "..data": "-> ..2026_01_01",
			"a.yaml": "-> ..data/a.yaml", "sub": "-> ..data/sub",
		},
	} {
		t.Run(name, func(t *testing.T) {
			rules, err := Load(f.write(t))
			if err != nil || len(rules) != 2 {
				t.Fatalf("got %v, %v", rules, err)
			}
			for i, name := range []string{"a", "b"} {
				if r := rules[i]; r.Name != name || r.Spec.Target.Kind != "Kind"+name || r.Spec.Script(api.InterpretReplica) != script {
					t.Errorf("rule %d is %s for %v, with %q", i, r.Name, r.Spec.Target, r.Spec.Script(api.InterpretReplica))
				}
			}
		})
	}
}

func TestLoadNamesFileAndCause(t *testing.T) {
	edit := func(from, to string) string { return strings.Replace(yamlRule("a"), from, to, 1) }
	for want, content := range map[string]string{
		"document 2: error converting YAML":                                            yamlRule("a") + "---\nkind: [",
		"document 1: not a Kubernetes object":                                          "- a\n- b\n",
		`got kind "ConfigMap" of "v1"`:                                                 "{apiVersion: v1, kind: ConfigMap}",
		`item 1: want a ResourceInterpreterCustomization`:                              "kind: List\nitems: [{}]",
		"metadata.name is missing":                                                     edit("name: a", "labels: {}"),
		"rule a has no spec":                                                           edit("spec:", "Spec:"),
		`unknown field "customizations.replicaResources"`:                              edit("replicaResource", "replicaResources"),
		"rule a needs a spec.target":                                                   edit("example.com/v1", "a/b/c"),
		"rule a has no spec.customizations":                                            strings.Split(yamlRule("a"), "  customizations")[0],
		"rule b does InterpretReplica for example.com/v1 Kinda, and so does rule a in": yamlRule("a") + "---\n" + edit("name: a", "name: b"),
		"rule b does InterpretHealth for example.com/v1 Kinda":                         yamlRule("a") + "---\n" + strings.Split(edit("name: a", "name: b"), "    replicaResource")[0],
		`targets "Kinda.", which cannot be`:                                            edit("Kinda", "Kinda."),
		"no such file":                                                                 "-> gone",
	} {
		_, err := Load(files{"sub/bad.yaml": content}.write(t))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), filepath.Join("sub", "bad.yaml")) {
			t.Errorf("got %v, want the file and %q", err, want)
		}
	}
}

func TestLoadNeedsTheFolder(t *testing.T) {
	dir := t.TempDir()
	if rules, err := Load(dir); err != nil || len(rules) > 0 {
		t.Errorf("an empty folder gave %v, %v", rules, err)
	}
	if _, err := Load(filepath.Join(dir, "missing")); !os.IsNotExist(err) {
		t.Errorf("a missing folder gave %v", err)
	}
}
