package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// NATS is a server or a cluster, a process for each node.
type NATS struct {
	// URL lists every node, for --nats-url.
	URL   string
	Nodes []*Node
}

// A Node keeps its ports and its folder when it is started again.
type Node struct {
	*Process
	// Store is its JetStream folder.
	Store  string
	config string
}

// NewNATS configures nodes, and starts none. Extra goes at the end of each one's configuration file.
func NewNATS(tb testing.TB, nodes int, extra string) *NATS {
	tb.Helper()
	var clients, routes []string
	for range nodes {
		clients, routes = append(clients, FreeAddress(tb)), append(routes, FreeAddress(tb))
	}
	n := &NATS{URL: "nats://" + strings.Join(clients, ",nats://")}
	for i := range nodes {
		dir := tb.TempDir()
		node := &Node{Store: filepath.Join(dir, "store"), config: filepath.Join(dir, "nats.conf")}
		config := fmt.Sprintf("server_name: n%d\nlisten: %s\nmax_payload: 8MB\njetstream { store_dir: %q }\n", i, clients[i], node.Store)
		if nodes > 1 {
			config += fmt.Sprintf("cluster { name: test, listen: %s, routes: [\"nats://%s\"] }\n", routes[i], strings.Join(routes, `", "nats://`))
		}
		Must(tb, os.WriteFile(node.config, []byte(config+extra+"\n"), 0o600))
		n.Nodes = append(n.Nodes, node)
	}
	return n
}

// StartNATS runs nodes with no further configuration.
func StartNATS(tb testing.TB, nodes int) *NATS {
	tb.Helper()
	return NewNATS(tb, nodes, "").Start(tb)
}

// Start runs the nodes that are not running. A cluster needs a moment more to elect a leader.
func (n *NATS) Start(tb testing.TB) *NATS {
	tb.Helper()
	for _, node := range n.Nodes {
		if node.Process == nil || !node.Alive() {
			node.Process = Start(tb, "natsd", node.config)
		}
	}
	for _, node := range n.Nodes {
		node.AwaitOutput("Server is ready")
	}
	return n
}

// JetStream connects as an operator would.
func (n *NATS) JetStream(tb testing.TB) jetstream.JetStream {
	tb.Helper()
	conn, err := nats.Connect(n.URL, nats.MaxReconnects(-1), nats.ReconnectWait(100*time.Millisecond))
	Must(tb, err)
	tb.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	Must(tb, err)
	return js
}
