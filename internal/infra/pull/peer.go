// Package pull is what a courier and a remote agent share: the protocol between them, and the join file.
//
// pull.proto describes the frames. They arrive in order, or the connection ends. Nothing is sent again within a
// connection: the next one begins by comparing digests of the copies, and the matcher repeats the work that is pending.
package pull

import (
	"bufio"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/infra/tunnel"
	"github.com/swell-io/swell/internal/infra/wake"
)

// An agent speaks the version Protocol. A courier speaks all from OldestProtocol to that.
const (
	Protocol       = 1
	OldestProtocol = 1
)

// The largest frames, in bytes.
const (
	MaxFromAgent   = 512 << 10
	MaxFromCourier = 8 << 20
)

// maxQueued is how many bytes may wait for a side that does not read.
const maxQueued = MaxInventory

// ErrSilent ends a connection on which nothing has arrived for too long.
var ErrSilent = errors.New("the other side is silent")

// A Peer sends and receives the frames of one connection. Receive is for one goroutine.
type Peer struct {
	*tunnel.Conn
	reader  *bufio.Reader
	maxSize int64
	// silence is how long Receive waits, and watchdog the timer for that.
	silence  time.Duration
	watchdog *time.Timer
	heard    atomic.Int64

	mu     sync.Mutex
	queue  []*Frame
	queued int
	// last says that the connection ends, for this reason, once the queue is sent.
	last error
	more wake.Signal
}

// NewPeer takes the sealed stream of a tunnel, and the size of the largest frame to accept.
func NewPeer(conn *tunnel.Conn, sealed io.ReadWriter, maxSize int64, silence time.Duration) *Peer {
	p := &Peer{
		Conn: conn, reader: bufio.NewReaderSize(sealed, 1<<10), maxSize: maxSize, silence: silence, more: wake.New(),
	}
	p.watchdog = time.AfterFunc(silence, func() { conn.End(ErrSilent) })
	p.watchdog.Stop()
	go func() { conn.End(p.write(sealed)) }()
	return p
}

// Send never blocks. The frames must not be changed afterwards.
func (p *Peer) Send(frames ...*Frame) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, f := range frames {
		p.queue, p.queued = append(p.queue, f), p.queued+proto.Size(f)
	}
	if p.queued > maxQueued {
		p.End(errors.New("the other side does not read"))
	}
	p.more.Raise()
}

// Finish sends a last frame and ends the connection. It returns once that is done, or after a second.
func (p *Peer) Finish(last *Frame, cause error) {
	p.mu.Lock()
	p.queue, p.last = append(p.queue, last), cause
	p.mu.Unlock()
	p.more.Raise()
	select {
	case <-p.Context().Done():
	case <-time.After(time.Second):
		p.End(cause)
	}
}

// write puts the frames that came while it waited into as few packets as it can.
func (p *Peer) write(sealed io.Writer) error {
	for {
		select {
		case <-p.Context().Done():
			return nil
		case <-p.more:
		}
		p.mu.Lock()
		frames, size, last := p.queue, p.queued, p.last
		p.queue, p.queued = nil, 0
		p.mu.Unlock()
		w := bufio.NewWriterSize(sealed, min(size+4*len(frames), 16<<10))
		for _, f := range frames {
			if _, err := protodelim.MarshalTo(w, f); err != nil {
				return err
			}
		}
		if err := errors.Join(w.Flush(), last); err != nil {
			return err
		}
	}
}

// Receive returns the next frame. It answers a probe itself, and returns a Refusal as the error.
func (p *Peer) Receive() (*Frame, error) {
	p.watchdog.Reset(p.silence)
	defer p.watchdog.Stop()
	f := &Frame{}
	options := protodelim.UnmarshalOptions{
		MaxSize: p.maxSize, UnmarshalOptions: proto.UnmarshalOptions{DiscardUnknown: true},
	}
	err := options.UnmarshalFrom(p.reader, f)
	if large, ok := errors.AsType[*protodelim.SizeTooLargeError](err); ok {
		return nil, Misconduct("a message of %d bytes is past the limit of %d", large.Size, large.MaxSize)
	}
	switch {
	case errors.Is(err, proto.Error):
		return nil, Misconduct("a message cannot be read")
	case err != nil:
		return nil, err
	case f.GetRefusal() != nil:
		return nil, f.GetRefusal()
	case f.GetHeartbeat().GetProbe():
		p.Send(Wrap(&Heartbeat{}))
	}
	p.heard.Store(time.Now().UnixNano())
	return f, nil
}

// Heard returns when the last frame arrived.
func (p *Peer) Heard() time.Time { return time.Unix(0, p.heard.Load()) }

// KeepAlive sets how long either side may be silent, and sends three heartbeats within each such time.
// It is for the goroutine that receives.
func (p *Peer) KeepAlive(silence time.Duration, heartbeat func() *Heartbeat) {
	p.silence = silence
	go func() {
		ticker := time.NewTicker(silence * 3 / 10)
		defer ticker.Stop()
		for {
			select {
			case <-p.Context().Done():
				return
			case <-ticker.C:
				p.Send(Wrap(heartbeat()))
			}
		}
	}()
}

// Err returns why the connection has ended; nil if it has not.
func (p *Peer) Err() error { return context.Cause(p.Context()) }
