package object

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
)

var (
	deployments = &Ref{Group: "apps", Version: "v1", Kind: "Deployment", Resource: "deployments"}
	secrets     = &Ref{Version: "v1", Kind: "Secret", Resource: "secrets"}
	overrides   = &Ref{Group: "policy.karmada.io", Version: "v1alpha1", Kind: "OverridePolicy", Resource: "overridepolicies"}
	digestKey   = []byte("0123456789abcdef")
)

// As in a list, these do not name their kind.
const (
	deployment = `{"status": {"replicas": 1}, "spec": {"replicas": 2, "big": 9007199254740993, "arg": "\u003cé"}, "metadata": {
		"name": "web", "namespace": "shop", "uid": "u1", "resourceVersion": "7", "generation": 3, "creationTimestamp": "2026-01-31T09:00:00Z",
		"labels": {"app": "web", "propagationpolicy.karmada.io/permanent-id": "p1"}, "finalizers": ["example.com/keep"],
		"annotations": {"note": "hi", "swell.io/lazy": "1:x", "kubectl.kubernetes.io/last-applied-configuration": "{}"},
		"ownerReferences": [{"uid": "u0", "name": "app"}], "managedFields": [{"manager": "kubectl"}]}}`
	secret = `{"type": "Opaque", "data": {"password": "hunter2"}, "metadata": {"name": "db", "namespace": "shop", "uid": "u2",
		"annotations": {"copy": "hunter2", "kubectl.kubernetes.io/last-applied-configuration": "hunter2", "propagationpolicy.karmada.io/name": "all"}}}`
)

func read(t *testing.T, collection *Ref, raw string, patches ...string) (*Meta, string) {
	t.Helper()
	doc := []byte(raw)
	for _, patch := range patches {
		var err error
		if doc, err = jsonpatch.MergePatch(doc, []byte(patch)); err != nil {
			t.Fatal(err)
		}
	}
	meta, body, err := Read(collection, doc, digestKey)
	if err != nil {
		t.Fatal(err)
	}
	return meta, string(body)
}

// Bindings carry digests, and the log and the indexes hold all three. Other values here are another format.
func TestStoredForm(t *testing.T) {
	for _, c := range []struct {
		collection        *Ref
		raw, digest, body string
		fingerprint       uint64
	}{{
		deployments, deployment, "76469e6522b89debf63c3bc5ca8fd6a8",
		`{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"web","namespace":"shop","uid":"u1","generation":3,` +
			`"creationTimestamp":"2026-01-31T09:00:00Z","labels":{"app":"web","propagationpolicy.karmada.io/permanent-id":"p1"},` +
			`"annotations":{"note":"hi","swell.io/lazy":"1:x"},"finalizers":["example.com/keep"],"ownerReferences":[{"name":"app","uid":"u0"}]},` +
			`"spec":{"arg":"<é","big":9007199254740993,"replicas":2}}`,
		0xf52def16408308bd,
	}, {
		secrets, secret, "d991542ba349cab6207553495371c0a0",
		`{"apiVersion":"v1","kind":"Secret","metadata":{"name":"db","namespace":"shop","uid":"u2",` +
			`"annotations":{"propagationpolicy.karmada.io/name":"all"}},"type":"Opaque"}`,
		0x994509ab8b9e8967,
	}} {
		meta, body := read(t, c.collection, c.raw)
		if meta.GetDigest() != c.digest || meta.GetFingerprint() != c.fingerprint || body != c.body {
			t.Errorf("got  %s %#x %s\nwant %s %#x %s", meta.GetDigest(), meta.GetFingerprint(), body, c.digest, c.fingerprint, c.body)
		}
	}
}

func TestWhatCountsAsAChange(t *testing.T) {
	type changes struct{ digest, fingerprint bool }
	nothing, mark, edit := changes{}, changes{fingerprint: true}, changes{true, true}
	before, _ := read(t, deployments, deployment)
	for patch, want := range map[string]changes{
		`{"status": {"replicas": 2}}`:                                                      nothing,
		`{"apiVersion": "apps/v1", "kind": "Deployment"}`:                                  nothing,
		`{"metadata": {"resourceVersion": "8", "managedFields": null}}`:                    nothing,
		`{"metadata": {"generation": 4}}`:                                                  mark,
		`{"metadata": {"labels": {"propagationpolicy.karmada.io/permanent-id": null}}}`:    mark,
		`{"metadata": {"annotations": {"swell.io/lazy": "1:y"}}}`:                          mark,
		`{"metadata": {"labels": {"namespace.karmada.io/skip-auto-propagation": "true"}}}`: edit,
		`{"metadata": {"labels": {"app": "api"}}}`:                                         edit,
		`{"metadata": {"annotations": {"note": null}}}`:                                    edit,
		`{"metadata": {"uid": "u9"}}`:                                                      edit,
		`{"metadata": {"deletionTimestamp": "2026-02-01T09:00:00Z"}}`:                      edit,
		`{"spec": {"big": 9007199254740992}}`:                                              edit,
	} {
		after, _ := read(t, deployments, deployment, patch)
		if got := (changes{after.GetDigest() != before.GetDigest(), after.GetFingerprint() != before.GetFingerprint()}); got != want {
			t.Errorf("%s: got %+v, want %+v", patch, got, want)
		}
	}
}

func TestAFirstClaimIsNoEdit(t *testing.T) {
	const bare = `{"metadata": {"name": "web"}}`
	before, _ := read(t, deployments, bare)
	after, _ := read(t, deployments, bare, `{"metadata": {"labels": {"a.karmada.io/id": "1"}, "annotations": {"a.karmada.io/name": "all"}}}`)
	if after.GetDigest() != before.GetDigest() {
		t.Error("the digest changed")
	}
}

func TestSecretsCannotBeGuessed(t *testing.T) {
	meta, body := read(t, secrets, secret)
	if logged := meta.String() + body; strings.Contains(logged, "hunter2") {
		t.Errorf("the password is in %s", logged)
	}
	if edited, _ := read(t, secrets, secret, `{"data": {"password": "hunter3"}}`); edited.GetDigest() == meta.GetDigest() {
		t.Error("the digest misses a change of the data")
	}
	other, _, err := Read(secrets, []byte(secret), []byte("another key"))
	if err != nil || other.GetDigest() == meta.GetDigest() || other.GetFingerprint() == meta.GetFingerprint() {
		t.Errorf("under another key: %v, %v", other, err)
	}
	if _, _, err := Read(secrets, []byte(secret), nil); !errors.Is(err, ErrNoKey) {
		t.Errorf("without a key: %v", err)
	}
}

func TestOverridesOfSecretsAreLeftOut(t *testing.T) {
	const policy = `{"metadata": {"name": "o", "annotations": {"kubectl.kubernetes.io/last-applied-configuration": "hunter2"}},
		"spec": {"overriders": {"plaintext": [{"value": "hunter2"}]}, "overrideRules": [{"targetCluster": {"clusterNames": ["east"]}, "overriders": {"plaintext": [{"value": "hunter2"}]}}]}}`
	for selectors, reaches := range map[string]bool{
		`null`: true,
		`[{"kind": "Deployment"}, {"kind": "Secret"}]`: true,
		`[{"kind": "Deployment"}]`:                     false,
	} {
		patch := `{"spec": {"resourceSelectors": ` + selectors + `}}`
		meta, body := read(t, overrides, policy, patch)
		guess, _ := read(t, overrides, strings.ReplaceAll(policy, "hunter2", "hunter3"), patch)
		if shown, guessable := strings.Contains(body, "hunter2"), guess.GetFingerprint() != meta.GetFingerprint(); shown == reaches || guessable == reaches {
			t.Errorf("selecting %s: shown %v, guessable %v", selectors, shown, guessable)
		}
		if strings.Contains(body, "Deployment") != strings.Contains(selectors, "Deployment") {
			t.Errorf("%s lacks the selectors", body)
		}
		if !strings.Contains(body, `"targetCluster":{"clusterNames":["east"]}`) {
			t.Errorf("%s lacks the clusters", body)
		}
	}
}

func TestOddObjects(t *testing.T) {
	for raw, want := range map[string]string{
		`{"metadata": {"name": "a", "creationTimestamp": null}}`: `"metadata":{"name":"a"}}`,
		"{\"metadata\": {\"name\": \"a\"}, \"data\": \"\xff\"}":  "\"data\":\"\ufffd\"}",
		`{"metadata": {"name": "a"}, "data": {"x": 1, "x": 1}}`:  `"data":{"x":1,"x":1}}`,
	} {
		if _, body, err := Read(deployments, []byte(raw), nil); err != nil || !bytes.HasSuffix(body, []byte(want)) {
			t.Errorf("%q: got %s, %v", raw, body, err)
		}
	}
	if _, _, err := Read(deployments, []byte(`{"metadata": {"labels": [`), nil); err == nil {
		t.Error("half an object was read")
	}
}
