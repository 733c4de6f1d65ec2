package eventlog

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/model/event"
)

func TestBodiesOfEverySize(t *testing.T) {
	l, ref := newLog(t), deployments.At("a", "x:y z")
	noise := make([]byte, l.conn.MaxPayload())
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for name, c := range map[string]struct {
		body     []byte
		encoding string
		dropped  bool
	}{
		"small":                 {body: []byte("{}")},
		"large":                 {body: noise[:compressFrom], encoding: "zstd"},
		"fits only compressed":  {body: bytes.Repeat([]byte("<"), 2*len(noise)), encoding: "zstd"},
		"too large in any case": {body: noise, dropped: true},
	} {
		e, want := change(ref, c.body), change(ref, c.body)
		if c.dropped {
			want = change(ref, nil)
		}
		position, err := l.Append(t.Context(), e)
		must(t, err)
		stored, err := l.events.GetMsg(t.Context(), position)
		must(t, err)
		got, err := l.Event(t.Context(), position)
		must(t, err)
		if !proto.Equal(got.Event, want) || len(e.GetChange().GetBody()) != len(c.body) {
			t.Errorf("%s: read %d bytes, and the caller has %d left", name, len(got.GetChange().GetBody()), len(e.GetChange().GetBody()))
		}
		if stored.Header.Get("Swell-Encoding") != c.encoding || stored.Header.Get("Swell-Object") != "a/x:y%20z" {
			t.Errorf("%s: the headers are %v", name, stored.Header)
		}
	}

	d := decision(ref)
	d.Writes = []*event.Write{{Body: noise}}
	if err := l.Writer().Decide(t.Context(), d, false); !errors.Is(err, ErrTooLarge) {
		t.Errorf("a decision that is too large: got %v", err)
	}
}

func TestAStrayMessageHoldsUpNothing(t *testing.T) {
	l := newLog(t)
	_, err := l.js.Publish(t.Context(), "swell.events.apps.v1.Deployment.0", []byte("hello, world"))
	must(t, err)
	add(t, l, change(deployments.At("a", "web"), nil))
	if all := entries(t, l, Filter{}); len(all) != 2 || all[0].GetBody() != nil || all[1].Ref().GetName() != "web" {
		t.Errorf("got %v", all)
	}
}

func TestNewerMessagesAreRefused(t *testing.T) {
	l, ref := newLog(t), deployments.At("a", "web")
	e, d, w := change(ref, nil), decision(ref), l.Writer()
	e.Format++
	d.Format++
	must(t, errors.Join(w.Append(t.Context(), e), w.Decide(t.Context(), d, false), w.Flush(t.Context())))

	events, err := l.FollowEvents(t.Context(), Filter{}, 0)
	must(t, err)
	unfit(t, (<-events.C).Err, "upgrade Swell")
	work, err := l.Work(t.Context(), event.Share{})
	must(t, err)
	unfit(t, (<-work.C).Err, "upgrade Swell")
}

// Any bytes are read as a message that can be logged again, or as an empty one, or are refused as newer.
func FuzzDecode(f *testing.F) {
	z, err := compressor()
	must(f, err)
	for _, m := range []proto.Message{change(deployments.At("a", "web"), []byte("{}")), decision(deployments), &event.Event{Format: event.Format + 1}} {
		data, err := proto.Marshal(m)
		must(f, err)
		f.Add(data, false)
		f.Add(data[:len(data)-1], false)
		f.Add(data, true)
		f.Add(z.EncodeAll(data, nil), true)
	}
	l := &Log{prefix: DefaultPrefix, Shape: Shape{Layout: 2}}
	f.Fuzz(func(t *testing.T, data []byte, compressed bool) {
		header, e := nats.Header{}, &event.Event{}
		if compressed {
			header.Set(headerEncoding, "zstd")
		}
		for _, m := range []versioned{e, &event.Decision{}} {
			if err := decodeOrSkip(header, data, m); errors.Is(err, ErrUnfit) != (m.GetFormat() > event.Format) {
				t.Errorf("format %d: got %v", m.GetFormat(), err)
			}
			if decode(header, data, proto.CloneOf(m)) != nil && proto.Size(m) > 0 {
				t.Errorf("half a message was kept: %v", m)
			}
		}
		if subject := l.eventSubject(e); !server.IsValidLiteralSubject(subject) {
			t.Errorf("its subject would be %q", subject)
		}
	})
}
