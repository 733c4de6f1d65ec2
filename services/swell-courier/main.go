// Swell-courier delivers work to member clusters.
package main

import (
	"os"

	"github.com/swell-io/swell/internal/app/cli"
	"github.com/swell-io/swell/internal/app/program"
)

func main() { os.Exit(program.Run(cli.Courier())) }
