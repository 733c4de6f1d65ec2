package fielddiff

import (
	"strings"
	"testing"
)

func TestCompare(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{`{"a":1,"b":2}`, `{"b":2,"a":1}`, ""},
		{`{"n":9007199254740992}`, `{"n":9007199254740993}`, "~ n: 9007199254740992 → 9007199254740993"},
		{`{"a":{"x.io/y":"<1>"}}`, `{"b":{}}`, `- a["x.io/y"]: "<1>"|+ b: {}`},
		{`{"l":[{"a":1}]}`, `{"l":[{"a":null},{"b":2}]}`, `~ l[0].a: 1 → null|+ l[]: {"b":2}`},
		{`{"t":"a\nb\n"}`, `{"t":"a\nc\n"}`, "~ t:|    @@ -1,2 +1,2 @@|     a|    -b|    +c"},
		{`{"metadata":{"generation":1}}`,
			`{"metadata":{"generation":2,"labels":{"propagationpolicy.karmada.io/permanent-id":"1","a":"b"}}}`, `+ metadata.labels.a: "b"`},
		{`{}`, `{"s":"` + strings.Repeat("é", 150) + `"}`, `+ s: "` + strings.Repeat("é", 99) + "… (302 bytes)"},
	} {
		changes, err := Compare([]byte(c.before), []byte(c.after), Bookkeeping)
		var lines []string
		for _, change := range changes {
			lines = append(lines, change.Lines()...)
		}
		if got := strings.Join(lines, "|"); err != nil || got != c.want {
			t.Errorf("%s to %s: got %s, want %s: %v", c.before, c.after, got, c.want, err)
		}
	}
}
