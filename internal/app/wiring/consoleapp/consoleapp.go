// Package consoleapp sets the console up from the settings.
package consoleapp

import (
	"context"
	"errors"
	"log/slog"

	"github.com/spf13/pflag"

	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/app/wiring/process"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/infra/hubauth"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/service/console"
)

// Service returns the console.
func Service(s *settings.Settings) process.Service {
	var a app
	return process.Service{
		Role: "console", Short: "Serve the web console and its API", OnlyReads: true,
		Flags: []func(*pflag.FlagSet){s.HubFlags, s.ConsoleFlags, s.NATSFlags, s.ProcessFlags},
		// The hub's identity is checked against the log's, so that one hub's rights never open another's log.
		UsesHub: true,
		Check:   func() error { return config(s).Check() },
		Start:   a.start, New: a.newRunner,
	}
}

// CheckAbsent refuses the console's settings in a process that has no console.
func CheckAbsent(s *settings.Settings) error {
	if c := s.Console; c.Cert != "" || c.Key != "" || c.BehindProxy {
		return errors.New("the console's settings need --console-address")
	}
	return nil
}

func config(s *settings.Settings) console.Config {
	c := s.Console
	return console.Config{
		Address: c.Address, Cert: c.Cert, Key: c.Key, BehindProxy: c.BehindProxy, ReplayLimit: uint64(c.ReplayLimit),
	}
}

// An app holds the listener, which outlasts a restart of the services.
type app struct{ console *console.Console }

func (a *app) start(ctx context.Context, p *process.Process) (stop func(), err error) {
	// The process's own config may not POST in shadow. A review is a POST, though the hub stores none.
	hubConfig, err := kube.LoadConfig(p.Kubeconfig, p.Context)
	if err != nil {
		return nil, err
	}
	hub, err := hubauth.New(hubConfig)
	if err != nil {
		return nil, err
	}
	if a.console, err = console.Listen(ctx, hub, config(p.Settings)); err != nil {
		return nil, err
	}
	slog.Info("serving the console", "url", a.console.URL)
	return a.console.Close, nil
}

func (a *app) newRunner(_ *process.Process, log *eventlog.Log) (process.Runner, error) {
	return runner{a.console, log}, nil
}

type runner struct {
	console *console.Console
	log     *eventlog.Log
}

func (r runner) Run(ctx context.Context) error {
	r.console.Serve(ctx, r.log)
	return context.Cause(ctx)
}

func (runner) Unready() string { return "" }
