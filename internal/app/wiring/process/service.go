package process

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/swell-io/swell/internal/app/program"
	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/infra/eventlog"
)

// A Role names a service, in its program's name, its metrics and its NATS subjects.
type Role string

// The services that a process treats specially. Any other name is a Role too.
const (
	Bridge  Role = "bridge"
	Matcher Role = "matcher"
	Binder  Role = "binder"
	Courier Role = "courier"
)

// A Service tells a Process how to run one of Swell's services. Its functions are called in the order of the fields,
// after the settings are loaded. All but New may be nil.
//
// To add a service, write a package like wiring/binderapp, a main that passes it to Command, and a line in wiring.Up.
type Service struct {
	Role Role
	// Short and Flags are the help text and the settings of its own program.
	Short string
	Flags []func(*pflag.FlagSet)
	// UsesHub makes the process set Process.Hub, and wait until the hub has Swell's CRDs.
	UsesHub bool
	// OnlyReads says that it has the NATS rights of the commands. Its own program then uses their inbox, and waits for
	// another service to create the log.
	OnlyReads bool
	// Permanent is an error of the service that ends the process, since a restart would not cure it.
	Permanent error

	// Check refuses bad settings.
	Check func() error
	// OpenFolder locks the data folder. At most one service of a process has it.
	OpenFolder func() (Folder, error)
	// Start makes what lasts as long as the process, such as clients and listeners. It must not wait for the hub.
	Start func(ctx context.Context, p *Process) (stop func(), err error)
	// Background runs in a goroutine, from when the hub has been checked.
	Background func(ctx context.Context, p *Process)
	// New is called each time the log is opened: at the start, and after any service of the process has failed.
	New func(p *Process, log *eventlog.Log) (Runner, error)
}

// A Runner is a service at work on one log.
type Runner interface {
	Run(ctx context.Context) error
	// Unready says why the service has not caught up; "" if it has.
	Unready() string
}

// Command returns the command of a program that runs one service.
func Command(describe func(*settings.Settings) Service) *cobra.Command {
	s := settings.New()
	service := describe(s)
	cmd := program.NewRoot("swell-"+string(service.Role), service.Short, s)
	cmd.Args, cmd.CompletionOptions.DisableDefaultCmd, cmd.Flags().SortFlags = cobra.NoArgs, true, false
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return RunOne(cmd.Context(), s, service) }
	for _, define := range service.Flags {
		define(cmd.Flags())
	}
	return cmd
}
