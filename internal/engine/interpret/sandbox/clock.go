package sandbox

import (
	"regexp"
	"time"

	lua "github.com/yuin/gopher-lua"
)

// WithClock returns the program with a clock, for scripts that stamp a condition with the time. It is fixed
// at the latest timestamp in a run's arguments, so that the same arguments still give the same result.
func (p *Program) WithClock() *Program {
	clocked := *p
	clocked.clocked = true
	return &clocked
}

func now(l *lua.LState, needs string) lua.LNumber {
	clock := meterOf(l).clock
	if clock == nil {
		l.RaiseError("%s, as rules have no clock", needs)
	}
	return lua.LNumber(clock().Unix())
}

var timestamp = regexp.MustCompile(`"\d{4}-\d\d-\d\dT[^"]{9,24}"`)

// latestIn returns the start of 1970 for documents without a time.
func latestIn(docs [][]byte) time.Time {
	latest := time.Unix(0, 0)
	for _, doc := range docs {
		for _, quoted := range timestamp.FindAll(doc, -1) {
			var t time.Time
			if t.UnmarshalJSON(quoted) == nil && t.After(latest) {
				latest = t
			}
		}
	}
	return latest
}
