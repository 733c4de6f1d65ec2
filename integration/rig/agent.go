package rig

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/pull"
)

// A Gateway is where a hub's agents will find its courier. They go through a link, which a test can cut.
type Gateway struct {
	*Link
	tb      testing.TB
	hub     *Hub
	address string
	// Agents has the last that Join started for each member, by name.
	Agents map[string]*Process
}

// NewGateway stores the hub's keys as a courier would, so that members can join before one runs.
func NewGateway(tb testing.TB, hub *Hub) *Gateway {
	tb.Helper()
	g := &Gateway{tb: tb, hub: hub, address: FreeAddress(tb), Agents: map[string]*Process{}}
	g.Link = NewLink(tb, g.address)
	client, err := kube.New(hub.Config, kube.Limits{})
	Must(tb, err)
	_, err = pull.Publish(tb.Context(), client, g.URL(), nil)
	Must(tb, err)
	return g
}

// URL is what agents call.
func (g *Gateway) URL() string { return "wss://" + g.Address }

// Flags are for the courier that is to listen there.
func (g *Gateway) Flags() []string {
	return []string{"--agent-address", g.address, "--agent-url", g.URL()}
}

// JoinFile runs `swell join --pull` with these further flags, and returns the file's path.
func (g *Gateway) JoinFile(name string, flags ...string) string {
	g.tb.Helper()
	file := filepath.Join(g.tb.TempDir(), name+".join")
	Swell(g.tb, append([]string{"join", name, "--pull", "--join-file", file, "--kubeconfig", g.hub.Kubeconfig},
		flags...)...)
	return file
}

// Join makes a member a pulled one, and starts its agent unless one runs that the hub knows.
func (g *Gateway) Join(m *Member, flags ...string) {
	g.tb.Helper()
	file := g.JoinFile(m.Name, flags...)
	keys, err := g.hub.Field(Clusters, m.Name, `metadata.annotations.swell\.io/agent`)
	Must(g.tb, err)
	agent := g.Agents[m.Name]
	if agent != nil && !strings.Contains(keys, `"key"`) {
		agent.Kill() // Its token has just been replaced.
	}
	if agent == nil || !agent.Alive() {
		g.Agents[m.Name] = StartAgent(g.tb, file, m)
	}
}

// StartAgent runs an agent with no cap on its rate. It reaches its member through the front.
func StartAgent(tb testing.TB, joinFile string, m *Member, flags ...string) *Process {
	tb.Helper()
	return Start(tb, "swell-agent",
		slices.Concat([]string{"--join-file", joinFile, "--kubeconfig", m.Front.Kubeconfig, "--cluster-api-qps=0"}, flags)...)
}
