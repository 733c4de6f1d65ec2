// Package store keeps one partition's index in Pebble.
//
// Writes gather in a batch that reads see at once, and Commit applies it whole. A commit is not
// synced: a crash may lose the last ones, with the cursor that is in them, and the log gives them back.
package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"os"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"

	"github.com/swell-io/swell/internal/index"
)

// A Cache is the memory that stores share for what they read. Unref it when done.
type Cache = pebble.Cache

// NewCache returns a cache of that many bytes.
func NewCache(size int64) *Cache { return pebble.NewCache(size) }

// A Store implements index.KV. It is for one goroutine.
type Store struct {
	db    *pebble.DB
	batch *pebble.Batch
	// Making an iterator costs more than most scans, so they are kept until the next commit.
	idle []*pebble.Iterator
	err  error
}

// Open opens the store in dir, or creates it. The cache may be nil.
func Open(dir string, cache *Cache) (*Store, error) {
	opts := &pebble.Options{
		Cache: cache, MemTableSize: 8 << 20, Logger: logger{},
		// Opening upgrades a folder to this for good, so it is part of Swell's format.
		FormatMajorVersion: pebble.FormatTableFormatV6,
		// By default damage ends the process. Here it is an error of the read that met it.
		EventListener: &pebble.EventListener{DataCorruption: func(pebble.DataCorruptionInfo) {}},
	}
	opts.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	db, err := pebble.Open(dir, opts)
	if err != nil {
		return nil, fmt.Errorf("opening the index in %s: %w", dir, classify(err))
	}
	return &Store{db: db, batch: db.NewIndexedBatch()}, nil
}

func classify(err error) error {
	if err != nil && pebble.IsCorruptionError(err) {
		return fmt.Errorf("%w: %w", index.ErrDamaged, err)
	}
	return err
}

func (s *Store) note(err error) {
	if s.err == nil {
		s.err = classify(err)
	}
}

// Err returns the first error of a read or a write.
func (s *Store) Err() error { return s.err }

// Get implements index.KV.
func (s *Store) Get(key []byte) ([]byte, bool) {
	value, closer, err := s.batch.Get(key)
	if err != nil {
		if !errors.Is(err, pebble.ErrNotFound) {
			s.note(err)
		}
		return nil, false
	}
	value = bytes.Clone(value)
	s.note(closer.Close())
	return value, true
}

// Scan implements index.KV.
func (s *Store) Scan(prefix, start []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func([]byte, []byte) bool) {
		it, err := s.iterator(&pebble.IterOptions{LowerBound: prefix, UpperBound: successor(prefix)})
		if err != nil {
			s.note(err)
			return
		}
		if start == nil {
			start = prefix
		}
		for ok := it.SeekGE(start); ok && yield(it.Key(), it.Value()); {
			ok = it.Next()
		}
		s.note(it.Error())
		s.idle = append(s.idle, it)
	}
}

func (s *Store) iterator(bounds *pebble.IterOptions) (*pebble.Iterator, error) {
	last := len(s.idle) - 1
	if last < 0 {
		return s.batch.NewIter(bounds)
	}
	it := s.idle[last]
	s.idle = s.idle[:last]
	it.SetOptions(bounds) // This also shows it the batch's newer writes.
	return it, nil
}

// successor returns the lowest key above all that start with prefix; nil if there is none.
func successor(prefix []byte) []byte {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] != 0xff {
			return append(bytes.Clone(prefix[:i]), prefix[i]+1)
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
	s.note(s.batch.Commit(pebble.NoSync))
	s.note(s.batch.Close())
	s.batch = s.db.NewIndexedBatch()
	return s.err
}

func (s *Store) closeIterators() {
	for _, it := range s.idle {
		s.note(it.Close())
	}
	s.idle = s.idle[:0]
}

// Close drops what was not committed.
func (s *Store) Close() error {
	s.closeIterators()
	return cmp.Or(s.batch.Close(), s.db.Close())
}

// logger keeps Pebble's chatter at the debug level.
type logger struct{}

func (logger) Infof(format string, args ...any) {
	slog.Debug("pebble", "detail", fmt.Sprintf(format, args...))
}

func (logger) Errorf(format string, args ...any) {
	slog.Error("the index reports an error", "error", fmt.Sprintf(format, args...))
}

// Fatalf must not return.
func (l logger) Fatalf(format string, args ...any) {
	l.Errorf(format, args...)
	os.Exit(1)
}
