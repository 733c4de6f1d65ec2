package settings

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

// The sources of one run. Variables and flags are separated by spaces.
type sources struct{ file, variables, flags string }

func (in sources) load(t *testing.T, define func(*Settings, *pflag.FlagSet)) (*Settings, error) {
	t.Helper()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, prefix) {
			t.Setenv(name, "")
		}
	}
	path := filepath.Join(t.TempDir(), "swell.conf")
	if err := os.WriteFile(path, []byte(in.file), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SWELL_CONFIG", path)
	for entry := range strings.FieldsSeq(in.variables) {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
	s, flags := New(), pflag.NewFlagSet("", pflag.ContinueOnError)
	ConfigFlag(flags)
	define(s, flags)
	if err := flags.Parse(strings.Fields(in.flags)); err != nil {
		return nil, err
	}
	return s, Load(flags)
}

func TestValues(t *testing.T) {
	type show func(*Settings) string
	var (
		window     show = func(s *Settings) string { return fmt.Sprint(s.Matcher.Window) }
		token      show = func(s *Settings) string { return s.NATS.Token }
		deps       show = func(s *Settings) string { return fmt.Sprint(s.decisions.GetPropagateDeps()) }
		namespaces show = func(s *Settings) string { return fmt.Sprint(s.decisions.GetSkippedNamespaces()) }
		workers    show = func(s *Settings) string { return fmt.Sprint(s.Binder.Kinds) }
		apis       show = func(s *Settings) string { return fmt.Sprint(len(s.Bridge.Skipped)) }
		retention  show = func(s *Settings) string { return fmt.Sprint(s.Bridge.Retention) }
		dedicated  show = func(s *Settings) string { return fmt.Sprint(s.Log.Dedicated, s.Log.Dedicated != nil) }
	)
	for name, c := range map[string]struct {
		sources
		show
		want string
	}{
		"the default":             {sources{}, window, "128"},
		"a file":                  {sources{file: "decision-window: 1"}, window, "1"},
		"a variable over a file":  {sources{"decision-window: 1", "SWELL_DECISION_WINDOW=2", ""}, window, "2"},
		"a flag over both":        {sources{"decision-window: 1", "SWELL_DECISION_WINDOW=2", "--decision-window=128"}, window, "128"},
		"an empty variable":       {sources{"decision-window: 1", "SWELL_DECISION_WINDOW=", ""}, window, "1"},
		"--config over its own":   {sources{file: "decision-window: 1", flags: "--config=" + os.DevNull}, window, "128"},
		"others' variables":       {sources{variables: "SWELL_NATS_PORT=tcp://x SWELL_NATS_SERVICE_HOST=x SWELL_MY_SCRIPT=1"}, window, "128"},
		"false over a default":    {sources{file: "propagate-deps: false"}, deps, "false"},
		"saved on Windows":        {sources{file: "\ufeff# Hub\r\nDecision-Window: 7\r\n"}, window, "7"},
		"several documents":       {sources{file: "---\nlog-level: warn\n---\ndecision-window: 7\n---\n"}, window, "7"},
		"no octal":                {sources{file: "decision-window: 010"}, window, "10"},
		"text like a number":      {sources{file: "nats-token: 0123"}, token, "0123"},
		"text like a date":        {sources{file: "nats-token: 2026-01-31"}, token, "2026-01-31"},
		"an alias":                {sources{file: "context: &a 1.10\nnats-token: *a"}, token, "1.10"},
		"a list over a default":   {sources{file: "skipped-propagating-namespaces: ['a{1,2}', b]"}, namespaces, "[a{1,2} b]"},
		"an empty list":           {sources{file: "skipped-propagating-namespaces: []"}, namespaces, "[]"},
		"a repeated flag":         {sources{flags: `--skipped-propagating-namespaces=a,"b{1,2}", --skipped-propagating-namespaces=c`}, namespaces, "[a b{1,2} c]"},
		"a map":                   {sources{file: "concurrency: {Deployment.apps: 16, ConfigMap: 4}"}, workers, "map[configmap:4 deployment.apps:16]"},
		"sources are not merged":  {sources{"concurrency: {Pod: 1}", "SWELL_CONCURRENCY=Job.batch=2", ""}, workers, "map[job.batch:2]"},
		"a list of APIs":          {sources{file: "skipped-propagating-apis: [batch, 'v1/Pod,Secret']"}, apis, "3"},
		"units":                   {sources{file: "retention-age: 90m\nretention-size: 2Mi"}, retention, "{1h30m0s 2097152}"},
		"no limits":               {sources{file: "retention-age: 0\nretention-size: 0"}, retention, "{0s 0}"},
		"the log's own kinds":     {sources{}, dedicated, "[] false"},
		"no dedicated kind":       {sources{flags: "--dedicated-kinds="}, dedicated, "[] true"},
		"several dedicated kinds": {sources{variables: "SWELL_DEDICATED_KINDS=Pod,Job.batch"}, dedicated, "[Pod Job.batch] true"},
	} {
		t.Run(name, func(t *testing.T) {
			s, err := c.load(t, (*Settings).AllFlags)
			if err != nil {
				t.Fatal(err)
			}
			if got := c.show(s); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestErrorsNameTheSetting(t *testing.T) {
	for want, in := range map[string]sources{
		`unknown key "shard-cuont": did you mean shard-count?`:         {file: "shard-cuont: 2"},
		`unknown key "data_dir": did you mean data-dir?`:               {file: "data_dir: x"},
		`unknown key "bridge": `:                                       {file: "bridge: {}"},
		`unknown variable SWELL_DATADIR: did you mean SWELL_DATA_DIR?`: {variables: "SWELL_DATADIR=x"},
		`config file missing.yaml: `:                                   {flags: "--config=missing.yaml"},
		"line 1: want lines of the form":                               {file: "--preemption"},
		"line 2: shard-count is set a second time":                     {file: "shard-count: 2\nShard-Count: 3"},
		"line 2: context has no value":                                 {file: "preemption: true\ncontext:"},
		"context takes one value, not a list":                          {file: "context: [a]"},
		"shards takes a value, not a map":                              {file: "shards: {a: b}"},
		"shards takes a list of plain values":                          {file: "shards: [[1]]"},
		"concurrency takes each kind once":                             {file: "concurrency: {Pod: 1, Pod: 2}"},
		`preemption: invalid value "maybe": want true or false`:        {file: "preemption: maybe"},
		`retention-age: invalid value "3d": want a duration`:           {file: "retention-age: 3d", flags: "--retention-age=1h"},
		`SWELL_RETENTION_SIZE: invalid value "500": want 0, or a size`: {variables: "SWELL_RETENTION_SIZE=500"},
		`SWELL_KUBE_API_QPS: invalid value "NaN"`:                      {variables: "SWELL_KUBE_API_QPS=NaN"},
		`"--decision-window" flag: want a whole number from 1`:         {flags: "--decision-window=0"},
		`"--concurrency" flag: want Kind.group=N`:                      {flags: "--concurrency=apps/v1/Deployment=3"},
		`"--dedicated-kinds" flag: want Kind.group`:                    {flags: "--dedicated-kinds=deployments"},
		"ResourceBinding.work.karmada.io, so it cannot be dedicated":   {flags: "--dedicated-kinds=ResourceBinding.work.karmada.io"},
		`"--skipped-propagating-namespaces" flag: error parsing`:       {flags: "--skipped-propagating-namespaces=*-test"},
		`"--nats-prefix" flag: "a.b" is not`:                           {flags: "--nats-prefix=a.b"},
		`"--http-address" flag: want HOST:PORT`:                        {flags: "--http-address=8080"},
		`"--log-format" flag: want text or json`:                       {flags: "--log-format=yaml"},
	} {
		t.Run(want, func(t *testing.T) {
			if _, err := in.load(t, (*Settings).AllFlags); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestOneFileServesEveryProgram(t *testing.T) {
	s, err := sources{file: "decision-window: 1\nconcurrent-resourcebinding-syncs: 2"}.load(t, (*Settings).BinderFlags)
	if err != nil || s.Binder.Namespaced != 2 || s.Matcher.Window != New().Matcher.Window {
		t.Errorf("got %+v, %v", s, err)
	}
	if _, err := (sources{file: "decision-window: 0"}).load(t, (*Settings).BinderFlags); err == nil {
		t.Error("another program's bad value went unnoticed")
	}
}
