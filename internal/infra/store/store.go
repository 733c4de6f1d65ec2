// Package store keeps one partition's index in Pebble.
//
// Writes gather in a batch that reads see at once, and Commit applies it atomically. Pebble's write-ahead log
// is off, because Swell's log plays that role: a crash loses the commits since the last Save together with
// their cursor, and the matcher reads those events again. So after a crash a store either holds every commit
// up to some point, or reports index.ErrDamaged. A full disk has the same effect as a crash.
//
// Other goroutines read through a Snapshot.
package store

import (
	"cmp"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// A Store implements index.KV. It is for one goroutine.
type Store struct {
	reader  // Of batch.
	db      *pebble.DB
	fs      *guardedFS
	batch   *pebble.Batch
	release func()
	commits uint64
	unsaved int
	// damage is what other goroutines have found: Pebble's compactions, or the reader of a snapshot.
	damage atomic.Pointer[error]
}

func (s *Store) newBatch() {
	s.batch = s.db.NewIndexedBatch()
	s.source = s.batch
}

// Err returns the first error of a read or a write. After one for which disk.IsFull is true, close the store, and open
// it again when there is room.
func (s *Store) Err() error {
	s.note(s.fs.err())
	if damage := s.damage.Load(); damage != nil {
		s.note(*damage)
	}
	return s.err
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
	if s.Err() != nil || s.batch.Empty() {
		return s.err
	}
	s.unsaved += s.batch.Len()
	s.note(s.batch.Commit(pebble.NoSync))
	s.note(s.batch.Close())
	s.commits++
	s.newBatch()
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

// Close saves what was committed, and drops the rest.
func (s *Store) Close() error {
	s.closeIterators()
	s.release()
	if s.Err() == nil {
		s.save()
	}
	return cmp.Or(s.batch.Close(), s.db.Close())
}

// save gives up after a while, since Pebble retries a failing write for ever.
func (s *Store) save() {
	saved, err := s.db.AsyncFlush()
	if err != nil {
		return
	}
	select {
	case <-saved:
	case <-time.After(5 * time.Second):
	}
}
