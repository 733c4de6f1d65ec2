package interpret

import (
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/model/api"
)

func TestScripts(t *testing.T) {
	const blanks = `{"spec":{"args":[],"size":3,"volumes":[{"emptyDir":{}}]}}`
	for _, c := range []struct {
		op           api.Operation
		source, want string
		args         []string
	}{
		{api.ReviseReplica, `function ReviseReplica(o, n) o.spec.size = n return o end`, strings.Replace(blanks, "3", "1000000", 1), []string{blanks, "1000000"}},
		{api.ReviseReplica, `function ReviseReplica(o, n) o.spec.args[1] = n o.spec.made = {} return o end`, strings.Replace(blanks, "[]", "[2]", 1), []string{blanks, "2"}},
		{api.Retain, `function Retain(desired, observed) desired.kept = observed.kept return desired end`, `{"own":1,"kept":{}}`, []string{`{"own":1}`, `{"kept":{},"own":2}`}},
		{api.InterpretStatus, `function ReflectStatus(o) return {ready = o.status.ready} end`, `{"ready":2}`, []string{`{"status":{"ready":2}}`}},
		{api.InterpretStatus, `function ReflectStatus(o) return {} end`, `{}`, []string{`{}`}},
		{api.AggregateStatus, `function AggregateStatus(o, items) o.status = {n = #items} return o end`, `{"status":{"n":2}}`, []string{`{}`, `[{},{}]`}},
		{api.AggregateStatus, `function AggregateStatus(o, items) return {none = items == nil} end`, `{"none":true}`, []string{`{}`, `null`}},
		{
			api.AggregateStatus, `function AggregateStatus() return {now = os.date("!%Y-%m-%dT%H:%M:%SZ")} end`, `{"now":"2026-01-02T01:00:00Z"}`,
			[]string{`{"created":"2026-01-01T00:00:00Z"}`, `["2026-01-02T03:00:00.5+02:00","2026-01-01T05:00:00Z","2027-13-01T00:00:00Z"]`},
		},
		{api.InterpretStatus, `function ReflectStatus() return {now = os.time()} end`, `{"now":0}`, []string{`{}`}},
		{api.InterpretHealth, `function InterpretHealth(o) return o.up end`, `false`, []string{`{"up":false}`}},

		{api.InterpretHealth, `function InterpretHealth(o) return o.up end`, `the result of InterpretHealth: want true or false, got nil`, []string{`{}`}},
		{api.Retain, `function Retain() end`, `the result of Retain: want a table, got nil`, nil},
		{api.Retain, `function Retain() return {1} end`, `the result of Retain: want a table with named fields, got a list`, nil},
		{api.Retain, `function retain() end`, `the script defines no function Retain`, nil},
		{api.Retain, `function Retain() while true do end end`, `the script took more than 1000000 steps`, nil},
		{api.Retain, `function`, `script at EOF: syntax error`, nil},
		{api.InterpretReplica, `return`, `unknown operation InterpretReplica`, nil},
	} {
		var args [][]byte
		for _, arg := range c.args {
			args = append(args, []byte(arg))
		}
		got, err := Compile(c.op, c.source)(args...)
		if err != nil {
			got = []byte(err.Error())
		}
		if string(got) != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.source, got, c.want)
		}
	}
	if Compile(api.Retain, "") != nil {
		t.Error("no source gave a script")
	}
}
