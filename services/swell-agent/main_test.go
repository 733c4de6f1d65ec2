package main

import (
	"os/exec"
	"strings"
	"testing"
)

func TestItLinksNeitherANATSServerNorPebble(t *testing.T) {
	linked, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil || !strings.Contains(string(linked), "github.com/nats-io/nats.go\n") {
		t.Fatalf("its packages are not listed: %v", err)
	}
	for _, module := range []string{"github.com/nats-io/nats-server", "github.com/cockroachdb/pebble"} {
		if strings.Contains(string(linked), module) {
			t.Errorf("it links %s", module)
		}
	}
}
