// Package seeded makes property tests repeatable.
package seeded

import (
	"flag"
	"testing"
)

// Main is the TestMain of a package that uses rapid. To search further: go test -rapid.seed 0 -rapid.checks 5000.
func Main(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true", "rapid.shrinktime": "3s"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}
