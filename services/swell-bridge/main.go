// Swell-bridge logs what the hub holds.
package main

import (
	"os"

	"github.com/swell-io/swell/internal/app/program"
	"github.com/swell-io/swell/internal/app/wiring/bridgeapp"
	"github.com/swell-io/swell/internal/app/wiring/process"
)

func main() { os.Exit(program.Run(process.Command(bridgeapp.Service))) }
