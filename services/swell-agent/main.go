// Swell-agent runs in a member cluster, and pulls its work from the hub.
package main

import (
	"os"

	"github.com/swell-io/swell/internal/app/agentcli"
	"github.com/swell-io/swell/internal/app/program"
)

func main() { os.Exit(program.Run(agentcli.Command())) }
