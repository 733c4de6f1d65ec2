package debug

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

// A meter shows the progress of long work: in place on a terminal, and elsewhere as a rare line.
type meter struct {
	to       io.Writer
	terminal bool

	mu    sync.Mutex
	due   time.Time
	shown int // The width of what is on the terminal's last line.
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

func newMeter(to io.Writer) *meter {
	m := &meter{to: to, terminal: isTerminal(to)}
	m.due = time.Now().Add(m.interval())
	return m
}

func (m *meter) interval() time.Duration {
	if m.terminal {
		return 250 * time.Millisecond
	}
	return 10 * time.Second
}

func (m *meter) show(task string, done, total uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	if now.Before(m.due) {
		return
	}
	m.due = now.Add(m.interval())
	text := fmt.Sprintf("%s: %d%%", task, min(100, 100*done/max(total, 1)))
	if m.terminal {
		fmt.Fprintf(m.to, "\r%-*s", m.shown, text)
		m.shown = max(m.shown, len(text))
	} else {
		fmt.Fprintln(m.to, text)
	}
}

func (m *meter) clear() { _, _ = m.before(io.Discard).Write(nil) }

// before returns a writer that takes the meter off the line first.
func (m *meter) before(w io.Writer) io.Writer { return clearing{m, w} }

type clearing struct {
	*meter
	next io.Writer
}

func (c clearing) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shown > 0 {
		fmt.Fprint(c.to, "\r"+strings.Repeat(" ", c.shown)+"\r")
		c.shown = 0
	}
	return c.next.Write(p)
}
