package rulefiles

import (
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/model/yamlsize"
)

func TestFilesBeyondTheLimitsAreRefused(t *testing.T) {
	aliases := yamlRule("a") + "a: &a " + strings.Repeat("x", 200_000) + "\nb: [" + strings.Repeat("*a,", 20_000) + "]\n"
	lists := strings.Repeat(`{"kind":"List","items":[`, 4000) + jsonRule("a") + strings.Repeat("]}", 4000)
	for want, content := range map[string]string{"limit of 8 MiB": aliases, "limit of 200 levels": lists} {
		_, err := Load(files{"a.yaml": content}.write(t))
		if err == nil || !strings.Contains(err.Error(), "a.yaml") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %.200v, want %q", err, want)
		}
	}
}

// FuzzParse repeats two parts of the text, since only a long one can expand much.
func FuzzParse(f *testing.F) {
	f.Add(yamlRule("a")+"a: &a ", "xxxxxxxxxxxxxxxx", "\nb: [", "*a,", "]", uint16(20_000))
	f.Add("", `{"kind":"List","items":[`, jsonRule("a"), "]}", "", uint16(3))
	f.Fuzz(func(t *testing.T, start, one, middle, other, end string, n uint16) {
		if (len(one)+len(other))*int(n) > 1<<20 {
			t.Skip("only what a file adds to its own size is bounded")
		}
		text := start + strings.Repeat(one, int(n)) + middle + strings.Repeat(other, int(n)) + end
		rules, _ := parse([]byte(text), new(yamlsize.Files)) // Most texts are refused.
		for _, rule := range rules {
			if rule.Name == "" || rule.Spec.Target.Kind == "" {
				t.Errorf("it gave a rule without a name or a kind: %.200v", rule)
			}
		}
	})
}
