// Package tunnel carries a sealed stream of bytes between a remote agent and its courier, over messages that may be
// lost, and that others may see.
//
// A Conn numbers its packets, and ends at the first that is missing. It sends no more than the other side has room for,
// since core NATS slows no sender down. TLS 1.3 runs over it, between the agent's key and the hub's. So whatever lies
// between them, such as an ingress or NATS, can neither read nor forge nor replay anything.
package tunnel

import (
	"encoding/binary"
	"strings"
)

// A Kind says what a packet is for.
type Kind byte

// The kinds of packets.
const (
	// Data has the next part of the stream.
	Data Kind = iota + 1
	// Ack only says how much has been read.
	Ack
	// Close ends a tunnel or, with the ID zero, every tunnel of an agent.
	Close
	// Refuse has the hub's signed reason for not knowing the agent's key.
	Refuse
)

// A Packet is one message. It is encoded as its fields in order, with numbers big-endian.
type Packet struct {
	Kind Kind
	// ID names the tunnel. The agent draws it at random.
	ID uint64
	// Seq counts the Data that was sent before, and Read the Data that the sender has read.
	Seq, Read uint32
	Payload   []byte
}

const headerSize = 1 + 8 + 4 + 4

// MaxPacket has room for the header and one record of TLS.
const MaxPacket = 17 << 10

// Encode returns the message.
func (p Packet) Encode() []byte {
	b := append(make([]byte, 0, headerSize+len(p.Payload)), byte(p.Kind))
	b = binary.BigEndian.AppendUint64(b, p.ID)
	b = binary.BigEndian.AppendUint32(b, p.Seq)
	b = binary.BigEndian.AppendUint32(b, p.Read)
	return append(b, p.Payload...)
}

// Decode returns the zero Packet for a message that is none. The payload shares its memory.
func Decode(b []byte) Packet {
	if len(b) < headerSize || len(b) > MaxPacket {
		return Packet{}
	}
	return Packet{
		Kind: Kind(b[0]), ID: binary.BigEndian.Uint64(b[1:]),
		Seq: binary.BigEndian.Uint32(b[9:]), Read: binary.BigEndian.Uint32(b[13:]), Payload: b[headerSize:],
	}
}

// Opens reports whether the packet is the first of its tunnel.
func (p Packet) Opens() bool { return p.Kind == Data && p.Seq == 0 && p.ID != 0 }

// An Address is a member's name, and the public key that speaks for it. Neither has a dot.
type Address struct{ Cluster, Key string }

// Everyone stands for all addresses in a subscription.
var Everyone = Address{"*", "*"}

// Up returns the subject of the packets from the agent.
func (a Address) Up() string { return "agent." + a.Cluster + "." + a.Key + ".up" }

// Down returns the subject of the packets to the agent.
func (a Address) Down() string { return "agent." + a.Cluster + "." + a.Key + ".down" }

// AddressOf reads a subject that ends with one of those.
func AddressOf(subject string) Address {
	tokens := strings.Split(subject, ".")
	return Address{tokens[len(tokens)-3], tokens[len(tokens)-2]}
}
