// Swell-matcher reads the log and decides.
package main

import (
	"os"

	"github.com/swell-io/swell/internal/app/program"
	"github.com/swell-io/swell/internal/app/wiring/matcherapp"
	"github.com/swell-io/swell/internal/app/wiring/process"
)

func main() { os.Exit(program.Run(process.Command(matcherapp.Service))) }
