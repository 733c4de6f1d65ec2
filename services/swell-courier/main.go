// Swell-courier delivers work to member clusters.
package main

import (
	"os"

	"github.com/swell-io/swell/internal/app/cli"
)

func main() { os.Exit(cli.Run(cli.Courier())) }
