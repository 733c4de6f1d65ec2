// Swell-binder writes decisions to the hub.
package main

import (
	"os"

	"github.com/swell-io/swell/internal/app/program"
	"github.com/swell-io/swell/internal/app/wiring/binderapp"
	"github.com/swell-io/swell/internal/app/wiring/process"
)

func main() { os.Exit(program.Run(process.Command(binderapp.Service))) }
