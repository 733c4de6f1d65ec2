package wiring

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
	"github.com/swell-io/swell/internal/infra/broker/embedded"
	"github.com/swell-io/swell/internal/infra/disk"
	"github.com/swell-io/swell/internal/infra/eventlog"
)

// checkFolderEvery is how soon a process notices that its disk is filling up, or has room again.
const checkFolderEvery = 250 * time.Millisecond

// A dataFolder holds a matcher's indexes, and the streams of an embedded NATS.
type dataFolder struct {
	dir     string
	release func() // Nil until the folder is locked.
	reason  atomic.Pointer[string]
}

func (f *dataFolder) lock() (err error) {
	if f.release == nil {
		f.release, err = lock(f.dir)
	}
	return err
}

func (f *dataFolder) unlock() {
	if f.release != nil {
		f.release()
	}
}

// problem says why the folder cannot be written; "" if it can, or if the process has none.
func (f *dataFolder) problem() string {
	if f == nil {
		return ""
	}
	if reason := f.reason.Load(); reason != nil {
		return *reason
	}
	return ""
}

// setProblem takes nil for none.
func (f *dataFolder) setProblem(err error) {
	if err == nil {
		f.reason.Store(nil)
		folderFull.WithLabelValues().Set(0)
		return
	}
	f.reason.Store(new(folderProblem(f.dir, err)))
	folderFull.WithLabelValues().Set(1)
}

func folderProblem(dir string, err error) string {
	if disk.IsFull(err) {
		return fmt.Sprintf("the data folder %s is full (%v): make room on its disk", dir, err)
	}
	return fmt.Sprintf("the data folder %s cannot be written: %v", dir, err)
}

func cannotWrite(err error) bool { return disk.IsFull(err) || errors.Is(err, embedded.ErrCannotWrite) }

// runUntil calls run, and cancels it when check returns an error. That error is the folder's problem at once, since
// stopping the services can take seconds.
func (f *dataFolder) runUntil(ctx context.Context, check func() error, run func(context.Context) error) error {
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

// whileWritable calls run whenever the data folder has room, and stops it when the folder is full. A matcher thereby
// gives up its partitions, so that another can take them.
func (p *process) whileWritable(ctx context.Context, run func(context.Context) error) error {
	low := func() error { return disk.CheckLow(p.DataDir) }
	// A disk can have some room, and yet too little for what is then written.
	for retry := backoff.New(time.Second, 30*time.Second); ; {
		if err := p.awaitRoom(ctx); err != nil {
			return err
		}
		began := time.Now()
		err := p.folder.runUntil(ctx, low, run)
		if ctx.Err() != nil || !cannotWrite(err) {
			return err
		}
		p.setUnready("it is starting again")
		p.reportFull(err)
		if time.Since(began) > backoff.Stable {
			retry.Reset()
		}
		retry.Wait(ctx)
	}
}

// awaitRoom returns once the folder is locked and has room.
func (p *process) awaitRoom(ctx context.Context) error {
	for ; ctx.Err() == nil; backoff.Sleep(ctx, checkFolderEvery) {
		err := cmp.Or(p.folder.lock(), disk.CheckRoom(p.DataDir))
		if disk.IsFull(err) {
			if p.folder.problem() == "" {
				p.reportFull(err)
			}
			continue
		}
		if err == nil && p.folder.problem() != "" {
			slog.Info("the data folder has room; going on")
		}
		p.folder.setProblem(nil)
		return err
	}
	return context.Cause(ctx)
}

func (p *process) reportFull(err error) {
	p.folder.setProblem(err)
	slog.Error("stopped until the data folder can be written", "reason", p.folder.problem(), "http", p.url)
}

// answerStorage tells `swell status` of a full data folder or of a log that refuses messages, until stop is called.
func (p *process) answerStorage(ctx context.Context) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	go eventlog.AnswerStorage(ctx, p.conn, p.Log.Prefix, func() eventlog.StorageProblem {
		var refusal eventlog.Refusal
		if log := p.log.Load(); log != nil {
			refusal, _ = log.Refusal()
		}
		return eventlog.StorageProblem{Process: p.name, Reason: cmp.Or(p.folder.problem(), refusal.Reason)}
	})
	return stop
}

// folderFull has no labels. It is a vector so that only a process with a data folder exports it.
var folderFull = promauto.NewGaugeVec(prometheus.GaugeOpts{
	Name: "swell_data_folder_full", Help: "1 while the process waits because its data folder cannot be written.",
}, nil)
