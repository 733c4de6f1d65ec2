// Swell runs the whole engine in one process, and holds the commands that ask it why.
package main

import (
	"os"

	"github.com/swell-io/swell/internal/app/cli"
)

func main() { os.Exit(cli.Run(cli.Swell())) }
