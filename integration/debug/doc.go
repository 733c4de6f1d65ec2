// Package debug tests the debugging commands as users run them: as programs, beside a real engine and hub.
package debug
