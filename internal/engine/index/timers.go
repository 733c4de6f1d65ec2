package index

import (
	"fmt"
	"strconv"
	"time"

	"github.com/swell-io/swell/internal/model/object"
)

// A timer has a key decided again at the first tick from a given time on. Like the backlog, timers are set by
// whoever decides, so they are no function of the log. No verdict reads them.

// SetTimer replaces a key's timer or, given the zero time, stops it.
func (x *Index) SetTimer(key object.Key, at time.Time) {
	if at.IsZero() && x.vacant(tableTimer.kind(key.Kind)) {
		return
	}
	// Times have a fixed width, so that they sort as text.
	due := fmt.Sprintf("%020d", at.UnixNano())
	old, running := x.kv.Get(tableTimer.key(key))
	if running && string(old) == due {
		return
	}
	if running {
		x.kv.Delete(tableDue.path().add(string(old)).key(key))
		x.kv.Delete(tableTimer.key(key))
	}
	if !at.IsZero() {
		x.kv.Set(x.occupy(tableTimer.key(key)), []byte(due))
		x.kv.Set(tableDue.path().add(due).key(key), nil)
	}
	x.firstTimer = nil
}

// FirstTimer returns when the earliest timer is due; zero if none is running.
func (x *Index) FirstTimer() time.Time {
	if x.firstTimer == nil {
		x.firstTimer = &time.Time{}
		for entry := range x.kv.Scan(tableDue.path(), nil) {
			*x.firstTimer = dueAt(entry)
			break
		}
	}
	return *x.firstTimer
}

// TakeTimers stops the timers that are due at a time, and returns their keys.
func (x *Index) TakeTimers(now time.Time) (keys []object.Key) {
	for entry := range x.kv.Scan(tableDue.path(), nil) {
		if dueAt(entry).After(now) {
			break
		}
		keys = append(keys, subject(entry))
	}
	for _, key := range keys {
		x.SetTimer(key, time.Time{})
	}
	return keys
}

func dueAt(entry []byte) time.Time {
	nanoseconds, _ := strconv.ParseInt(parts(entry[1:])[0], 10, 64) // One that cannot be read is due at once.
	return time.Unix(0, nanoseconds)
}
