package debug

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/eventlog"
	"github.com/swell-io/swell/internal/store"
	"github.com/swell-io/swell/internal/testhub"
)

// Control goes into a ConfigMap, to show that a search can find something.
const (
	planted = "correct-horse-battery-staple"
	control = "an-ordinary-value"
)

var encoded = base64.StdEncoding.EncodeToString([]byte(planted))

// vault plants the value wherever a Secret's content is known to turn up.
func vault(suffix string) string {
	return strings.NewReplacer("PLANTED", planted, "ENCODED", encoded, "CONTROL", control, "SUFFIX", suffix).Replace(`
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Namespace, metadata: {name: vault}}
- {apiVersion: v1, kind: ConfigMap, metadata: {namespace: vault, name: control}, data: {key: CONTROL}}
- {apiVersion: v1, kind: Secret, metadata: {namespace: vault, name: text-SUFFIX}, stringData: {password: PLANTED}}
- {apiVersion: v1, kind: Secret, metadata: {namespace: vault, name: data-SUFFIX, annotations: {example.com/copy: PLANTED}}, data: {password: ENCODED}}
- apiVersion: policy.karmada.io/v1alpha1
  kind: PropagationPolicy
  metadata: {namespace: vault, name: secrets}
  spec: {resourceSelectors: [{apiVersion: v1, kind: Secret}]}
- apiVersion: policy.karmada.io/v1alpha1
  kind: OverridePolicy
  metadata: {namespace: vault, name: override-SUFFIX}
  spec:
    resourceSelectors: [{apiVersion: v1, kind: Secret}]
    overrideRules: [{overriders: {plaintext: [{path: /data/password, operator: replace, value: ENCODED}]}}]
`)
}

func testSecrets(t *testing.T, server *testhub.Hub) { //nolint:thelper // It is a test.
	hub, dir := rig.Wrap(t, server), t.TempDir()
	local := target{"--data-dir", dir}
	kubectl(t, server, vault("listed"), "apply", "-f", "-")
	engine := rig.Start(t, "swell", "up", "--kubeconfig", server.Kubeconfig, "--data-dir", dir, "--log-level", "debug").AwaitReady()
	kubectl(t, server, vault("watched"), "apply", "-f", "-")
	hub.Create(fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {namespace: vault, name: created}, stringData: {password: %s}}`, planted))
	hub.AwaitCount(rig.Bindings, "vault", 5)
	hub.Patch("Secret", "vault/created", fmt.Sprintf(`stringData: {again: %s}`, planted))
	hub.Delete("Secret", "vault/text-watched")
	local.await(t, "history secret/created -n vault", "changed (a Secret's content is not logged)")
	local.await(t, "history secret/text-watched -n vault", "was deleted")
	local.await(t, "history overridepolicy/override-watched -n vault", "was created")

	search(t, "the streams", streams(t, dir), control)
	export := filepath.Join(t.TempDir(), "log.zip")
	local.must(t, "export -o "+export)
	search(t, "an export", unzipped(t, export), control)
	search(t, "a list", []byte(rig.Swell(t, local.args("get templates -n vault -o yaml")...)), control)
	local.must(t, "export --redact -o "+export)
	if bytes.Contains(unzipped(t, export), []byte(control)) {
		t.Error("a redacted export holds a ConfigMap's data")
	}

	engine.Stop()
	search(t, "the engine's output", []byte(engine.Output()), "DEBUG")
	search(t, "the data folder", contents(t, os.DirFS(dir)), control)
	search(t, "the indexes", indexes(t, dir), control)
}

func search(t *testing.T, place string, content []byte, known string) {
	t.Helper()
	if !bytes.Contains(content, []byte(known)) {
		t.Errorf("the search of %s is blind: it does not find %q", place, known)
	}
	for _, form := range []string{planted, encoded} {
		if i := bytes.Index(content, []byte(form)); i >= 0 {
			t.Errorf("the Secret is in %s: %q", place, content[max(0, i-300):i+len(form)])
		}
	}
}

// streams returns every message, uncompressed.
func streams(t *testing.T, dir string) (all []byte) {
	t.Helper()
	log, detach := rig.Attach(t, dir)
	defer detach()
	add := func(m proto.Message, err error) {
		rig.Must(t, err)
		all, err = proto.MarshalOptions{}.MarshalAppend(all, m)
		rig.Must(t, err)
	}
	for e, err := range log.Events(t.Context(), eventlog.Filter{}, 0) {
		add(e.Event, err)
	}
	for o, err := range log.Decisions(t.Context(), eventlog.Filter{}, 0) {
		add(o.Decision, err)
	}
	return all
}

// indexes returns every key and value of every Pebble folder under dir.
func indexes(t *testing.T, dir string) (all []byte) {
	t.Helper()
	locks, err := filepath.Glob(filepath.Join(dir, "*", "*", "LOCK"))
	rig.Must(t, err)
	for _, lock := range locks {
		s, err := store.Open(filepath.Dir(lock), nil)
		rig.Must(t, err)
		for table := range 256 {
			for key, value := range s.Scan([]byte{byte(table)}, nil) {
				all = append(append(all, key...), value...)
			}
		}
		rig.Must(t, s.Err())
		rig.Must(t, s.Close())
	}
	return all
}

func unzipped(t *testing.T, path string) []byte {
	t.Helper()
	archive, err := zip.OpenReader(path)
	rig.Must(t, err)
	defer archive.Close()
	return contents(t, archive)
}

func contents(t *testing.T, files fs.FS) (all []byte) {
	t.Helper()
	rig.Must(t, fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, path)
		all = append(all, content...)
		return err
	}))
	return all
}
