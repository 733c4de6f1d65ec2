package process

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/nats-io/nats.go"

	"github.com/swell-io/swell/internal/infra/eventlog"
)

// A Folder is a datafolder.Folder, which has the documentation. That package links parts of Pebble.
type Folder interface {
	Problem() string
	IsFull(err error) bool
	Spare(used uint64) uint64
	WhileWritable(ctx context.Context, report func(), run func(context.Context) error) error
	RunUntil(ctx context.Context, check func() error, run func(context.Context) error) error
	Close()
}

// An EmbeddedNATS is an embedded.Server.
type EmbeddedNATS interface {
	Dial(name string) (*nats.Conn, error)
	Err() error
	Close()
}

// Embed starts a NATS server that keeps its streams in dir.
type Embed func(dir string) (EmbeddedNATS, error)

// folderProblem says why the data folder cannot be written; "" if it can, or if the process has none.
func (p *Process) folderProblem() string {
	if p.folder == nil {
		return ""
	}
	return p.folder.Problem()
}

func (p *Process) whileWritable(ctx context.Context, run func(context.Context) error) error {
	return p.folder.WhileWritable(ctx, func() {
		p.setUnready("it is starting again")
		slog.Error("stopped until the data folder can be written", "reason", p.folder.Problem(), "http", p.url)
	}, run)
}

// answerStorage tells `swell status` of a full data folder or of a log that refuses messages, until stop is called.
func (p *Process) answerStorage(ctx context.Context) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	go eventlog.AnswerStorage(ctx, p.conn, p.Log.Prefix, func() eventlog.StorageProblem {
		var refusal eventlog.Refusal
		if log := p.log.Load(); log != nil {
			refusal, _ = log.Refusal()
		}
		return eventlog.StorageProblem{Process: p.Name, Reason: cmp.Or(p.folder.Problem(), refusal.Reason)}
	})
	return stop
}
