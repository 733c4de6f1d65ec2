package debug

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/testing/testhub"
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

	search(t, "the streams", rig.Streams(t, dir), control)
	export := filepath.Join(t.TempDir(), "log.zip")
	local.must(t, "export -o "+export)
	search(t, "an export", rig.Unzipped(t, export), control)
	search(t, "a list", []byte(rig.Swell(t, local.args("get templates -n vault -o yaml")...)), control)
	local.must(t, "export --redact -o "+export)
	if bytes.Contains(rig.Unzipped(t, export), []byte(control)) {
		t.Error("a redacted export holds a ConfigMap's data")
	}

	engine.Stop()
	search(t, "the engine's output", []byte(engine.Output()), "DEBUG")
	search(t, "the data folder", rig.Contents(t, os.DirFS(dir)), control)
	search(t, "the indexes", rig.Indexes(t, dir), control)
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
