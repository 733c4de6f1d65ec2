package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/swell-io/swell/internal/admin/membership"
	"github.com/swell-io/swell/internal/app/program"
	"github.com/swell-io/swell/internal/app/settings"
)

// A pullJoin has the flags of `swell join --pull`.
type pullJoin struct {
	wanted, print bool
	file, image   string
	namespaces    []string
	lifetime      time.Duration
}

func (j *pullJoin) addFlags(f *pflag.FlagSet) {
	f.BoolVar(&j.wanted, "pull", false, "let an agent in the member call the hub, which then needs no credentials")
	f.StringVar(&j.file, "join-file", "", "with --pull: the `file` to write for swell-agent")
	f.DurationVar(&j.lifetime, "token-ttl", 24*time.Hour, "with --pull: how long the join file's token can be used")
	f.BoolVar(&j.print, "print-manifests", false, "with --pull: print the objects that run the agent in the member")
	f.StringVar(&j.image, "agent-image", "swell:"+strings.TrimPrefix(program.Version(), "v"),
		"the `image` in those manifests")
	f.Var(settings.Namespaces(&j.namespaces), "agent-namespaces",
		"limit the agent of those manifests to these namespaces")
}

// check refuses the flags of one mode in the other.
func (j *pullJoin) check(f *pflag.FlagSet) error {
	firstGiven := func(names ...string) string {
		for _, name := range names {
			if f.Changed(name) {
				return "--" + name
			}
		}
		return ""
	}
	forPush := firstGiven("cluster-kubeconfig", "cluster-context", "cluster-token-file")
	forManifests := firstGiven("agent-image", "agent-namespaces")
	switch forPull := firstGiven("join-file", "token-ttl", "print-manifests"); {
	case !j.wanted && forPull != "":
		return fmt.Errorf("%s needs --pull", forPull)
	case !j.print && forManifests != "":
		return fmt.Errorf("%s needs --pull and --print-manifests", forManifests)
	case !j.wanted:
	case forPush != "":
		return fmt.Errorf("%s cannot go with --pull: the hub gets no credentials of a pulled member", forPush)
	case j.file == "" && !j.print:
		return errors.New("--pull needs --join-file or --print-manifests, which is how the agent gets its token")
	case j.lifetime < time.Second || j.lifetime > 365*24*time.Hour:
		return errors.New("--token-ttl has to be from 1s to 8760h")
	}
	return nil
}

// run leaves an older join file as it is unless it succeeds.
func (j *pullJoin) run(cmd *cobra.Command, r *membership.Registry, name string, traits membership.Traits) error {
	var draft *os.File
	if j.file != "" {
		var err error
		draft, err = os.CreateTemp(filepath.Dir(j.file), ".swell-join-")
		if err != nil {
			return fmt.Errorf("--join-file %s cannot be written: %w", j.file, errors.Unwrap(err))
		}
		defer os.Remove(draft.Name())
		defer draft.Close()
	}
	file, isNew, err := r.JoinPulled(cmd.Context(), name, traits, j.lifetime)
	if err != nil {
		return err
	}
	text, err := file.Encode()
	if err == nil && draft != nil {
		err = replace(j.file, draft, text)
	}
	if err != nil {
		return fmt.Errorf("%s is pulled now, but its join file is not written, so run this again: %w", name, err)
	}
	out := cmd.OutOrStdout()
	if j.print {
		manifests, err := membership.AgentManifests(text, j.image, j.namespaces)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s", manifests)
		out = cmd.ErrOrStderr()
	}
	fmt.Fprintf(out, "%s %s; its agent can use the token once, until %s\n",
		name, joined(isNew), file.Expires.Format(time.RFC3339))
	return nil
}

func replace(path string, draft *os.File, text []byte) error {
	if _, err := draft.Write(text); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

func joined(isNew bool) string {
	if isNew {
		return "joined"
	}
	return "updated"
}
