// Package store keeps one partition's index in Pebble.
//
// Writes gather in a batch that reads see at once, and Commit applies it whole. Swell's log is the
// only write-ahead log: a crash loses the commits since the last Save, with the cursor that is in them,
// and the log gives them back. So whatever happens to the files, a store holds all commits up to
// some point or reports damage.
package store

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// A Store implements index.KV. It is for one goroutine.
type Store struct {
	db    *pebble.DB
	batch *pebble.Batch
	// Making an iterator costs more than most reads, so they are kept until the next commit. Each stays
	// with one table of the index, the keys' first byte, where it has its files and blocks at hand.
	idle    [256]*pebble.Iterator
	bounds  pebble.IterOptions
	release func()
	unsaved int
	err     error
	// damage is what Pebble has found in the background.
	damage atomic.Pointer[error]
}

func (s *Store) note(err error) {
	if s.err == nil {
		s.err = classify(err)
	}
}

// Err returns the first error of a read or a write.
func (s *Store) Err() error {
	if damage := s.damage.Load(); damage != nil {
		s.note(*damage)
	}
	return s.err
}

// Get implements index.KV.
func (s *Store) Get(key []byte) (value []byte, ok bool) {
	it := s.borrow(key, nil, nil)
	if it == nil {
		return nil, false
	}
	// A key is its own prefix, so this finds it or nothing, and can use the filters.
	if ok = it.SeekPrefixGE(key); ok {
		value = bytes.Clone(it.Value())
	}
	s.giveBack(key, it)
	return value, ok
}

// Scan implements index.KV.
func (s *Store) Scan(prefix, start []byte) iter.Seq2[[]byte, []byte] {
	if start == nil {
		start = prefix
	}
	return func(yield func([]byte, []byte) bool) {
		it := s.borrow(prefix, prefix, successor(prefix))
		if it == nil {
			return
		}
		for ok := it.SeekGE(start); ok && yield(it.Key(), it.Value()); {
			ok = it.Next()
		}
		s.giveBack(prefix, it)
	}
}

func (s *Store) slot(key []byte) **pebble.Iterator {
	if len(key) == 0 {
		return &s.idle[0]
	}
	return &s.idle[key[0]]
}

// borrow returns an iterator for the table of key; nil after an error.
func (s *Store) borrow(key, lower, upper []byte) *pebble.Iterator {
	s.bounds = pebble.IterOptions{LowerBound: lower, UpperBound: upper, UseL6Filters: true}
	slot := s.slot(key)
	if it := *slot; it != nil {
		*slot = nil
		it.SetOptions(&s.bounds) // This also shows it the batch's newer writes.
		return it
	}
	it, err := s.batch.NewIter(&s.bounds)
	s.note(err)
	return it
}

func (s *Store) giveBack(key []byte, it *pebble.Iterator) {
	s.note(it.Error())
	if slot := s.slot(key); *slot == nil {
		*slot = it
	} else {
		s.note(it.Close())
	}
}

// successor returns the lowest key above all that start with prefix; nil if there is none.
func successor(prefix []byte) []byte {
	for i, b := range slices.Backward(prefix) {
		if b != 0xff {
			return append(prefix[:i:i], b+1)
		}
	}
	return nil
}

// Set implements index.KV.
func (s *Store) Set(key, value []byte) { s.note(s.batch.Set(key, value, nil)) }

// Delete implements index.KV.
func (s *Store) Delete(key []byte) { s.note(s.batch.Delete(key, nil)) }

// Uncommitted returns the size of the batch in bytes.
func (s *Store) Uncommitted() int {
	if s.batch.Empty() {
		return 0
	}
	return s.batch.Len()
}

// Commit applies the writes made since the last one. After any error it applies nothing.
func (s *Store) Commit() error {
	s.closeIterators()
	if s.err != nil || s.batch.Empty() {
		return s.err
	}
	s.unsaved += s.batch.Len()
	s.note(s.batch.Commit(pebble.NoSync))
	s.note(s.batch.Close())
	s.batch = s.db.NewIndexedBatch()
	return s.err
}

// Unsaved returns the bytes committed since the last Save. Pebble saves by itself every few megabytes.
func (s *Store) Unsaved() int { return s.unsaved }

// Save begins to write what was committed to disk.
func (s *Store) Save() {
	_, err := s.db.AsyncFlush()
	s.note(err)
	s.unsaved = 0
}

func (s *Store) closeIterators() {
	for _, it := range s.idle {
		if it != nil {
			s.note(it.Close())
		}
	}
	clear(s.idle[:])
}

// Close saves what was committed, and drops the rest.
func (s *Store) Close() error {
	s.closeIterators()
	s.release()
	if s.Err() == nil {
		s.save()
	}
	return cmp.Or(s.batch.Close(), s.db.Close())
}

// save gives up after a while, since Pebble retries for ever on a full disk.
func (s *Store) save() {
	if saved, err := s.db.AsyncFlush(); err == nil {
		select {
		case <-saved:
		case <-time.After(5 * time.Second):
		}
	}
}
