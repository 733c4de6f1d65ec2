// Package datafolder locks the data folder of a process, and stops the process's work while the disk is full.
package datafolder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/broker"
	"github.com/swell-io/swell/internal/infra/disk"
)

// checkFolderEvery is how soon a process notices that its disk is filling up, or has room again.
const checkFolderEvery = 250 * time.Millisecond

// A Folder holds a matcher's indexes, and the streams of an embedded NATS.
type Folder struct {
	dir     string
	release func() // Nil until the folder is locked.
	reason  atomic.Pointer[string]
}

// Open locks the folder. If its disk has no room even for that, WhileWritable waits for room, by when /healthz can say
// so.
func Open(dir string) (*Folder, error) {
	f := &Folder{dir: dir}
	if err := f.lock(); err != nil && !disk.IsFull(err) {
		return nil, err
	}
	return f, nil
}

// IsFull reports whether err comes from a full disk.
func (*Folder) IsFull(err error) bool { return disk.IsFull(err) }

// Spare returns how large something in the folder may grow that now takes used bytes.
func (f *Folder) Spare(used uint64) uint64 { return disk.Spare(f.dir, used) }

func (f *Folder) lock() (err error) {
	if f.release == nil {
		f.release, err = lock(f.dir)
	}
	return err
}

// Close unlocks the folder.
func (f *Folder) Close() {
	if f.release != nil {
		f.release()
	}
}

// Problem says why the folder cannot be written; "" if it can.
func (f *Folder) Problem() string {
	if reason := f.reason.Load(); reason != nil {
		return *reason
	}
	return ""
}

// setProblem takes nil for none.
func (f *Folder) setProblem(err error) {
	if err == nil {
		f.reason.Store(nil)
		folderFull.WithLabelValues().Set(0)
		return
	}
	f.reason.Store(new(Describe(f.dir, err)))
	folderFull.WithLabelValues().Set(1)
}

// Describe says what an error in writing to dir means to the user.
func Describe(dir string, err error) string {
	if disk.IsFull(err) {
		return fmt.Sprintf("the data folder %s is full (%v): make room on its disk", dir, err)
	}
	return fmt.Sprintf("the data folder %s cannot be written: %v", dir, err)
}

func cannotWrite(err error) bool { return disk.IsFull(err) || errors.Is(err, broker.ErrCannotWrite) }

// RunUntil calls run, and cancels it when check returns an error. That error is the folder's problem at once, since
// stopping the services can take seconds.
func (f *Folder) RunUntil(ctx context.Context, check func() error, run func(context.Context) error) error {
	running, cancel := context.WithCancel(ctx)
	defer cancel()
	result := make(chan error)
	go func() { result <- run(running) }()
	for tick := time.Tick(checkFolderEvery); ; {
		select {
		case err := <-result:
			return cmp.Or(check(), err) // What made run fail may be a consequence.
		case <-tick:
		}
		if err := check(); err != nil {
			f.setProblem(err)
			cancel()
			<-result
			return err
		}
	}
}

// WhileWritable calls run whenever the data folder has room, and stops it when the folder is full. A matcher thereby
// gives up its partitions, so that another can take them. It calls report each time that it begins to wait.
func (f *Folder) WhileWritable(ctx context.Context, report func(), run func(context.Context) error) error {
	low := func() error { return disk.CheckLow(f.dir) }
	// A disk can have some room, and yet too little for what is then written.
	for retry := backoff.New(time.Second, 30*time.Second); ; {
		if err := f.awaitRoom(ctx, report); err != nil {
			return err
		}
		began := time.Now()
		err := f.RunUntil(ctx, low, run)
		if ctx.Err() != nil || !cannotWrite(err) {
			return err
		}
		f.setProblem(err)
		report()
		if time.Since(began) > backoff.Stable {
			retry.Reset()
		}
		retry.Wait(ctx)
	}
}

// awaitRoom returns once the folder is locked and has room.
func (f *Folder) awaitRoom(ctx context.Context, report func()) error {
	for ; ctx.Err() == nil; backoff.Sleep(ctx, checkFolderEvery) {
		err := cmp.Or(f.lock(), disk.CheckRoom(f.dir))
		if disk.IsFull(err) {
			if f.Problem() == "" {
				f.setProblem(err)
				report()
			}
			continue
		}
		if err == nil && f.Problem() != "" {
			slog.Info("the data folder has room; going on")
		}
		f.setProblem(nil)
		return err
	}
	return context.Cause(ctx)
}

// folderFull has no labels. It is a vector so that only a process with a data folder exports it.
var folderFull = promauto.NewGaugeVec(prometheus.GaugeOpts{
	Name: "swell_data_folder_full", Help: "1 while the process waits because its data folder cannot be written.",
}, nil)
