package rig

import (
	"bytes"
	"context"
	"net"
	"slices"
	"sync"
	"testing"
)

// A Link is a TCP proxy that can be cut. As in a real partition, a cut connection is not closed: it carries nothing,
// and what was sent meanwhile arrives afterwards unless an end has given up.
type Link struct {
	// Address is where it listens.
	Address string

	mu      sync.Mutex
	changed *sync.Cond
	// cuts holds a text for each cut, which picks the connections whose client began by sending it.
	cuts []string
	// held counts the reads that a cut has held up.
	held int
}

// greetingSize covers the CONNECT line of a NATS client.
const greetingSize = 1024

// NewLink returns one that leads to a target.
func NewLink(tb testing.TB, target string) *Link {
	tb.Helper()
	l := &Link{Address: FreeAddress(tb)}
	l.changed = sync.NewCond(&l.mu)
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", l.Address)
	Must(tb, err)
	tb.Cleanup(func() {
		_ = listener.Close()
		l.update(func() { l.cuts = nil })
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.serve(client, target)
		}
	}()
	return l
}

func (l *Link) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	l.changed.Broadcast()
}

// Cut holds up every connection, until mend is called.
func (l *Link) Cut() (mend func()) { return l.cut("") }

// cut holds up the connections whose greeting contains text, in both directions. Cuts may overlap.
func (l *Link) cut(text string) (mend func()) {
	l.update(func() { l.cuts = append(l.cuts, text) })
	return func() {
		l.update(func() {
			i := slices.Index(l.cuts, text)
			l.cuts = slices.Delete(l.cuts, i, i+1)
		})
	}
}

func (l *Link) serve(client net.Conn, target string) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(context.Background(), "tcp", target)
	if err != nil {
		return
	}
	var greeting []byte // Guarded by l.mu.
	isCut := func(text string) bool { return bytes.Contains(greeting, []byte(text)) }
	forward := func(from, to net.Conn) {
		defer to.Close()
		for buffer := make([]byte, 32<<10); ; {
			n, readErr := from.Read(buffer)
			l.mu.Lock()
			if from == client {
				greeting = append(greeting, buffer[:min(n, greetingSize-len(greeting))]...)
			}
			if slices.ContainsFunc(l.cuts, isCut) {
				l.held++
			}
			for slices.ContainsFunc(l.cuts, isCut) {
				l.changed.Wait()
			}
			l.mu.Unlock()
			if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
				return
			}
		}
	}
	go forward(client, server)
	forward(server, client)
}
