package plaintext

import (
	"strings"
	"testing"
)

func TestLineAndText(t *testing.T) {
	for _, c := range []struct{ given, line, text string }{
		{"Grüezi 世界", "Grüezi 世界", "Grüezi 世界"},
		{"a\tb\n", `a\u0009b\u000a`, "a\tb\n"},
		{"a\x1b[2J\r\x7f", `a\u001b[2J\u000d\u007f`, `a\u001b[2J\u000d\u007f`},
		{"\u009b\u202e\u2028", `\u009b\u202e\u2028`, `\u009b\u202e\u2028`},
		{"a\x9b", "a\ufffd", "a\ufffd"},
	} {
		if line, text := Line(c.given), Text(c.given); line != c.line || text != c.text {
			t.Errorf("%q gives %q and %q", c.given, line, text)
		}
	}
}

func TestAWriteMayEndWithinACharacter(t *testing.T) {
	const given = "a世\u009b\xe2\u202e😀\n"
	for cut := range len(given) {
		var got strings.Builder
		w := NewWriter(&got)
		for _, part := range []string{given[:cut], given[cut:]} {
			if n, err := w.Write([]byte(part)); n != len(part) || err != nil {
				t.Fatalf("wrote %d of %q: %v", n, part, err)
			}
		}
		if got.String() != Text(given) {
			t.Errorf("cut at %d: %q", cut, &got)
		}
	}
}
