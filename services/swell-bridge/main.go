// Swell-bridge logs what the hub holds.
package main

import (
	"os"

	"github.com/swell-io/swell/internal/app/cli"
	"github.com/swell-io/swell/internal/app/program"
)

func main() { os.Exit(program.Run(cli.Bridge())) }
