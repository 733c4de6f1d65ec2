// Package export writes a log to one file, and reads it as if it were the log.
//
// The file is a zip archive, which gives compression, checksums and random access:
//
//	swell-log        the format's version in decimal; first, so that a file's start tells what it is
//	events/N         a block of records, N counting from 0
//	decisions/N      the same of the decisions stream
//	contents.json    Contents
//
// A record is a position, a time in Unix nanoseconds (zigzag) and flags, each a varint, and then an
// Event or a Decision of proto/swell/event behind its length.
package export

import (
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/event"
)

// Format is the version of the file's layout. Its messages carry event.Format themselves.
const Format = 1

const (
	magicName     = "swell-log"
	contentsName  = "contents.json"
	eventsName    = "events"
	decisionsName = "decisions"
)

// A block is closed at blockBytes. One message can take it beyond, but not beyond maxBlockBytes.
const (
	blockBytes    = 1 << 20
	maxBlockBytes = 80 << 20
)

// A Header says which part of which log a file holds.
type Header struct {
	// Log is the log's ID.
	Log    string       `json:"log"`
	Layout event.Layout `json:"shards"`
	// Exported is the time that "ten minutes ago" counts from.
	Exported time.Time `json:"exported"`
	// Start is the position from which the log was read. Above 1, it lacks what came before.
	Start uint64 `json:"start"`
	// Namespace is the only one whose objects are in the file; empty for all.
	Namespace string `json:"namespace,omitempty"`
	Redacted  bool   `json:"redacted,omitempty"`
}

// Contents describes a file.
type Contents struct {
	Header
	// Catalog is the position of the newest one.
	Catalog   uint64 `json:"catalog"`
	Events    Stream `json:"events"`
	Decisions Stream `json:"decisions"`
}

// A Stream describes the blocks of one stream.
type Stream struct {
	Messages uint64 `json:"messages"`
	// Bytes is their size before compression.
	Bytes  uint64  `json:"bytes"`
	Blocks []Block `json:"blocks"`
}

// A Block says what one block holds.
type Block struct {
	First  uint64    `json:"first"`
	Last   uint64    `json:"last"`
	Oldest time.Time `json:"oldest"`
	Newest time.Time `json:"newest"`
}

func (b Block) describes(records []record) bool {
	var last uint64
	for _, r := range records {
		if r.position <= last {
			return false
		}
		last = r.position
	}
	return len(records) > 0 && records[0].position == b.First && last == b.Last
}

func (s Stream) span() eventlog.Span {
	if len(s.Blocks) == 0 {
		return eventlog.Span{First: 1}
	}
	first, last := s.Blocks[0], s.Blocks[len(s.Blocks)-1]
	return eventlog.Span{
		First: first.First, Last: last.Last, Oldest: first.Oldest, Newest: last.Newest, Messages: s.Messages,
		Bytes: s.Bytes,
	}
}

func blockName(stream string, n int) string { return fmt.Sprintf("%s/%d", stream, n) }

type record struct {
	position uint64
	time     time.Time
	bulk     bool
	body     []byte
}

func (r record) appendTo(block []byte) []byte {
	block = protowire.AppendVarint(block, r.position)
	block = protowire.AppendVarint(block, protowire.EncodeZigZag(r.time.UnixNano()))
	block = protowire.AppendVarint(block, protowire.EncodeBool(r.bulk))
	return protowire.AppendBytes(block, r.body)
}

var errRecord = errors.New("a record is cut short")

// split undoes appendTo. The records share the block's memory.
func split(block []byte) ([]record, error) {
	var records []record
	for len(block) > 0 {
		var head [3]uint64
		var n int
		for i := range head {
			head[i], n = protowire.ConsumeVarint(block)
			if n < 0 {
				return nil, errRecord
			}
			block = block[n:]
		}
		body, n := protowire.ConsumeBytes(block)
		if n < 0 {
			return nil, errRecord
		}
		at := time.Unix(0, protowire.DecodeZigZag(head[1]))
		records = append(records, record{head[0], at, head[2]&1 == 1, body})
		block = block[n:]
	}
	return records, nil
}
