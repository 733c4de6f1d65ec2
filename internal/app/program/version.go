package program

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/infra/pull"
	"github.com/swell-io/swell/internal/model/event"
)

// version is set by the linker. Without it the module's version is used, which `go install` records.
var version string

// Version returns that of the programs.
func Version() string {
	module := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok {
		module = cmp.Or(info.Main.Version, module)
	}
	return cmp.Or(version, module)
}

func describeVersion() string {
	return fmt.Sprintf("%s (%s %s/%s, log format %d, index format %d, agent protocol %d)",
		Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH, event.Format, index.Format, pull.Protocol)
}

func printVersion() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintln(cmd.OutOrStdout(), cmd.Root().Name(), describeVersion())
		},
	}
}
