package debug

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/swell-io/swell/internal/app/plaintext"
	"github.com/swell-io/swell/internal/engine/delivery"
)

// outputFormat is the version of what -o json and -o yaml print. Within one, fields are only added.
const outputFormat = 1

// An output is the flag -o of a command that prints for people unless it is set.
type output string

func (o *output) String() string { return string(*o) }
func (*output) Type() string     { return "format" }

func (o *output) Set(text string) error {
	if text != "json" && text != "yaml" {
		return errors.New("want json or yaml")
	}
	*o = output(text)
	return nil
}

func (s *session) addOutput(o *output) {
	s.cmd.Flags().VarP(o, "output", "o", "print for programs: json or yaml")
	s.completeFlag("output", cobra.FixedCompletions([]string{"json", "yaml"}, cobra.ShellCompDirectiveNoFileComp))
}

// A document is a value with the fields format and kind in front.
type document[T any] struct {
	Format int    `json:"format"`
	Kind   string `json:"kind"`
	Value  T      `json:",embed"` //nolint:staticcheck // The option is json v2's.
}

// emit prints a command's one answer.
func emit[T any](w io.Writer, o output, kind string, value T) error {
	return encode(w, o, document[T]{outputFormat, kind, value}, "", jsontext.WithIndent("  "))
}

// stream prints one of many: a line of JSON, or a document of YAML.
func stream[T any](w io.Writer, o output, kind string, value T) error {
	return encode(w, o, document[T]{outputFormat, kind, value}, "---\n")
}

func encode[T any](w io.Writer, o output, value T, separator string, options ...json.Options) error {
	text, err := json.Marshal(value, append(options, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))...)
	if err != nil {
		return err
	}
	if o == "json" {
		_, err = fmt.Fprintf(w, "%s\n", text)
		return err
	}
	// YAML refuses as input the controls that JSON lets pass.
	text, err = yaml.JSONToYAML([]byte(plaintext.Text(string(text))))
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s", separator, text)
	}
	return err
}

// columns aligns what is written with tabs, as kubectl does. Flush it.
func columns(w io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(w, 0, 0, 3, ' ', 0) }

// count gives a number with its noun, which takes an s.
func count[N int | int32 | uint64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.FormatInt(int64(n), 10) + " " + noun + "s"
}

// A sheet prints labelled facts, some of several lines.
type sheet struct{ to io.Writer }

// fact prints nothing where there are no lines.
func (s sheet) fact(label string, lines ...string) {
	for _, line := range lines {
		if line != "" {
			printf(s.to, "  %-13s%s\n", label, line)
			label = ""
		}
	}
}

// is turns a state into a predicate, such as "is bound" or "has failed".
func is[S ~string](state S) string {
	switch delivery.CopyState(state) {
	case delivery.Failed:
		return "has failed"
	case delivery.Conflict:
		return "is in conflict"
	default:
		return "is " + string(state)
	}
}

// some names the first few of many; with a limit of 0, all.
func some(names []string, limit int) string {
	if limit > 0 && len(names) > limit {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
	}
	return strings.Join(names, ", ")
}

// describe returns a line for each thing, up to limit if that is not 0, and "and N more" for the rest of total.
func describe[T any](things []T, total, limit int, line func(T) string) []string {
	var lines []string
	for _, t := range things {
		if limit > 0 && len(lines) == limit {
			break
		}
		lines = append(lines, line(t))
	}
	if total > len(lines) {
		lines = append(lines, fmt.Sprintf("and %d more", total-len(lines)))
	}
	return lines
}
