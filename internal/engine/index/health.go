package index

import (
	"iter"
	"time"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/health"
	"github.com/swell-io/swell/internal/model/object"
)

// Like the backlog, the health table belongs to the matcher's shell. It lets a query find the objects that need
// attention without deciding about all.

// Health returns what was last recorded of a key. A healthy one has no record.
func (x *Index) Health(key object.Key) *Health {
	if x.vacant(tableHealth.kind(key.Kind)) {
		return nil
	}
	return get[Health](x, tableHealth.key(key))
}

// SetHealth records a key's level. The time, which may be zero, is kept only if the level has changed.
func (x *Index) SetHealth(key object.Key, level health.Level, now time.Time) {
	before := health.Healthy
	if recorded := x.Health(key); recorded != nil {
		before = health.Level(recorded.GetLevel())
	}
	if before == level {
		return
	}
	if x.healthCounts != nil {
		x.healthCounts[before]--
		x.healthCounts[level]++
	}
	if level == health.Healthy {
		x.kv.Delete(tableHealth.key(key))
		return
	}
	x.save(x.occupy(tableHealth.key(key)), &Health{Level: string(level), Since: max(now.Unix(), 0)})
}

// NotHealthy yields, in order, the keys of a kind that have a record, in one namespace or, given none, in all.
func (x *Index) NotHealthy(kind object.Kind, namespace string) iter.Seq2[object.Key, health.Level] {
	return x.healthUnder(tableHealth.kind(kind).within(namespace))
}

func (x *Index) healthUnder(prefix path) iter.Seq2[object.Key, health.Level] {
	return func(yield func(object.Key, health.Level) bool) {
		h := &Health{}
		for entry, value := range x.kv.Scan(prefix, nil) {
			x.decode(value, h)
			if !yield(subject(entry), health.Level(h.GetLevel())) {
				return
			}
		}
	}
}

// CountHealth returns how many keys have a level, which must be worse than healthy.
func (x *Index) CountHealth(level health.Level) int {
	if x.healthCounts == nil {
		x.healthCounts = map[health.Level]int{}
		for _, level := range x.healthUnder(tableHealth.path()) {
			x.healthCounts[level]++
		}
	}
	return x.healthCounts[level]
}

// Assessed returns the ranges of the objects that can have a level. One may be in several.
func (x *Index) Assessed() (ranges []Range) {
	for _, kind := range x.Kinds() {
		if api.IsTemplate(kind) || api.IsPolicy(kind) {
			ranges = append(ranges, Objects(kind, ""))
		}
		if api.IsTemplate(kind) {
			ranges = append(ranges, Copied(kind))
		}
	}
	return ranges
}

// assessOnce puts every object into the backlog of an index that was written before there was a health table.
func (x *Index) assessOnce() {
	if _, readOnly := x.kv.(*View); readOnly {
		return
	}
	if done := tableMeta.path().add("health"); !x.has(done) {
		for _, r := range x.Assessed() {
			x.SetSweep(Sweep{Range: r}, "")
		}
		x.kv.Set(done, nil)
	}
}
