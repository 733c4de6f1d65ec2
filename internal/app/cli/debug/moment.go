package debug

import (
	"github.com/spf13/pflag"

	"github.com/swell-io/swell/internal/query"
)

func addMoment(f *pflag.FlagSet, into *query.Moment, name, usage string) {
	f.Var(into, name, usage+": "+query.MomentForms)
}

// addWindow adds --from and --until.
func addWindow(f *pflag.FlagSet, into *query.Window) {
	addMoment(f, &into.From, "from", "where to begin")
	addMoment(f, &into.Until, "until", "where to end")
}
