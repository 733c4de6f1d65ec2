// Swell-courier delivers work to member clusters.
package main

import (
	"os"

	"github.com/swell-io/swell/internal/app/program"
	"github.com/swell-io/swell/internal/app/wiring/courierapp"
	"github.com/swell-io/swell/internal/app/wiring/process"
)

func main() { os.Exit(program.Run(process.Command(courierapp.Service))) }
