package matcher

import (
	"math"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A verdict looks at every member. To make one for each member's work, or for each member's report, would cost the
// square of their number. So in a large fleet one verdict serves all members, and reports are decided on in batches.

const (
	// largeFleet is the number of members from which that pays.
	largeFleet = 16
	// delayPerMember is several times what a member adds to the cost of keysPerDelay verdicts.
	delayPerMember, keysPerDelay = 200 * time.Microsecond, 2
	longestReportDelay           = 8 * time.Second
	// cachedCopies bounds a verdictCache, at some tens of megabytes.
	cachedCopies = 100_000
)

// reportDelay is how long a key waits for more reports before it is decided. It grows with the number of keys that
// wait too, so that deciding them all takes only a part of that time.
func reportDelay(c *core.Core, waiting int) time.Duration {
	if members := len(c.Members()); members >= largeFleet {
		one := min(time.Duration(members)*delayPerMember, time.Second)
		return min(one*time.Duration(1+waiting/keysPerDelay), longestReportDelay)
	}
	return 0
}

// A verdictCache makes a partition's verdicts, and keeps those with work for many members while they are true.
type verdictCache struct {
	core   *core.Core
	cached *simplelru.LRU[object.Key, *cachedVerdict]
	// copies counts those in the cache, and planned those in all verdicts that were made.
	copies, planned int
}

type cachedVerdict struct {
	*core.Verdict
	// reported are the members that have reported on the key since, for which the verdict is out of date.
	reported map[string]bool
}

func newVerdictCache(c *core.Core) *verdictCache {
	cache := &verdictCache{core: c}
	// Only a size below one fails. The number of copies is what bounds it.
	cache.cached, _ = simplelru.NewLRU(math.MaxInt, func(_ object.Key, v *cachedVerdict) {
		cache.copies -= len(v.Delivery.Copies)
	})
	return cache
}

// decide makes a new verdict, and sets the key's timer.
func (c *verdictCache) decide(key object.Key) *core.Verdict {
	v := c.core.Decide(key)
	c.core.Remind(v)
	c.cached.Remove(key)
	if v.Delivery == nil {
		return v
	}
	c.planned += len(v.Delivery.Copies)
	if len(v.Delivery.Copies) < largeFleet {
		return v
	}
	for range v.PendingWorks() {
		c.cached.Add(key, &cachedVerdict{v, map[string]bool{}})
		for c.copies += len(v.Delivery.Copies); c.copies > cachedCopies; {
			c.cached.RemoveOldest()
		}
		break
	}
	return v
}

// get returns a verdict that is still true for one member; nil if there is none.
func (c *verdictCache) get(at address) *core.Verdict {
	if v, ok := c.cached.Get(at.key); ok && !v.reported[at.cluster] {
		return v.Verdict
	}
	return nil
}

// note drops what an event has put out of date.
func (c *verdictCache) note(e event.Entry, effect core.Effect) {
	switch report := e.GetReport(); {
	case c.cached.Len() == 0:
	case report != nil:
		if v, ok := c.cached.Peek(report.GetRef().Key()); ok {
			v.reported[report.GetCluster()] = true
		}
	case len(effect.Sweeps) > 0 || e.GetResync() != nil || e.GetCatalog() != nil:
		c.clear()
	case e.GetBrake() != nil:
		for _, key := range effect.Keys {
			if v, ok := c.cached.Peek(key); ok {
				v.reported[e.GetBrake().GetCluster()] = true
			}
		}
	default:
		for _, key := range effect.Keys {
			c.cached.Remove(key)
		}
	}
}

func (c *verdictCache) clear() { c.cached.Purge() }
