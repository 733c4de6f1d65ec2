package index

import (
	"bytes"
	"testing"

	"github.com/swell-io/swell/internal/model/object"
)

func FuzzKeysKeepTheirPartsAndOrder(f *testing.F) {
	f.Add("apps", "Deployment", "shop", "web", "web-2")
	f.Add("", "ClusterRole", "", "a\x00b", "a\x01")
	f.Add("\x01\x02", "\x00", "\xff", "", "\x00")
	f.Fuzz(func(t *testing.T, group, kind, namespace, name, other string) {
		a := object.Key{Kind: object.Kind{Group: group, Kind: kind}, Namespace: namespace, Name: name}
		b := object.Key{Kind: a.Kind, Namespace: other, Name: namespace}
		for _, entry := range []path{tableRecord.key(a), tableClaim.key(b).key(a), tableLabel.kind(a.Kind).add(other, name, namespace, name)} {
			if got := subject(entry); got != a {
				t.Errorf("%q stands for %q, want %q", entry, got, a)
			}
		}
		if got, want := bytes.Compare(tableRecord.key(a), tableRecord.key(b)), a.Compare(b); got != want {
			t.Errorf("%q and %q compare as %d, want %d", a, b, got, want)
		}
		if a != b && bytes.HasPrefix(tableRecord.key(a), tableRecord.key(b)) {
			t.Errorf("a scan of %q would meet %q", b, a)
		}
	})
}

func FuzzDamagedKeysDecodeToSomeKey(f *testing.F) {
	for _, seed := range []string{"", "apps", "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00", "a\x01", "\x01\x03\x00"} {
		f.Add(byte(tableClaim), []byte(seed))
		f.Add(byte(tableLabel), []byte(seed))
	}
	f.Fuzz(func(t *testing.T, table byte, rest []byte) {
		key := subject(append([]byte{table}, rest...))
		if again := subject(tableRecord.key(key)); again != key {
			t.Errorf("%q decodes to %q, which comes back as %q", rest, key, again)
		}
	})
}
