package eventlog

import (
	"errors"
	"fmt"
	"net/url"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A body is protobuf, compressed if it is large.
const (
	headerObject   = "Swell-Object"   // NAMESPACE/NAME, percent-encoded: for people with a NATS client.
	headerEncoding = "Swell-Encoding" // "zstd" or absent.
	headerBulk     = "Swell-Bulk"     // Present on a decision of low priority.

	compressFrom = 32 << 10
	headerRoom   = 4 << 10
)

// ErrTooLarge is returned for a message that NATS would refuse even compressed.
var ErrTooLarge = errors.New("the message is above NATS's max_payload")

var (
	compressor = sync.OnceValues(func() (*zstd.Encoder, error) {
		return zstd.NewWriter(nil,
			zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<18))
	})
	decompressor = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderMaxMemory(64<<20))
	})
)

func (l *Log) encode(subject string, about *object.Ref, body proto.Message) (*nats.Msg, error) {
	data, err := proto.Marshal(body)
	if err != nil {
		return nil, fmt.Errorf("encoding a message about %v: %w", about.Key(), err)
	}
	msg := &nats.Msg{Subject: subject, Data: data, Header: nats.Header{}}
	if about.GetName() != "" {
		msg.Header.Set(headerObject, objectHeader(about.GetNamespace(), about.GetName()))
	}
	if len(data) >= compressFrom {
		z, err := compressor()
		if err != nil {
			return nil, err
		}
		msg.Data = z.EncodeAll(data, nil)
		msg.Header.Set(headerEncoding, "zstd")
	}
	if int64(len(msg.Data)+headerRoom) > l.conn.MaxPayload() {
		return nil, ErrTooLarge
	}
	return msg, nil
}

// encodeEvent leaves out the body of an object that does not fit. Its metadata is enough to bind most kinds.
func (l *Log) encodeEvent(e *event.Event) (*nats.Msg, error) {
	msg, err := l.encode(l.eventSubject(e), e.Ref(), e)
	if errors.Is(err, ErrTooLarge) && e.GetChange() != nil {
		e = proto.CloneOf(e)
		e.GetChange().Body = nil
		return l.encode(l.eventSubject(e), e.Ref(), e)
	}
	return msg, err
}

func isBulk(header nats.Header) bool { return header.Get(headerBulk) != "" }

type versioned interface {
	proto.Message
	GetFormat() uint32
}

func decode(header nats.Header, data []byte, into versioned) error {
	if header.Get(headerEncoding) != "" {
		z, err := decompressor()
		if err != nil {
			return err
		}
		data, err = z.DecodeAll(data, nil)
		if err != nil {
			return err
		}
	}
	return proto.Unmarshal(data, into)
}

// decodeOrSkip leaves a message empty if it does not decode, so that one stray message does not stop a reader. If it
// was a real event, the matcher sees a gap in that kind's numbers and asks for a new list.
func decodeOrSkip(header nats.Header, data []byte, into versioned) error {
	if decode(header, data, into) != nil {
		proto.Reset(into)
	}
	if err := event.CheckFormat(into.GetFormat()); err != nil {
		return fmt.Errorf("%w: %w", ErrUnfit, err)
	}
	return nil
}

func objectHeader(namespace, name string) string {
	text := url.PathEscape(namespace) + "/" + url.PathEscape(name)
	return text[:min(len(text), headerRoom/2)]
}
