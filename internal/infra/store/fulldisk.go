package store

import (
	"strings"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/swell-io/swell/internal/infra/disk"
)

// A guardedFS keeps a full disk from Pebble, which would end the process if it could not write its manifest, and
// would retry a flush or a compaction without pause while commits wait for it.
//
// From the first write that fails for lack of room, the folder stays as a crash at that moment would have left it:
//
//	Operation                        On a full disk
//	creating a file                  creates it in memory, so that the retry of a flush or a compaction succeeds
//	writing a table that is on disk  may fail, and Pebble then drops the table
//	writing any other file on disk   is ignored. Pebble reads those only when it opens a store
//	removing or renaming a file      is ignored, since the manifest on disk may still name the file
//
// The store reports the error, and its owner closes it. So memory holds at most what was being written.
type guardedFS struct {
	vfs.FS
	memory *vfs.MemFS
	full   atomic.Pointer[error]
}

func newGuardedFS(base vfs.FS) *guardedFS { return &guardedFS{FS: base, memory: vfs.NewMem()} }

// err returns the first error for lack of room.
func (g *guardedFS) err() error {
	if full := g.full.Load(); full != nil {
		return *full
	}
	return nil
}

// try runs an operation on the disk, and reports false if the disk is full or has been.
func (g *guardedFS) try(operation func() error) (done bool, err error) {
	if g.full.Load() != nil {
		return false, nil
	}
	err = operation()
	if disk.IsFull(err) {
		g.full.CompareAndSwap(nil, new(err))
		return false, nil
	}
	return true, err
}

func (g *guardedFS) Unwrap() vfs.FS { return g.FS }

func (g *guardedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	var file vfs.File
	done, err := g.try(func() (err error) { file, err = g.FS.Create(name, category); return err })
	if err != nil {
		return nil, err
	}
	if done {
		return &guardedFile{File: file, fs: g, table: strings.HasSuffix(name, ".sst")}, nil
	}
	return g.memory.Create(g.PathBase(name), category)
}

// holder returns the file system that has a file, and its name there. A store has no subfolders.
func (g *guardedFS) holder(name string) (vfs.FS, string) {
	if g.err() == nil {
		return g.FS, name
	}
	if _, err := g.memory.Stat(g.PathBase(name)); err != nil {
		return g.FS, name
	}
	return g.memory, g.PathBase(name)
}

func (g *guardedFS) Open(name string, opts ...vfs.OpenOption) (vfs.File, error) {
	fs, name := g.holder(name)
	return fs.Open(name, opts...)
}

func (g *guardedFS) Stat(name string) (vfs.FileInfo, error) {
	fs, name := g.holder(name)
	return fs.Stat(name)
}

func (g *guardedFS) OpenDir(name string) (vfs.File, error) {
	dir, err := g.FS.OpenDir(name)
	if err != nil {
		return nil, err
	}
	return &guardedFile{File: dir, fs: g}, nil
}

func (g *guardedFS) Remove(name string) error {
	done, err := g.try(func() error { return g.FS.Remove(name) })
	if !done {
		_ = g.memory.Remove(g.PathBase(name)) // It fails for a file that is on disk.
	}
	return err
}

func (g *guardedFS) Rename(from, to string) error {
	_, err := g.try(func() error { return g.FS.Rename(from, to) })
	return err
}

// A guardedFile is a file or a folder on disk.
type guardedFile struct {
	vfs.File
	fs    *guardedFS
	table bool
}

func (f *guardedFile) write(operation func() error) error {
	done, err := f.fs.try(operation)
	if !done && f.table {
		return f.fs.err()
	}
	return err
}

func (f *guardedFile) Write(data []byte) (int, error) {
	if err := f.write(func() error { _, err := f.File.Write(data); return err }); err != nil {
		return 0, err
	}
	return len(data), nil
}

// Preallocate does nothing. Pebble would reserve a memtable's size for its write-ahead log, which stays empty.
func (*guardedFile) Preallocate(_, _ int64) error { return nil }

func (f *guardedFile) Sync() error     { return f.write(f.File.Sync) }
func (f *guardedFile) SyncData() error { return f.write(f.File.SyncData) }

func (f *guardedFile) SyncTo(length int64) (fullSync bool, err error) {
	err = f.write(func() (err error) { fullSync, err = f.File.SyncTo(length); return err })
	return fullSync, err
}

// Close is where a network file system reports that it is full.
func (f *guardedFile) Close() error {
	err := f.File.Close()
	if !disk.IsFull(err) {
		return err
	}
	return f.write(func() error { return err })
}
