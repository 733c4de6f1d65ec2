// Package matcherapp sets the matcher up from the settings.
package matcherapp

import (
	"context"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/app/wiring/datafolder"
	"github.com/swell-io/swell/internal/app/wiring/process"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/service/matcher"
)

// Service returns the matcher.
func Service(s *settings.Settings) process.Service {
	return process.Service{
		Role: process.Matcher, Short: "Read the log and decide", Permanent: matcher.ErrFolder,
		Flags:      []func(*pflag.FlagSet){s.DirFlags, s.MatcherFlags, s.NATSFlags, s.ShapeFlags, s.ServiceFlags},
		OpenFolder: func() (process.Folder, error) { return datafolder.Open(s.DataDir) },
		New:        newRunner,
	}
}

func newRunner(p *process.Process, log *eventlog.Log) (process.Runner, error) {
	partitions, err := p.Partitions(log.Shape)
	if err != nil {
		return nil, err
	}
	m := matcher.New(log, p.Leases(log, process.Matcher), matcher.Config{
		Dir:          filepath.Join(p.DataDir, "index"),
		Partitions:   partitions,
		Holder:       p.Name,
		Parallel:     p.Matcher.Parallel,
		Window:       p.Matcher.Window,
		CacheMiB:     p.Matcher.CacheMiB,
		NormalEvents: p.Matcher.NormalEvents,
		RefreshRate:  p.Matcher.RefreshRate,
	})
	return runner{m, p}, nil
}

// A runner is a matcher that logs the progress of its first sync.
type runner struct {
	*matcher.Matcher
	process *process.Process
}

func (r runner) Run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go showProgress(ctx, r.process.Unready, r.Total)
	return r.Matcher.Run(ctx)
}
