// Package store keeps one partition's index in Pebble.
//
// Writes gather in a batch that reads see at once, and Commit applies it whole. A commit is not
// synced: a crash may lose the last ones, with the cursor that is in them, and the log gives them back.
package store

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"log/slog"
	"os"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"

	"github.com/swell-io/swell/internal/index"
)

// A Cache is the memory that stores share for what they read. Unref it when done.
type Cache = pebble.Cache

// NewCache returns a cache of that many bytes. Each store holds up to 16 MiB of recent writes besides.
func NewCache(size int64) *Cache { return pebble.NewCache(size) }

const memTableSize = 8 << 20

// A Store implements index.KV. It is for one goroutine.
type Store struct {
	db    *pebble.DB
	batch *pebble.Batch
	// Making an iterator costs more than most reads, so they are kept until the next commit. Each stays
	// with one table of the index, the keys' first byte, where it has its files and blocks at hand.
	idle    [256]*pebble.Iterator
	bounds  pebble.IterOptions
	release func()
	err     error
}

// Open opens the store in dir, or creates it. The cache may be nil.
func Open(dir string, cache *Cache) (*Store, error) {
	opts := &pebble.Options{
		Cache: cache, MemTableSize: memTableSize, Logger: logger{},
		// Writes land all over the keys, so each compaction of level 0 rewrites the level below. Let more gather.
		L0CompactionThreshold: 8, L0StopWritesThreshold: 24,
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
	s := &Store{db: db, batch: db.NewIndexedBatch(), release: func() {}}
	if cache != nil {
		// Pebble takes a store's two memtables out of the cache's size, so that two stores would leave
		// no room for blocks. This gives it back.
		s.release = cache.Reserve(-2 * memTableSize)
	}
	return s, nil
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
	s.note(s.batch.Commit(pebble.NoSync))
	s.note(s.batch.Close())
	s.batch = s.db.NewIndexedBatch()
	return s.err
}

func (s *Store) closeIterators() {
	for _, it := range s.idle {
		if it != nil {
			s.note(it.Close())
		}
	}
	clear(s.idle[:])
}

// Close drops what was not committed.
func (s *Store) Close() error {
	s.closeIterators()
	s.release()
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
