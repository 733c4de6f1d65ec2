package rig

import (
	"archive/zip"
	"io/fs"
	"path/filepath"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/infra/store"
)

// Streams returns every message of the engine that runs in dir, uncompressed and end to end, for a test to search.
func Streams(tb testing.TB, dir string) (all []byte) {
	tb.Helper()
	log, detach := Attach(tb, dir)
	defer detach()
	add := func(m proto.Message, err error) {
		Must(tb, err)
		all, err = proto.MarshalOptions{}.MarshalAppend(all, m)
		Must(tb, err)
	}
	for e, err := range log.Events(tb.Context(), eventlog.Filter{}, 0) {
		add(e.Event, err)
	}
	for o, err := range log.Decisions(tb.Context(), eventlog.Filter{}, 0) {
		add(o.Decision, err)
	}
	return all
}

// Indexes returns every key and value of every Pebble folder under dir.
func Indexes(tb testing.TB, dir string) (all []byte) {
	tb.Helper()
	locks, err := filepath.Glob(filepath.Join(dir, "*", "*", "LOCK"))
	Must(tb, err)
	for _, lock := range locks {
		s, err := store.Open(filepath.Dir(lock), nil)
		Must(tb, err)
		for table := range 256 {
			for key, value := range s.Scan([]byte{byte(table)}, nil) {
				all = append(append(all, key...), value...)
			}
		}
		Must(tb, s.Err())
		Must(tb, s.Close())
	}
	return all
}

// Unzipped returns the files of an export, end to end.
func Unzipped(tb testing.TB, path string) []byte {
	tb.Helper()
	archive, err := zip.OpenReader(path)
	Must(tb, err)
	defer archive.Close()
	return Contents(tb, archive)
}

// Contents returns every file, end to end.
func Contents(tb testing.TB, files fs.FS) (all []byte) {
	tb.Helper()
	Must(tb, fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, path)
		all = append(all, content...)
		return err
	}))
	return all
}
