// Package disk says whether the file system of a folder has room.
//
// Swell stops writing a little before the disk is full, since NATS and Pebble both need some room to close cleanly.
// Three levels follow from one unit, which is 8 MiB, or 1/32 of a file system that is smaller than 256 MiB:
//
//	Free space     What happens
//	below 4 units  a log on this disk gives up history (Spare)
//	below 1 unit   the process stops its services (CheckLow)
//	from 2 units   it starts them again (CheckRoom)
package disk

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// ErrFull says that a disk has too little room.
var ErrFull = errors.New("too little space is free")

// IsFull reports whether err comes from a full disk or from a quota.
func IsFull(err error) bool {
	return errors.Is(err, ErrFull) || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// measure returns zeros for a file system that does not say how large it is. Only failed writes tell of that one.
func measure(dir string) (free, unit uint64) {
	usage, err := vfs.Default.GetDiskUsage(dir)
	if err != nil {
		return 0, 0
	}
	return usage.AvailBytes, min(8<<20, usage.TotalBytes/32)
}

func require(dir string, units uint64) error {
	free, unit := measure(dir)
	if free >= units*unit {
		return nil
	}
	return fmt.Errorf("%w; Swell needs %d KiB", ErrFull, 2*unit>>10)
}

// CheckLow returns ErrFull if writing to dir should stop. It writes nothing.
func CheckLow(dir string) error { return require(dir, 1) }

// CheckRoom returns an error for which IsFull is true, unless writing to dir may start. It writes a small file, since
// the free space shows neither a quota nor a lack of inodes. Other errors are left to whoever writes next.
func CheckRoom(dir string) error {
	if err := require(dir, 2); err != nil {
		return err
	}
	err := probe(dir)
	if !IsFull(err) {
		return nil
	}
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		return path.Err // Without the probe's name, which means nothing to the user.
	}
	return err
}

func probe(dir string) error {
	file, err := os.CreateTemp(dir, "probe")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(make([]byte, 64<<10))
	return cmp.Or(err, file.Close())
}

// Spare returns how large something in dir may grow that now takes used bytes; zero if that is not known.
// It is never less than the room that is kept free, since deleting so little would not help.
func Spare(dir string, used uint64) uint64 {
	free, unit := measure(dir)
	if unit == 0 {
		return 0
	}
	kept := 4 * unit
	return max(used+free, 2*kept) - kept
}
