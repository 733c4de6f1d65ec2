package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const (
	internal   = "github.com/swell-io/swell/internal/"
	natsServer = "github.com/nats-io/nats-server"
	pebble     = "github.com/cockroachdb/pebble"
	core       = internal + "engine/core"
	commands   = internal + "app/cli"
	lua        = "github.com/yuin/gopher-lua"
)

// needs lists the large parts that a program links beside its own service. It links none of the others.
var needs = map[string][]string{
	"swell-agent":   {lua},
	"swell-binder":  {lua},
	"swell-bridge":  {},
	"swell-console": {lua, core},
	// Agents that pull connect to a NATS server in the courier. It runs the agents of the other members itself.
	"swell-courier": {lua, natsServer, internal + "service/agent"},
	"swell-matcher": {lua, core, pebble},
}

func TestEachServiceLinksOnlyWhatItNeeds(t *testing.T) {
	parts := []string{natsServer, pebble, core, commands, lua}
	for _, service := range folders(t, "../../internal/service") {
		parts = append(parts, internal+"service/"+service)
	}
	for _, program := range folders(t, "..") {
		service, ok := strings.CutPrefix(program, "swell-")
		if !ok {
			continue
		}
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			listed, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "../"+program).Output()
			if err != nil {
				t.Fatalf("go list: %v", err)
			}
			for _, part := range parts {
				linked := strings.Contains(string(listed), part+"\n") || strings.Contains(string(listed), part+"/")
				needed := part == internal+"service/"+service || slices.Contains(needs[program], part)
				if linked != needed {
					t.Errorf("links %s: got %t, want %t", part, linked, needed)
				}
			}
		})
	}
}

func folders(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}
