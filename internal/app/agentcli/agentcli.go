// Package agentcli is the command swell-agent. It stands apart from the other commands, so that the program links
// neither a NATS server nor Pebble.
package agentcli

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/swell-io/swell/internal/app/program"
	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/pull"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/service/agent"
	"github.com/swell-io/swell/internal/service/agent/uplink"
)

// Command returns the command `swell-agent`.
func Command() *cobra.Command {
	s := settings.New()
	cmd := program.NewRoot("swell-agent", "Pull a member's work from its hub, and apply it there", s)
	cmd.Long = `Pull a member's work from its hub, and apply it there. The agent needs one outgoing connection,
no rights at the hub, and no disk. It keeps its key in a Secret of the member.

It ends, with one line that says why, if the hub refuses it for good.`
	cmd.Example = "  swell-agent --join-file edge.join --kubeconfig edge.yaml"
	cmd.Args, cmd.CompletionOptions.DisableDefaultCmd = cobra.NoArgs, true
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return run(cmd.Context(), s) }
	f := cmd.Flags()
	f.SortFlags = false
	s.AgentFlags(f)
	f.StringVar(&s.Kubeconfig, "kubeconfig", "",
		"the member's kubeconfig `file` (default: as kubectl finds it, or the pod's own)")
	f.StringVar(&s.Context, "context", "", "the kubeconfig's `context` to use")
	s.MemberFlags(f)
	s.ProcessFlags(f)
	return cmd
}

func run(ctx context.Context, s *settings.Settings) error {
	if s.Agent.JoinFile == "" {
		return errors.New("--join-file is needed: `swell join NAME --pull --join-file FILE` writes one")
	}
	join, err := pull.ReadJoinFile(s.Agent.JoinFile)
	if err != nil {
		return fmt.Errorf("--join-file: %w", err)
	}
	member, err := kube.LoadConfig(s.Kubeconfig, s.Context)
	if err != nil {
		return err
	}
	u, err := New(s, join, member)
	if err != nil {
		return err
	}
	web, err := program.ServeHTTP(s.HTTPAddress, s.Profiling, []string{"agent"}, func() string { return "" }, u.Unready)
	if err != nil {
		return err
	}
	defer web.Close()
	// The heap is small, so collecting it more often is cheap.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
	slog.Info("started", "service", "agent", "http", web.URL)
	if err := u.Run(ctx); ctx.Err() == nil {
		return err
	}
	slog.Info("stopped")
	return nil
}

// New returns an agent with its way to the hub.
func New(s *settings.Settings, join *pull.JoinFile, member *rest.Config) (*uplink.Uplink, error) {
	host, _ := os.Hostname() // The name is only for people.
	secret := s.Agent.KeySecret
	if secret.Name == "" {
		// A cluster can be a member of several hubs.
		hash := sha256.Sum256([]byte(join.HubKey))
		name := fmt.Sprintf("swell-agent-%x", hash[:4])
		secret = object.Key{Kind: object.Secret, Namespace: "kube-system", Name: name}
	}
	return uplink.New(uplink.Config{
		Join: join, Proxy: s.Agent.Proxy, Instance: fmt.Sprintf("%s/%d", host, os.Getpid()),
		KeySecret: secret, KeyLifetime: s.Agent.KeyLifetime,
		Member: func(ctx context.Context) (*kube.Client, error) {
			return kube.NewMember(ctx, member, s.Courier.Limits)
		},
		NewAgent: func(hubID string, formerHubs []string) uplink.Agent {
			return agent.Config{
				HubID: hubID, FormerHubs: formerHubs, Namespaces: s.Agent.Namespaces, Originals: &agent.Originals{},
				WorkSyncs: s.Courier.WorkSyncs, NamespaceSyncs: s.Courier.NamespaceSyncs,
				StatusSyncs: s.Courier.StatusSyncs, Listers: s.Courier.ClusterSyncs,
			}.Run
		},
	})
}
