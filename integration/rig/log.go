package rig

import (
	"testing"

	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/app/wiring"
	"github.com/swell-io/swell/internal/infra/eventlog"
)

// Attach finds the log of the engine that runs in dir, as a command does.
func Attach(tb testing.TB, dir string) (log *eventlog.Log, detach func()) {
	tb.Helper()
	s := settings.New()
	s.DataDir = dir
	log, detach, err := wiring.Attach(tb.Context(), s)
	Must(tb, err)
	return log, detach
}
