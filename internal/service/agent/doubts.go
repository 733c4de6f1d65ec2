package agent

import (
	"sync"

	"github.com/swell-io/swell/internal/model/object"
)

// doubts are the kinds whose values the member has lately changed on their way in, by admission or by defaults. Their
// applies begin with a dry run. So do creations, until one of the kind has been seen unchanged: a wrong mark on a new
// copy could lead to a second apply, which undoes what admission does only at creation. The zero value knows no kind.
type doubts struct {
	mu    sync.Mutex
	kinds map[object.Kind]doubt
}

type doubt struct {
	// left is how many more answers in a row must be unchanged.
	left int
	// created says that the member has answered a creation.
	created bool
}

// answersToTrust is high enough that a webhook which changes only some objects of a kind keeps it in doubt.
const answersToTrust = 16

func (d *doubts) has(kind object.Kind, creating bool) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.kinds[kind].left > 0 || creating && !d.kinds[kind].created
}

// note takes in whether the member's answer to an apply had the values that were sent.
func (d *doubts) note(kind object.Kind, creating, unchanged bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.kinds == nil {
		d.kinds = map[object.Kind]doubt{}
	}
	next := doubt{left: answersToTrust, created: creating || d.kinds[kind].created}
	if unchanged {
		next.left = max(d.kinds[kind].left-1, 0)
	}
	d.kinds[kind] = next
}
