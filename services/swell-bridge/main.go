// Swell-bridge logs what the hub holds.
package main

import (
	"os"

	"github.com/swell-io/swell/internal/app/cli"
)

func main() { os.Exit(cli.Run(cli.Bridge())) }
