// Package debug holds the commands that read an engine or its log and change neither:
// get, why, history, tail, replay, export, plan, diff, status, logs and ui. It also has drain, which reads the engine
// to follow the one change that it makes at the hub.
package debug

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/query/httpapi"
)

// Env is what the commands take from the program's settings.
type Env struct {
	// Flags adds those that say where the engine and the hub are.
	Flags func(*pflag.FlagSet)
	// Connect finds the engine.
	Connect func(*cobra.Command) (Source, error)
	// DecisionFlags adds the settings that affect decisions, for a plan without a log.
	DecisionFlags func(*pflag.FlagSet)
	// Settings reads those.
	Settings func(*cobra.Command) (*event.Settings, error)
	// Drain gives a member the taints of a drain, at the hub.
	Drain func(cmd *cobra.Command, cluster string) error
}

// A Source is an engine's log, with a function that lets go of it, or else its console.
type Source struct {
	Log     *eventlog.Log
	Close   func()
	Console *httpapi.Client
}

// Commands returns the commands.
func Commands(env Env) []*cobra.Command {
	return []*cobra.Command{
		get(env), why(env), showHistory(env), tail(env), replayLog(env), exportLog(env), planFiles(env), diff(env),
		status(env), logs(env), ui(env), drain(env),
	}
}

// An exitError ends the program with a status. Without a cause, the command has said all there is to say.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Error() string {
	if e.cause == nil {
		return ""
	}
	return e.cause.Error()
}

func (e exitError) Unwrap() error { return e.cause }

// ExitCode returns the status.
func (e exitError) ExitCode() int { return e.code }
