// Swell runs the whole engine in one process, and holds the commands that ask it why.
package main

import (
	"os"

	"github.com/swell-io/swell/internal/app/cli"
	"github.com/swell-io/swell/internal/app/program"
)

func main() { os.Exit(program.Run(cli.Swell())) }
