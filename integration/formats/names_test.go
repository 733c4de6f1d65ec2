package formats

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/integration/rig"
)

// This file lists the names that users' scripts and dashboards rely on, one a line, each with its type.

func TestReleasedFlagsStay(t *testing.T) {
	var today []string
	for _, name := range []string{"swell", "swell-bridge", "swell-matcher", "swell-binder", "swell-courier"} {
		today = append(today, flagsOf(t, name)...)
	}
	forEachRelease(t, func(t *testing.T, sample string) {
		t.Helper()
		rig.Must(t, missing(filepath.Join(sample, "flags.txt"), today))
	})
}

var (
	commandsSection = regexp.MustCompile(`(?s)\nAvailable Commands:\n(.*?)\n\n`)
	flagLine        = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)( \S+)?  `)
)

// flagsOf lists a command, its subcommands and their flags as the help shows them, such as
// "swell up --shard-count int". A flag without a type is a switch.
func flagsOf(t *testing.T, command ...string) []string {
	t.Helper()
	status, help := rig.Run(t, program(command[0]), slices.Concat(command[1:], []string{"--help"})...)
	name := strings.Join(command, " ")
	rig.Must(t, rig.Want("the exit status of "+name+" --help", status, 0))
	lines := []string{name}
	_, flags, _ := strings.Cut(help, "\nFlags:\n")
	for _, match := range flagLine.FindAllStringSubmatch(flags, -1) {
		short, long, kind := match[1], match[2], match[3]
		lines = append(lines, name+" "+long+kind)
		if short != "" {
			lines = append(lines, name+" "+short+" is "+long)
		}
	}
	for _, section := range commandsSection.FindAllStringSubmatch(help, 1) {
		for line := range strings.Lines(section[1]) {
			if sub := strings.Fields(line)[0]; sub != "help" && sub != "completion" { // These two are cobra's.
				lines = append(lines, flagsOf(t, slices.Concat(command, []string{sub})...)...)
			}
		}
	}
	return lines
}

var (
	metricType  = regexp.MustCompile(`(?m)^# TYPE (swell_\w+) (\w+)$`)
	metricLabel = regexp.MustCompile(`[{,](\w+)="`)
	series      = regexp.MustCompile(`(?m)^(swell_\w+?)(?:_bucket|_sum|_count)?(\{.*\}) \S+$`)
)

// metricsOf lists the metrics of a page of /metrics as "NAME TYPE", and their labels as "NAME{LABEL}".
func metricsOf(page string) (lines []string) {
	for _, match := range metricType.FindAllStringSubmatch(page, -1) {
		lines = append(lines, match[1]+" "+match[2])
	}
	for _, match := range series.FindAllStringSubmatch(page, -1) {
		for _, label := range metricLabel.FindAllStringSubmatch(match[2], -1) {
			lines = append(lines, match[1]+"{"+label[1]+"}")
		}
	}
	return lines
}

// documents returns the JSON documents that a command printed, without its notes.
func documents(output string) (all []gjson.Result) {
	for output = "\n" + output; ; {
		start := strings.Index(output, "\n{")
		if start < 0 {
			return all
		}
		document := gjson.Parse(output[start:]).Get("@ugly")
		all, output = append(all, document), output[start+1:]
	}
}

// fieldsOf lists the fields of a JSON value with their types, such as "why .copies[].cluster string". Where a field is
// one of a few words that scripts compare it with, the word is listed too.
func fieldsOf(path string, value gjson.Result) (lines []string) {
	kind := strings.ToLower(value.Type.String())
	switch {
	case value.IsArray():
		kind = "array"
	case value.IsObject():
		kind = "object"
	case value.IsBool():
		kind = "boolean"
	}
	lines = append(lines, strings.TrimSpace(path)+" "+kind)
	switch {
	case objectField.MatchString(path):
	case wordField.MatchString(path):
		lines = append(lines, fmt.Sprintf("%s = %s", path, value.Raw))
	case value.IsArray():
		for _, item := range value.Array() {
			lines = append(lines, fieldsOf(path+"[]", item)...)
		}
	case value.IsObject():
		for key, field := range value.Map() {
			lines = append(lines, fieldsOf(path+"."+key, field)...)
		}
	}
	return lines
}

var (
	// objectField matches where a part of a Kubernetes object is printed, whose fields are the user's.
	objectField = regexp.MustCompile(
		`\.(body|metadata|labels|spec|data|status|changes\[]\.(from|to))$| \.items\[]\.rules$`)
	wordField = regexp.MustCompile(` \.(kind|format)$|\.(state|verb|result|health|action|mode)$`)
)

func TestOnlyLostNamesAreReported(t *testing.T) {
	fields := func(output string) (lines []string) {
		for _, document := range documents(output) {
			lines = append(lines, fieldsOf("why ", document)...)
		}
		return lines
	}
	const (
		answer = `{"copies": [{"state": "held", "replicas": 2}]}`
		page   = "# TYPE swell_lag gauge\nswell_lag{partition=\"0\"} 1\n"
	)
	for _, c := range []struct {
		list                  func(string) []string
		released, today, lost string
	}{
		{fields, answer, "A note.\n" + `{"age": 1, "copies": [{"state": "held"}, {"replicas": 3}]}`, ""},
		{fields, answer, `{"copies": [{"state": "held"}]}`, "why .copies[].replicas number"},
		{fields, answer, `{"copies": [{"state": "held", "replicas": "2"}]}`, "why .copies[].replicas number"},
		{fields, answer, `{"copies": [{"state": "braked", "replicas": 2}]}`, `why .copies[].state = "held"`},
		{metricsOf, page, "# TYPE swell_lag gauge\nswell_lag{hub=\"a\",partition=\"1\"} 7\n", ""},
		{metricsOf, page, strings.ReplaceAll(page, "gauge", "counter"), "swell_lag gauge"},
		{metricsOf, page, strings.ReplaceAll(page, "partition", "shard"), "swell_lag{partition}"},
	} {
		file := filepath.Join(t.TempDir(), "names.txt")
		rig.Must(t, os.WriteFile(file, []byte(strings.Join(c.list(c.released), "\n")), 0o600))
		_, lost, _ := strings.Cut(fmt.Sprint(compare(file, c.list(c.today))), "\n\t")
		if lost != c.lost {
			t.Errorf("from %s to %s: got the loss %q, want %q", c.released, c.today, lost, c.lost)
		}
	}
}
