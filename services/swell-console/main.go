// Swell-console serves the web console and its API.
package main

import (
	"os"

	"github.com/swell-io/swell/internal/app/program"
	"github.com/swell-io/swell/internal/app/wiring/consoleapp"
	"github.com/swell-io/swell/internal/app/wiring/process"
)

func main() { os.Exit(program.Run(process.Command(consoleapp.Service))) }
