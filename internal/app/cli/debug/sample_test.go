package debug_test

import "testing"

// A real engine wrote this file, and users hold others like it. Never write it again: add a newer one beside it.
func TestAnExportOfFormat1CanStillBeRead(t *testing.T) {
	transcript{"testdata/format1.txt", func(args []string) result {
		return swell(t, "", append(args, "--log", "testdata/format1.zip")...)
	}}.check(t)
}
