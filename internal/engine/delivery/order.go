package delivery

import (
	"time"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
)

const (
	// DependencyTimeout ends the wait of objects that need each other, or something that will never be sent.
	DependencyTimeout = 5 * time.Minute
	// stillWaiting is how recently a work must have met a missing dependency to count as waiting.
	// The matcher retries such work every 15 seconds.
	stillWaiting = 30 * time.Second
)

// needs returns what has to be in the member before the copy is applied: its dependencies, until it has waited too
// long.
func (p *planner) needs(c *Copy, declaring *api.Binding) []*event.Prerequisite {
	if wait := c.record.GetDependencyWait(); wait != nil {
		deadline := time.Unix(0, wait.GetFirst()).Add(DependencyTimeout)
		switch {
		case p.Now.Before(deadline):
			p.lookAgain(deadline)
		case deadline.Sub(time.Unix(0, wait.GetLast())) <= stillWaiting:
			return nil
		}
	}
	if c.Pin.Revision != nil {
		return c.Pin.Needs
	}
	if p.declaring != declaring {
		p.declaring, p.dependencies = declaring, p.Lookup.Dependencies(declaring)
	}
	return p.dependencies
}

func (p *planner) lookAgain(at time.Time) {
	p.nextLook = api.Earliest(p.nextLook, at)
}
