package gateway

import (
	"crypto/subtle"
	"encoding/base64"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/swell-io/swell/internal/infra/tunnel"
)

const (
	// An agent that keeps to its tunnel's window stays far below this rate.
	packetsPerSecond, packetBurst = 5000, 10_000
	// banTime is how long a key stays shut out after it has passed that rate.
	banTime = 10 * time.Second
	// A key that the hub does not know is let in for this long and this many packets, to be told why.
	strangerTime, strangerPackets = 2 * time.Second, 8
	mostStrangers                 = 1000
	// mostConnections leaves room for a second agent, and for connections that have broken unnoticed.
	mostConnections = 4
)

// callers admits connections, and ends them.
type callers struct {
	knows func(tunnel.Address) bool
	// ownToken admits the courier's own connection.
	ownToken   string
	disconnect func(id uint64) error

	mu        sync.Mutex
	byAddress map[tunnel.Address]*caller
	// strangers counts the unknown keys at the last sweep, and those that have come since.
	strangers int
}

// A caller is one key's connections.
type caller struct {
	connections []uint64
	packets     *rate.Limiter
	bannedUntil time.Time
	// knownAt is when the key was last known, or else first seen. unknown counts its packets since.
	knownAt time.Time
	unknown int
}

func newCallers(knows func(tunnel.Address) bool, ownToken string) *callers {
	return &callers{knows: knows, ownToken: ownToken, byAddress: map[tunnel.Address]*caller{}}
}

// Check implements server.Authentication. An agent gives its cluster as the connection's name, and signs the server's
// nonce.
func (c *callers) Check(client server.ClientAuthentication) bool {
	options := client.GetOpts()
	if subtle.ConstantTimeCompare([]byte(options.Token), []byte(c.ownToken)) == 1 {
		return true
	}
	address := tunnel.Address{Cluster: options.Name, Key: options.Nkey}
	signature, _ := base64.RawURLEncoding.DecodeString(options.Sig) // What cannot be decoded does not verify.
	valid := client.Kind() == server.CLIENT && len(validation.IsDNS1123Label(address.Cluster)) == 0
	if !valid || !tunnel.Verify(address.Key, client.GetNonce(), signature) || !c.add(address, client.GetID()) {
		return false
	}
	client.RegisterUser(&server.User{Username: address.Cluster, Permissions: &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: []string{address.Up()}},
		Subscribe: &server.SubjectPermission{Allow: []string{address.Down()}},
	}})
	return true
}

func (c *callers) add(address tunnel.Address, id uint64) bool {
	known := c.knows(address)
	c.mu.Lock()
	defer c.mu.Unlock()
	one := c.byAddress[address]
	switch {
	case one == nil && !known && c.strangers >= mostStrangers:
		return false
	case one == nil:
		one = &caller{packets: rate.NewLimiter(packetsPerSecond, packetBurst), knownAt: time.Now()}
		c.byAddress[address] = one
		if !known {
			c.strangers++
		}
	case time.Now().Before(one.bannedUntil):
		return false
	}
	one.connections = append(one.connections, id)
	c.endOldest(one, len(one.connections)-mostConnections)
	return true
}

func (c *callers) endOldest(one *caller, n int) {
	for ; n > 0; n-- {
		id := one.connections[0]
		one.connections = one.connections[1:]
		go func() { _ = c.disconnect(id) }() // It fails for one that has gone, and may wait for one that does not read.
	}
}

// allow counts a packet, and reports whether it is to be looked at.
func (c *callers) allow(address tunnel.Address) bool {
	known := c.knows(address)
	c.mu.Lock()
	defer c.mu.Unlock()
	one := c.byAddress[address]
	switch {
	case one == nil || time.Now().Before(one.bannedUntil):
		return false
	case !known:
		one.unknown++
		if one.unknown <= strangerPackets {
			return true
		}
	case one.packets.Allow():
		return true
	default:
		slog.Warn("an agent sends too many packets, and is shut out for a while", "cluster", address.Cluster)
		one.bannedUntil = time.Now().Add(banTime)
	}
	c.endOldest(one, len(one.connections))
	return false
}

// sweep ends the connections of the keys that have been unknown for strangerTime.
func (c *callers) sweep() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.strangers = 0
	for address, one := range c.byAddress {
		switch {
		case c.knows(address):
			one.knownAt, one.unknown = time.Now(), 0
		case time.Since(one.knownAt) < strangerTime:
			c.strangers++
		default:
			c.endOldest(one, len(one.connections))
			delete(c.byAddress, address)
		}
	}
}
