package debug

import (
	"io"
	"strings"
	"testing"
	"time"
)

func TestProgressShowsWhenDueAndMakesWayForOutput(t *testing.T) {
	for terminal, want := range map[bool]string{true: "\rreplaying: 50%\r              \ranswer",
		false: "replaying: 50%\nanswer"} {
		var screen strings.Builder
		m := &meter{to: &screen, terminal: terminal, due: time.Now().Add(time.Hour)}
		m.show("replaying", 1, 4)
		m.due = time.Time{}
		m.show("replaying", 2, 4)
		if _, err := io.WriteString(m.before(&screen), "answer"); err != nil || screen.String() != want {
			t.Errorf("got %q, want %q: %v", &screen, want, err)
		}
	}
}
