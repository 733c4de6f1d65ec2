// Package seeded makes property tests repeatable.
package seeded

import (
	"flag"
	"testing"
)

// Main is the TestMain of a package that uses rapid. It fixes the seed, so that CI tries the same inputs every time.
// A -rapid.seed on the command line wins, which is how `make properties` tries fresh inputs.
func Main(m *testing.M) {
	defaults := map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true", "rapid.shrinktime": "3s"}
	for name, value := range defaults {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}
