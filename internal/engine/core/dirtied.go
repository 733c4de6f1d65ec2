package core

import (
	"iter"

	"github.com/swell-io/swell/internal/model/object"
)

// Dirtied yields, perhaps more than once, every key of the partition that an effect made dirty.
// It works off sweeps in one go, which suits scratch indexes. Nothing may be applied meanwhile.
func (c *Core) Dirtied(e Effect) iter.Seq[object.Key] {
	return func(yield func(object.Key) bool) {
		for _, key := range e.Keys {
			if !yield(key) {
				return
			}
		}
		for _, s := range e.Sweeps {
			for key := range c.Index.Walk(s.Range, "") {
				if c.Partition.Owns(key) && (!s.Waiting || c.Index.Waiting(key)) && !yield(key) {
					return
				}
			}
		}
	}
}
