package rig

import (
	"testing"

	"github.com/swell-io/swell/internal/app"
	"github.com/swell-io/swell/internal/eventlog"
	"github.com/swell-io/swell/internal/settings"
)

// Attach finds the log of the engine that runs in dir, as a command does.
func Attach(tb testing.TB, dir string) (log *eventlog.Log, detach func()) {
	tb.Helper()
	s := settings.New()
	s.DataDir = dir
	log, detach, err := app.Attach(tb.Context(), s)
	Must(tb, err)
	return log, detach
}
