package copies

import (
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// The hash is on copies in members, so a change of it would rewrite them all.
func TestTheAppliedHashIsStable(t *testing.T) {
	const (
		widget = `{"apiVersion":"a/v1","kind":"Widget","metadata":{"name":"w","labels":{"a":""}},` +
			`"spec":{"replicas":2,"empty":{},"none":null,"list":[{"name":"<a>","n":1},{"name":"b"}]}}`
		secret = `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"s"},"type":"Opaque","data":{"a":"YQ=="}}`
	)
	hash := func(body string) string {
		kind := object.Kind{Group: "a", Kind: "Widget"}
		if strings.Contains(body, "Secret") {
			kind = object.Secret
		}
		return NewDraft(kind, []byte(body), api.CopyMark{Hub: "hub"}).appliedHash()
	}
	if got, want := hash(widget)+" "+hash(secret), "applied-82453cba0943efc7 applied-c6e0eff84f4f7e6d"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for _, c := range []struct {
		body, old, next string
		same            bool
	}{
		{widget, `"name":"<a>","n":1`, `"n":1,"name":"\u003ca\u003e"`, true},
		{widget, `"replicas":2,`, ``, true},
		{widget, `"labels"`, `"creationTimestamp":null,"annotations":{"swell.io/copy":"x"},"labels"`, true},
		{secret, `YQ==`, `Yg==`, true}, // A Secret's content must not be guessed from its mark.
		{secret, `"a":`, `"b":`, false},
		{widget, `"replicas":2`, `"replicas":"2"`, false},
		{widget, `"empty":{},`, ``, false},
		{widget, `"none":null,`, ``, false},
		{widget, `"a":""`, ``, false},
		{widget, `"n":1`, `"n":"1"`, false},
		{widget, `{"name":"<a>","n":1},{"name":"b"}`, `{"name":"b"},{"name":"<a>","n":1}`, false},
	} {
		if same := hash(c.body) == hash(strings.Replace(c.body, c.old, c.next, 1)); same != c.same {
			t.Errorf("with %s for %s, the hash is the same: %v", c.next, c.old, same)
		}
	}
}
