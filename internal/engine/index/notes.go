package index

import (
	"bytes"
	"encoding/binary"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// Answer returns a webhook's last answer about a template, or nil.
func (x *Index) Answer(key object.Key, op api.Operation) *event.Answer {
	return get[event.Answer](x, tableAnswer.key(key).add(string(op)))
}

// SetAnswer replaces the answer for its operation.
func (x *Index) SetAnswer(key object.Key, a *event.Answer) {
	x.save(x.occupy(tableAnswer.key(key).add(a.GetOperation())), a)
}

// Failure returns the outcome that last failed for key, unless one has succeeded since.
func (x *Index) Failure(key object.Key) *event.Outcome {
	return get[event.Outcome](x, tableFailure.key(key))
}

// SetFailure records a failed outcome or, given nil, that there is none.
func (x *Index) SetFailure(key object.Key, o *event.Outcome) {
	if o == nil {
		x.erase(tableFailure, key)
		return
	}
	x.save(x.occupy(tableFailure.key(key)), o)
}

// DropAnswers forgets what webhooks said of a template, and reports whether there was anything.
func (x *Index) DropAnswers(key object.Key) bool {
	if x.vacant(tableAnswer.kind(key.Kind)) {
		return false
	}
	var entries []path
	for entry := range x.kv.Scan(tableAnswer.key(key), nil) {
		entries = append(entries, bytes.Clone(entry))
	}
	for _, entry := range entries {
		x.kv.Delete(entry)
	}
	return entries != nil
}

// Remember records that the event at position was about key.
func (x *Index) Remember(key object.Key, position uint64) {
	x.kv.Set(binary.BigEndian.AppendUint64(tableHistory.key(key), position), nil)
}

// Positions returns, in order, where the log speaks of key: its changes, its outcomes and,
// for a template, the changes of its bindings.
func (x *Index) Positions(key object.Key) []uint64 {
	var positions []uint64
	prefix := tableHistory.key(key)
	for entry := range x.kv.Scan(prefix, nil) {
		if len(entry) == len(prefix)+8 {
			positions = append(positions, binary.BigEndian.Uint64(entry[len(prefix):]))
		}
	}
	return positions
}

// Forget drops the positions before first among the next few that are remembered, and returns where to go on.
func (x *Index) Forget(first uint64, from Place) (next Place, done bool) {
	const batch = 1024
	var old []path
	seen := 0
	for entry := range x.kv.Scan(tableHistory.path(), []byte(max(from, Place(tableHistory.path())))) {
		if len(entry) > 8 && binary.BigEndian.Uint64(entry[len(entry)-8:]) < first {
			old = append(old, bytes.Clone(entry))
		}
		if seen++; seen == batch {
			next = Place(path(entry).next())
			break
		}
	}
	for _, entry := range old {
		x.kv.Delete(entry)
	}
	return next, seen < batch
}
