package export

import (
	"encoding/json"
	"io"
	"strconv"
	"time"

	"github.com/klauspost/compress/zip"
	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/model/event"
)

// A Writer makes a file. Give it each stream in order, and Close it.
type Writer struct {
	zip               *zip.Writer
	header            Header
	catalog           uint64
	events, decisions blocks
}

// blocks gathers one stream.
type blocks struct {
	Stream
	name string
	open []byte
}

// NewWriter begins a file.
func NewWriter(to io.Writer, header Header) (*Writer, error) {
	w := &Writer{
		zip: zip.NewWriter(to), header: header, events: blocks{name: eventsName},
		decisions: blocks{name: decisionsName},
	}
	return w, w.put(magicName, []byte(strconv.Itoa(Format)+"\n"))
}

// Event adds an event.
func (w *Writer) Event(e event.Entry) error {
	if e.GetCatalog() != nil {
		w.catalog = e.Position
	}
	return w.add(&w.events, e.Position, e.Time, false, e.Event)
}

// Decision adds a decision.
func (w *Writer) Decision(o event.Order) error {
	return w.add(&w.decisions, o.Sequence, o.Time, o.Bulk, o.Decision)
}

func (w *Writer) add(b *blocks, position uint64, at time.Time, bulk bool, m proto.Message) error {
	body, err := proto.Marshal(m)
	if err != nil {
		return err
	}
	if len(b.open) == 0 {
		b.Blocks = append(b.Blocks, Block{First: position, Oldest: at.UTC()})
	}
	last := &b.Blocks[len(b.Blocks)-1]
	last.Last, last.Newest = position, at.UTC()
	b.Messages++
	b.open = record{position, at, bulk, body}.appendTo(b.open)
	if len(b.open) >= blockBytes {
		return w.flush(b)
	}
	return nil
}

func (w *Writer) flush(b *blocks) error {
	block := b.open
	if len(block) == 0 {
		return nil
	}
	b.Bytes, b.open = b.Bytes+uint64(len(block)), block[:0]
	return w.put(blockName(b.name, len(b.Blocks)-1), block)
}

func (w *Writer) put(name string, content []byte) error {
	to, err := w.zip.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: w.header.Exported})
	if err == nil {
		_, err = to.Write(content)
	}
	return err
}

// Close ends the file, and says what it holds. It does not close what it wrote to.
func (w *Writer) Close() (Contents, error) {
	for _, b := range []*blocks{&w.events, &w.decisions} {
		if err := w.flush(b); err != nil {
			return Contents{}, err
		}
	}
	contents := Contents{w.header, w.catalog, w.events.Stream, w.decisions.Stream}
	text, err := json.MarshalIndent(contents, "", "  ")
	if err == nil {
		err = w.put(contentsName, text)
	}
	if err != nil {
		return Contents{}, err
	}
	return contents, w.zip.Close()
}
