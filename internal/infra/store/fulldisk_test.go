package store

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/swell-io/swell/internal/infra/disk"
)

// fillsAt returns a view of a file system that is full from its nth write on, and counts the writes that were tried.
func fillsAt(base vfs.FS, n int64) (vfs.FS, *atomic.Int64) {
	var writes atomic.Int64
	return errorfs.Wrap(base, errorfs.InjectorFunc(func(op errorfs.Op) error {
		switch op.Kind {
		case errorfs.OpCreate, errorfs.OpRename, errorfs.OpFileWrite, errorfs.OpFileSync, errorfs.OpFileSyncData:
			if writes.Add(1) >= n {
				return syscall.ENOSPC
			}
		default:
		}
		return nil
	})), &writes
}

// commitAndSave makes commit i set the key i, and the cursor to i. There are enough of them for a compaction.
func commitAndSave(s *Store) error {
	for i := range uint64(10) {
		s.Set(fmt.Append(nil, "key", i), make([]byte, 100))
		s.Set([]byte("cursor"), binary.BigEndian.AppendUint64(nil, i))
		if err := s.Commit(); err != nil {
			return err
		}
		if err := s.db.Flush(); err != nil {
			return err
		}
	}
	return s.Err()
}

// Without the guard Pebble ends the process at some of these writes, and never returns from Flush at others.
func TestTheDiskFillsAtEachWriteInTurn(t *testing.T) {
	for n := int64(1); ; n++ {
		base := vfs.NewMem()
		filling, writes := fillsAt(base, n)
		s, err := openOn(filling, "index", nil)
		if err == nil {
			err = commitAndSave(s)
			check(t, s.Close())
			err = cmp.Or(err, s.fs.err())
		}
		if writes.Load() < n {
			check(t, err)
			t.Logf("a run has %d writes", writes.Load())
			return
		}
		if !disk.IsFull(err) {
			t.Fatalf("full at write %d: got %v, want a full disk", n, err)
		}
		if tries := writes.Load() - n; tries > 3 {
			t.Errorf("full at write %d: %d more were tried", n, tries)
		}

		s, err = openOn(base, "index", nil)
		if err != nil {
			t.Fatalf("full at write %d, and then with room: %v", n, err)
		}
		want := 0
		if cursor, ok := s.Get([]byte("cursor")); ok {
			want = int(binary.BigEndian.Uint64(cursor)) + 1
		}
		if got := len(scan(s, []byte("key"), nil)); got != want {
			t.Errorf("full at write %d: the store has %d keys, and its cursor says %d", n, got, want)
		}
		check(t, commitAndSave(s))
		check(t, s.Close())
	}
}
