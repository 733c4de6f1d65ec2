package redact

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

func TestValuesGoAndStructureStays(t *testing.T) {
	for _, document := range []string{
		`{"kind":"ConfigMap","data":{"KEPT":"GONE"},"binaryData":{"KEPT":"GONE"}}`,
		`{"spec":{"containers":[{"image":"KEPT","env":[{"name":"KEPT","value":"GONE"},{"valueFrom":{"secretKeyRef":{"name":"KEPT"}}}]}]}}`,
		`{"spec":{"extraEnv":{"KEPT":"GONE"},"envVars":["A=GONE"],"envFrom":[{"configMapRef":{"name":"KEPT"}}]}}`,
		`{"spec":{"manifests":[{"kind":"Secret","stringData":{"KEPT":"GONE"}}]}}`,
		`{"metadata":{"labels":{"env":"KEPT"},"annotations":{"KEPT":"GONE","propagationpolicy.karmada.io/name":"KEPT","swell.io/digest":"1:GONE"}}}`,
		`{"spec":{"overrideRules":[{"overriders":{"plaintext":[{"path":"KEPT","value":{"KEPT":["GONE"]}}]}}]}}`,
		`{"kind":"Cluster","spec":{"proxyURL":"http://user:GONE@proxy"},"status":{"apiEnablements":[{"groupVersion":"KEPT"}]}}`,
		`{"status":{"aggregatedStatus":[{"clusterName":"KEPT","status":{"phase":"KEPT","reason":"GONE again","message":"GONE","hosts":["GONE"]}}]}}`,
		`{"kind":"Widget","data":"KEPT"}`,
	} {
		got := string(New().document([]byte(document)))
		if !gjson.Valid(got) || strings.Contains(got, "GONE") ||
			strings.Count(got, "KEPT") != strings.Count(document, "KEPT") {
			t.Errorf("%s\nbecomes %s", document, got)
		}
	}
}

func TestAChangeShowsButCannotBeGuessed(t *testing.T) {
	r := New()
	if first := r.token("a"); first != r.token("a") || first == r.token("b") || first == New().token("a") {
		t.Error("a token must follow its value, and differ between exports")
	}
	meta := &object.Meta{Digest: "digest", Fingerprint: 7}
	r.Event((&event.Change{Meta: meta}).Event())
	if meta.GetDigest() == "digest" || meta.GetFingerprint() == 7 {
		t.Errorf("the log's own digests stay: %v", meta)
	}
}

func TestErrorsLoseWhatTheyQuote(t *testing.T) {
	o := &event.Outcome{Error: `creating the binding: invalid value "GONE"`}
	New().Event(o.Event())
	if o.GetError() != "creating the binding: (redacted)" {
		t.Errorf("got %q", o.GetError())
	}
	for reason, want := range map[string]string{"rule widgets: GONE": "rule widgets: (redacted)",
		"no policy selects it": "no policy selects it"} {
		if got := Gist(reason); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
