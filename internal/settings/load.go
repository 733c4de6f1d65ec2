package settings

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

const (
	prefix    = "SWELL_"
	delimiter = "::" // Viper's default, the dot, is part of a kind's name.
)

// ConfigFlag adds --config, which Load reads.
func ConfigFlag(f *pflag.FlagSet) {
	f.String("config", "", "a YAML `file` of settings, each under its flag's name")
}

// Load fills those of the flags that are settings and have not been set yet.
// A file may hold the settings of other commands too, so that one serves every service.
func Load(flags *pflag.FlagSet) error {
	known := pflag.NewFlagSet("", pflag.ContinueOnError)
	New().AllFlags(known)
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
	})
	return err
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

// checkVariables refuses a misspelt setting. A variable that is like none only gets a warning:
// it may be a script's own, or one that Kubernetes sets for a Service whose name starts with swell.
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
		slog.Warn("a variable is no setting of Swell's, and is ignored", "variable", name)
	}
	return nil
}

// nearest returns the setting that key may be a slip for; "" if there is none.
func nearest(key string, known *pflag.FlagSet) (name string) {
	least := 1 + min(3, len(key)/3)
	known.VisitAll(func(f *pflag.Flag) {
		if d := levenshtein.ComputeDistance(key, f.Name); d < least {
			name, least = f.Name, d
		}
	})
	return name
}

// readFile returns each setting's values as they would be written on the command line, all checked.
func readFile(path string, known *pflag.FlagSet) (map[string][]string, error) {
	if path == "" {
		return nil, nil //nolint:nilnil // No file, no settings.
	}
	v := viper.NewWithOptions(viper.KeyDelimiter(delimiter))
	v.SetConfigFile(path)
	v.SetConfigType("yaml")
	if err := v.ReadInConfig(); err != nil {
		return nil, err
	}
	file := map[string][]string{}
	for _, key := range slices.Sorted(slices.Values(v.AllKeys())) {
		name, _, _ := strings.Cut(key, delimiter)
		f := known.Lookup(name)
		if like := nearest(name, known); f == nil && like != "" {
			return nil, fmt.Errorf("unknown key %q: did you mean %s?", name, like)
		} else if f == nil {
			return nil, fmt.Errorf("unknown key %q: `swell up --help` lists the settings", name)
		}
		var err error
		if file[name], err = texts(v, f); err != nil {
			return nil, err
		}
		if err := set(f, name, file[name]); err != nil {
			return nil, err
		}
	}
	return file, nil
}

func texts(v *viper.Viper, f *pflag.Flag) ([]string, error) {
	switch kind := f.Value.Type(); value := v.Get(f.Name).(type) {
	case nil:
		return nil, fmt.Errorf("%s has no value", f.Name)
	case []any:
		if !slices.Contains([]string{kindPatterns, kindAPIs, kindWorkers, kindNames}, kind) {
			return nil, fmt.Errorf("%s takes one value, not a list", f.Name)
		}
		if len(value) == 0 && kind != kindWorkers {
			return []string{""}, nil // It replaces the default.
		}
		items := make([]string, len(value))
		for i, item := range value {
			if items[i] = fmt.Sprint(item); kind == kindPatterns {
				items[i] = `"` + strings.ReplaceAll(items[i], `"`, `""`) + `"`
			}
		}
		return items, nil
	case map[string]any:
		if kind != kindWorkers {
			return nil, fmt.Errorf("%s takes a value, not a map", f.Name)
		}
		var items []string
		for _, key := range slices.Sorted(maps.Keys(value)) {
			items = append(items, fmt.Sprintf("%s=%v", key, value[key]))
		}
		return items, nil
	}
	return []string{v.GetString(f.Name)}, nil
}
