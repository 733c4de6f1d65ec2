// Swell-binder writes decisions to the hub.
package main

import (
	"os"

	"github.com/swell-io/swell/internal/app/cli"
)

func main() { os.Exit(cli.Run(cli.Binder())) }
