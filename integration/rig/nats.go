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
	Store string
	// Disk holds Store. It is set only by NewBreakableNATS, as are the links.
	Disk *Disk

	config  string
	clients *Link
	routes  []*Link // To and from the other nodes.
}

// NewNATS configures nodes, and starts none. Extra goes at the end of each one's configuration file.
func NewNATS(tb testing.TB, nodes int, extra string) *NATS {
	tb.Helper()
	return newNATS(tb, nodes, extra, false)
}

// NewBreakableNATS is NewNATS with a small disk for each node, and with connections that Isolate and CutOff can cut.
func NewBreakableNATS(tb testing.TB, nodes int) *NATS {
	tb.Helper()
	return newNATS(tb, nodes, "", true)
}

func newNATS(tb testing.TB, nodes int, extra string, breakable bool) *NATS {
	tb.Helper()
	n := &NATS{}
	var urls, routes []string
	for range nodes {
		n.Nodes, routes = append(n.Nodes, &Node{}), append(routes, FreeAddress(tb))
	}
	for i, node := range n.Nodes {
		dir, listen := tb.TempDir(), FreeAddress(tb)
		node.Store, node.config = filepath.Join(dir, "store"), filepath.Join(dir, "nats.conf")
		url, peers, cluster := listen, routes, ""
		if breakable {
			node.Disk, node.clients = NewDisk(tb, 128), NewLink(tb, listen)
			node.Store, url, peers = node.Disk.Dir+"/store", node.clients.Address, n.linkToPeers(tb, node, routes)
			// Neither clients nor nodes may learn a way around the links, so the advertised address leads nowhere.
			cluster = fmt.Sprintf(", no_advertise: true, advertise: %q", FreeAddress(tb))
		}
		urls = append(urls, "nats://"+url)
		config := fmt.Sprintf("server_name: n%d\nlisten: %s\nmax_payload: 8MB\njetstream { store_dir: %q }\n",
			i, listen, node.Store)
		if nodes > 1 {
			config += fmt.Sprintf("cluster { name: test, listen: %s, routes: [\"nats://%s\"]%s }\n",
				routes[i], strings.Join(peers, `", "nats://`), cluster)
		}
		Must(tb, os.WriteFile(node.config, []byte(config+extra+"\n"), 0o600))
	}
	n.URL = strings.Join(urls, ",")
	return n
}

// linkToPeers returns the addresses through which a node reaches the others' routes.
func (n *NATS) linkToPeers(tb testing.TB, node *Node, routes []string) (addresses []string) {
	tb.Helper()
	for i, peer := range n.Nodes {
		if peer != node {
			l := NewLink(tb, routes[i])
			node.routes, peer.routes = append(node.routes, l), append(peer.routes, l)
			addresses = append(addresses, l.Address)
		}
	}
	return addresses
}

// LimitStore sets max_file_store, such as "3MB", for the nodes' next start.
func (n *NATS) LimitStore(tb testing.TB, size string) {
	tb.Helper()
	for _, node := range n.Nodes {
		config, err := os.ReadFile(node.config)
		Must(tb, err)
		limited := strings.Replace(string(config), "store_dir:", "max_file_store: "+size+", store_dir:", 1)
		Must(tb, os.WriteFile(node.config, []byte(limited), 0o600))
	}
}

// Isolate cuts a node off from the other nodes, and not from its clients.
func (*NATS) Isolate(node *Node) (mend func()) { return cutAll(node.routes, "") }

// CutOff cuts one of Swell's services off from every node. It goes by the name of the connection, HOST/PID.
func (n *NATS) CutOff(p *Process) (mend func()) {
	var links []*Link
	for _, node := range n.Nodes {
		links = append(links, node.clients)
	}
	return cutAll(links, fmt.Sprintf(`/%d"`, p.PID()))
}

// Held counts how often CutOff has held up what a client or a node sent.
func (n *NATS) Held() (count int) {
	for _, node := range n.Nodes {
		node.clients.update(func() { count += node.clients.held })
	}
	return count
}

func cutAll(links []*Link, text string) (mend func()) {
	var mends []func()
	for _, l := range links {
		mends = append(mends, l.cut(text))
	}
	return func() {
		for _, mend := range mends {
			mend()
		}
	}
}

// StartNATS runs nodes with no further configuration.
func StartNATS(tb testing.TB, nodes int) *NATS {
	tb.Helper()
	return NewNATS(tb, nodes, "").Start(tb)
}

// Start runs the nodes that are not running, but none whose disk is full. A cluster needs a moment more to elect a
// leader.
func (n *NATS) Start(tb testing.TB) *NATS {
	tb.Helper()
	var started []*Node
	for _, node := range n.Nodes {
		if (node.Process == nil || !node.Alive()) && !node.Disk.Full() {
			node.Process = Start(tb, "natsd", node.config)
			started = append(started, node)
		}
	}
	for _, node := range started {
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
