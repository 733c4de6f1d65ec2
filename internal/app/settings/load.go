package settings

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/pflag"
)

const prefix = "SWELL_"

// ConfigFlag adds --config, which Load reads.
func ConfigFlag(f *pflag.FlagSet) {
	f.String("config", "", "a YAML `file` of settings, each under its flag's name")
}

// Load fills those of the flags that are settings and have not been set yet.
// A file may hold the settings of other commands too, so that one serves every service.
func Load(flags *pflag.FlagSet) error {
	known := everyFlag()
	if err := checkVariables(known); err != nil {
		return err
	}
	path, _ := flags.GetString("config") // A command without the flag still heeds the variable.
	path = cmp.Or(path, os.Getenv(variable("config")))
	file, err := readFile(path, known)
	if err != nil {
		return fmt.Errorf("config file %s: %w", path, err)
	}
	flags.VisitAll(func(f *pflag.Flag) {
		if err != nil || f.Changed || known.Lookup(f.Name) == nil {
			return
		}
		source, values := "config file "+path+": "+f.Name, file[f.Name]
		if text := os.Getenv(variable(f.Name)); text != "" {
			source, values = variable(f.Name), []string{text}
		}
		err, f.Changed = set(f, source, values), values != nil
		if f.Changed {
			_ = flags.SetAnnotation(f.Name, loaded, nil) // The flag exists.
		}
	})
	return err
}

// loaded annotates a flag that Load has set.
const loaded = "swell.io/loaded"

// Typed reports whether a flag is on the command line, and not only in a variable or the config file.
func Typed(flags *pflag.FlagSet, name string) bool {
	if !flags.Changed(name) {
		return false
	}
	_, isLoaded := flags.Lookup(name).Annotations[loaded]
	return !isLoaded
}

func set(f *pflag.Flag, source string, values []string) error {
	for _, text := range values {
		if err := f.Value.Set(text); err != nil && f.Value.Type() == "bool" {
			return fmt.Errorf("%s: invalid value %q: want true or false", source, text)
		} else if err != nil {
			return fmt.Errorf("%s: invalid value %q: %w", source, text, err)
		}
	}
	return nil
}

func variable(name string) string {
	return prefix + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

// checkVariables refuses a misspelt setting. A SWELL_ variable that resembles no setting only gets a warning: it may
// be a script's own. Those that Kubernetes sets for a Service whose name starts with swell are ignored.
func checkVariables(known *pflag.FlagSet) error {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		rest, ours := strings.CutPrefix(name, prefix)
		key := strings.ToLower(strings.ReplaceAll(rest, "_", "-"))
		serviceLink := strings.Contains(name, "_SERVICE_") || strings.Contains(name+"_", "_PORT_")
		if !ours || serviceLink || name == variable(key) && (key == "config" || known.Lookup(key) != nil) {
			continue
		}
		if like := nearest(key, known); like != "" {
			return fmt.Errorf("unknown variable %s: did you mean %s?", name, variable(like))
		}
		slog.Warn("a variable is not one of Swell's settings, and is ignored", "variable", name)
	}
	return nil
}

// nearest returns the setting that key may be a typo of; "" if there is none.
func nearest(key string, known *pflag.FlagSet) (name string) {
	least := 1 + min(3, len(key)/3)
	known.VisitAll(func(f *pflag.Flag) {
		if d := levenshtein.ComputeDistance(key, f.Name); d < least {
			name, least = f.Name, d
		}
	})
	return name
}
