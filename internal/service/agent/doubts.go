package agent

import (
	"sync"

	"github.com/swell-io/swell/internal/model/object"
)

// doubts are the kinds whose values the member has lately changed on their way in, by admission or by defaults. Their
// applies begin with a dry run. The zero value has none.
type doubts struct {
	mu sync.Mutex
	// left has, for each such kind, how many more answers in a row must be unchanged.
	left map[object.Kind]int
}

// answersToTrust is high enough that a webhook which changes only some objects of a kind keeps it in doubt.
const answersToTrust = 16

func (d *doubts) has(kind object.Kind) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.left[kind] > 0
}

// note takes in whether the member's answer to an apply had the values that were sent.
func (d *doubts) note(kind object.Kind, unchanged bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case !unchanged && d.left == nil:
		d.left = map[object.Kind]int{kind: answersToTrust}
	case !unchanged:
		d.left[kind] = answersToTrust
	case d.left[kind] > 0:
		d.left[kind]--
	}
}
