package tunnel

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/swell-io/swell/internal/infra/wake"
)

const (
	// window is how many packets may be sent and not yet read.
	window = 32
	// ackEvery is how many packets are read before an Ack says so, unless Data has.
	ackEvery = window / 4
)

// Why a tunnel ends.
var (
	ErrClosed  = errors.New("the other side has closed the connection")
	ErrLost    = errors.New("a packet was lost")
	ErrOverrun = errors.New("it sends faster than it is read")
)

// A Conn is one side of a tunnel. One goroutine may read while another writes. It has no deadlines: End it instead.
type Conn struct {
	id    uint64
	send  func(Packet) error
	ctx   context.Context
	end   context.CancelCauseFunc
	inbox chan []byte
	// unread is the rest of the packet that Read has begun.
	unread []byte
	// room is raised when the other side has read more.
	room wake.Signal

	mu sync.Mutex
	// These count packets of Data: those sent and those of them that were read; those received, those of them that were
	// read, and how many of those the other side knows of.
	sent, acked          uint32
	received, read, told uint32
}

// New returns one side of a tunnel, which lasts no longer than ctx. Its owner passes the other side's packets to
// Deliver.
func New(ctx context.Context, id uint64, send func(Packet) error) *Conn {
	c := &Conn{id: id, send: send, inbox: make(chan []byte, window), room: wake.New()}
	c.ctx, c.end = context.WithCancelCause(ctx)
	context.AfterFunc(c.ctx, func() {
		if !errors.Is(context.Cause(c.ctx), ErrClosed) {
			_ = send(Packet{Kind: Close, ID: id}) // If it is lost, the other side's heartbeats get another.
		}
	})
	return c
}

// ID returns the one that New was given.
func (c *Conn) ID() uint64 { return c.id }

// Context is done when the tunnel has ended. Its cause says why.
func (c *Conn) Context() context.Context { return c.ctx }

// End closes the tunnel. What has already arrived can still be read.
func (c *Conn) End(cause error) { c.end(cause) }

// Deliver takes a packet of this tunnel. It never blocks.
func (c *Conn) Deliver(p Packet) {
	if p.Kind != Data && p.Kind != Ack {
		c.end(ErrClosed)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if p.Read-c.acked <= c.sent-c.acked { // The counters wrap around.
		c.acked = p.Read
		c.room.Raise()
	}
	switch {
	case p.Kind == Ack:
	case p.Seq != c.received:
		c.end(ErrLost)
	case c.received-c.read >= window:
		c.end(ErrOverrun)
	default:
		c.received++
		c.inbox <- p.Payload
	}
}

// Arrivals returns how many packets of Data have come, read or not, and whether there is no room for another.
func (c *Conn) Arrivals() (count uint32, full bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.received, c.received-c.told >= window
}

func (c *Conn) Read(b []byte) (int, error) {
	for len(c.unread) == 0 {
		select {
		case c.unread = <-c.inbox:
		case <-c.ctx.Done():
			if len(c.inbox) == 0 {
				return 0, context.Cause(c.ctx)
			}
			continue
		}
		if ack, due := c.noteRead(); due {
			_ = c.send(ack) // If it is lost, the next Data says the same.
		}
	}
	n := copy(b, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *Conn) noteRead() (ack Packet, due bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.read++
	if c.read-c.told < ackEvery {
		return Packet{}, false
	}
	c.told = c.read
	return Packet{Kind: Ack, ID: c.id, Read: c.read}, true
}

// Write blocks while the other side has no room.
func (c *Conn) Write(b []byte) (n int, err error) {
	for n < len(b) {
		p, err := c.next()
		if err != nil {
			return n, err
		}
		p.Payload = b[n:min(len(b), n+MaxPacket-headerSize)]
		if err := c.send(p); err != nil {
			c.end(err)
			return n, err
		}
		n += len(p.Payload)
	}
	return n, nil
}

// next returns the header of the next Data, once there is room for it.
func (c *Conn) next() (Packet, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.sent-c.acked >= window && c.ctx.Err() == nil {
		c.mu.Unlock()
		c.room.Await(c.ctx, time.Hour)
		c.mu.Lock()
	}
	c.sent++
	c.told = c.read
	return Packet{Kind: Data, ID: c.id, Seq: c.sent - 1, Read: c.read}, context.Cause(c.ctx)
}

// stream gives a Conn the rest of the methods that crypto/tls asks for.
type stream struct{ *Conn }

func (s stream) Close() error                   { s.end(net.ErrClosed); return nil }
func (stream) LocalAddr() net.Addr              { return &net.UnixAddr{} }
func (stream) RemoteAddr() net.Addr             { return &net.UnixAddr{} }
func (stream) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (stream) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (stream) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }
