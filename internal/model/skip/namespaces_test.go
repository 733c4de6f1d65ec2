package skip

import (
	"strings"
	"testing"
)

func TestTheRemedyKeepsOtherNamespacesSkipped(t *testing.T) {
	for patterns, want := range map[string]string{
		"kube-.*":                      "=kube-public,kube-node-lease",
		"kube-system":                  "=''",
		"team-.* kube-.* kube-(s|p).*": "='team-.*,kube-public,kube-node-lease'",
		"a{1,2} kube-system":           `='"a{1,2}"'`,
	} {
		n := CompileNamespaces(strings.Fields(patterns))
		if got := n.Remedy("kube-system"); !strings.HasSuffix(got, want) {
			t.Errorf("%s: got %q, want the value %s", patterns, got, want)
		}
		if !n.Skips("kube-system") || n.Skips("my-kube-system") {
			t.Errorf("%s: it does not match whole names", patterns)
		}
	}
}
