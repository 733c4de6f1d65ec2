// Swell-matcher reads the log and decides.
package main

import (
	"os"

	"github.com/swell-io/swell/internal/app/cli"
)

func main() { os.Exit(cli.Run(cli.Matcher())) }
