package store

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"strings"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/swell-io/swell/internal/engine/index"
)

// A Cache is the memory that stores share for what they read. Unref it when done.
type Cache = pebble.Cache

// NewCache returns a cache of that many bytes. Each store holds up to 8 MiB of recent writes besides.
func NewCache(size int64) *Cache { return pebble.NewCache(size) }

const memTableSize = 4 << 20

// Open opens the store in dir, or creates it. The cache may be nil.
func Open(dir string, cache *Cache) (*Store, error) {
	return openOn(vfs.Default, dir, cache)
}

func openOn(base vfs.FS, dir string, cache *Cache) (*Store, error) {
	s := &Store{release: func() {}, fs: newGuardedFS(base)}
	opts := &pebble.Options{
		FS: s.fs, Cache: cache, MemTableSize: memTableSize, DisableWAL: true, Logger: logger{},
		// Writes are spread over all keys, so each compaction of level 0 rewrites the level below. Compact less often.
		L0CompactionThreshold: 8, L0StopWritesThreshold: 24,
		// Opening upgrades a folder to this for good, so it is part of Swell's format.
		FormatMajorVersion: pebble.FormatTableFormatV6,
		// Without this listener, Pebble ends the process when it finds corruption.
		EventListener: &pebble.EventListener{DataCorruption: func(info pebble.DataCorruptionInfo) {
			s.damage.Store(new(damaged(info.Details)))
		}},
	}
	opts.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	var err error
	s.db, err = pebble.Open(dir, opts)
	if full := s.fs.err(); full != nil {
		if err == nil {
			_ = s.db.Close() // The full disk is the error to report.
		}
		err = full
	}
	if err != nil {
		return nil, fmt.Errorf("opening the index in %s: %w", dir, diagnose(err))
	}
	s.newBatch()
	if cache != nil {
		// Pebble takes a store's two memtables out of the cache's size, so that two stores would leave
		// no room for blocks. This gives it back.
		s.release = cache.Reserve(-2 * memTableSize)
	}
	return s, nil
}

// diagnose treats a failure to open as damage unless it has another known cause, since Pebble marks only some
// damage as such.
func diagnose(err error) error {
	_, system := errors.AsType[syscall.Errno](err)
	switch {
	case strings.Contains(err.Error(), "unknown format major version"):
		return fmt.Errorf("%w: upgrade Swell", err)
	case system && !errors.Is(err, fs.ErrNotExist), strings.Contains(err.Error(), "lock held"):
		return err
	}
	return damaged(err)
}

func classify(err error) error {
	if pebble.IsCorruptionError(err) || errors.Is(err, fs.ErrNotExist) {
		return damaged(err)
	}
	return err
}

func damaged(err error) error { return fmt.Errorf("%w: %w", index.ErrDamaged, err) }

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
