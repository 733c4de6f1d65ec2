package debug

import (
	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/app/plaintext"
)

// AddOutput gives a command of another package the flag -o. The function that it returns prints an answer as this
// package's commands do. Without the flag it prints nothing, and returns false.
func AddOutput[T any](cmd *cobra.Command, kind string) func(answer T) (printed bool, err error) {
	var o output
	(&session{cmd: cmd}).addOutput(&o)
	return func(answer T) (bool, error) {
		if o == "" {
			return false, nil
		}
		return true, emit(plaintext.NewWriter(cmd.OutOrStdout()), o, kind, answer)
	}
}
