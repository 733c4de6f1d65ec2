package cli

import (
	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/settings"
)

func members(*settings.Settings) []*cobra.Command { return nil }
