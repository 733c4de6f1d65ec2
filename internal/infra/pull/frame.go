package pull

import (
	"crypto/ed25519"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/infra/tunnel"
)

// A Body is what a frame holds.
type Body interface{ wrap() isFrame_Body }

// Wrap returns the frame of a body.
func Wrap(b Body) *Frame { return &Frame{Body: b.wrap()} }

// A Copy is an encoded report of an observed copy.
type Copy []byte

func (b Copy) wrap() isFrame_Body         { return &Frame_Copy{b} }
func (b *Hello) wrap() isFrame_Body       { return &Frame_Hello{b} }
func (b *Refusal) wrap() isFrame_Body     { return &Frame_Refusal{b} }
func (b *Enrolled) wrap() isFrame_Body    { return &Frame_Enrolled{b} }
func (b *Welcome) wrap() isFrame_Body     { return &Frame_Welcome{b} }
func (b *Heartbeat) wrap() isFrame_Body   { return &Frame_Heartbeat{b} }
func (b *Unavailable) wrap() isFrame_Body { return &Frame_Unavailable{b} }
func (b *Differences) wrap() isFrame_Body { return &Frame_Differences{b} }
func (b *Listed) wrap() isFrame_Body      { return &Frame_Listed{b} }
func (b *Status) wrap() isFrame_Body      { return &Frame_Status{b} }
func (b *Usage) wrap() isFrame_Body       { return &Frame_Usage{b} }
func (b *Work) wrap() isFrame_Body        { return &Frame_Work{b} }
func (b *Result) wrap() isFrame_Body      { return &Frame_Result{b} }
func (b *Question) wrap() isFrame_Body    { return &Frame_Question{b} }
func (b *Answer) wrap() isFrame_Body      { return &Frame_Answer{b} }
func (b *Request) wrap() isFrame_Body     { return &Frame_Request{b} }
func (b *Reply) wrap() isFrame_Body       { return &Frame_Reply{b} }

func (b *Refusal) Error() string { return b.GetMessage() }

// Refusef returns a refusal after which trying again will not help.
func Refusef(format string, args ...any) *Refusal {
	return &Refusal{Message: fmt.Sprintf(format, args...)}
}

// Misconduct returns the refusal of an agent that has passed a limit or broken the protocol.
func Misconduct(format string, args ...any) *Refusal {
	return &Refusal{Reason: Refusal_REASON_MISCONDUCT, Message: fmt.Sprintf(format, args...)}
}

// Packet returns the refusal of a key for which no tunnel is opened. The hub signs it together with the key and the
// tunnel's ID, so that nobody else can make an agent stop.
func (b *Refusal) Packet(hub *tunnel.Key, to tunnel.Address, id uint64) tunnel.Packet {
	text, _ := proto.Marshal(b) // Its message is valid UTF-8.
	return tunnel.Packet{Kind: tunnel.Refuse, ID: id, Payload: append(hub.Sign(signed(to, id, text)), text...)}
}

// ReadRefusal undoes Packet. It returns nil unless the hub has signed it.
func ReadRefusal(hub string, to tunnel.Address, p tunnel.Packet) *Refusal {
	n := min(len(p.Payload), ed25519.SignatureSize)
	signature, text, r := p.Payload[:n], p.Payload[n:], &Refusal{}
	if tunnel.Verify(hub, signed(to, p.ID, text), signature) && proto.Unmarshal(text, r) == nil {
		return r
	}
	return nil
}

func signed(to tunnel.Address, id uint64, text []byte) []byte {
	return fmt.Appendf(nil, "swell refusal %s %d %s", to.Down(), id, text)
}
