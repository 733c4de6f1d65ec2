package export_test

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/query/export"
	"github.com/swell-io/swell/internal/testing/logtest"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// entries are a zip's, by name.
type entries map[string][]byte

func unzip(tb testing.TB, path string) entries {
	tb.Helper()
	r, err := zip.OpenReader(path)
	must(tb, err)
	defer r.Close()
	all := entries{}
	for _, f := range r.File {
		all[f.Name], err = fs.ReadFile(r, f.Name)
		must(tb, err)
	}
	return all
}

// with returns a zip in which one entry is replaced or, given nil, left out.
func (e entries) with(tb testing.TB, name string, content []byte) []byte {
	tb.Helper()
	e = maps.Clone(e)
	e[name] = content
	var file bytes.Buffer
	w := zip.NewWriter(&file)
	for _, name := range slices.Sorted(maps.Keys(e)) {
		if e[name] != nil {
			to, err := w.CreateHeader(&zip.FileHeader{Name: name})
			must(tb, err)
			_, err = to.Write(e[name])
			must(tb, err)
		}
	}
	must(tb, w.Close())
	return file.Bytes()
}

func write(tb testing.TB, content []byte) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "given.zip")
	must(tb, os.WriteFile(path, content, 0o600))
	return path
}

// readAll returns both streams of a file as text, up to the first error.
func readAll(ctx context.Context, path string) (string, error) {
	f, err := export.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	var text strings.Builder
	for e, err := range f.Events(ctx, eventlog.Filter{}, 0) {
		if err != nil {
			return "", err
		}
		fmt.Fprintln(&text, e.Position, e.Time, e.Event)
	}
	for o, err := range f.Decisions(ctx, eventlog.Filter{}, 0) {
		if err != nil {
			return "", err
		}
		fmt.Fprintln(&text, o.Sequence, o.Time, o.Decision)
	}
	return text.String(), nil
}

func TestEveryMessageIsFoundAcrossBlocks(t *testing.T) {
	h, ctx := logtest.Shop(t), t.Context()
	for i := range 5 {
		h.ApplyJSON(fmt.Appendf(nil,
			`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"namespace":"a","name":"c%d"},"data":{"k":%q}}`, i, strings.Repeat("x", 600<<10)))
	}
	f, err := export.Open(h.Export(1))
	must(t, err)
	defer f.Close()
	if n := len(f.Contents.Events.Blocks); n != 3 {
		t.Errorf("%d blocks", n)
	}
	for _, want := range h.Events {
		got, err := f.Event(ctx, want.Position)
		if err != nil || !proto.Equal(got.Event, want.Event) || !got.Time.Equal(want.Time) {
			t.Errorf("event %d differs: %v", want.Position, err)
		}
		for at, position := range map[time.Time]uint64{want.Time: want.Position,
			want.Time.Add(-1): want.Position - 1} {
			if got, err := f.PositionAt(ctx, at); err != nil || got != position {
				t.Errorf("the position at %v is %d, want %d: %v", at, got, position, err)
			}
		}
	}
	for _, want := range h.Decisions {
		if got, err := f.Decision(ctx, want.Sequence); err != nil || !proto.Equal(got.Decision, want.Decision) {
			t.Errorf("decision %d differs: %v", want.Sequence, err)
		}
	}
	if _, err := f.Event(ctx, h.Position()+1); !errors.Is(err, eventlog.ErrNoEvent) {
		t.Errorf("beyond the end: %v", err)
	}
}

func TestABadFileIsNamedWithItsFault(t *testing.T) {
	h := logtest.Shop(t)
	good := unzip(t, h.Export(1))
	h.Events[0].Format = event.Format + 1
	contents := func(from, to string) []byte {
		return good.with(t, "contents.json", bytes.Replace(good["contents.json"], []byte(from), []byte(to), 1))
	}
	for name, c := range map[string]struct {
		file []byte
		want string
	}{
		"empty":       {nil, "is empty"},
		"text":        {[]byte("apiVersion: v1\n"), "is not a Swell log"},
		"another zip": {entries{}.with(t, "README", []byte("hello")), "is not a Swell log"},
		"newer file": {good.with(t, "swell-log", []byte("2\n")),
			"has format 2 and this Swell reads up to 1: upgrade Swell"},
		"newer message":  {unzip(t, h.Export(1)).with(t, "", nil), "upgrade Swell"},
		"no version":     {good.with(t, "swell-log", []byte("0")), "no format version"},
		"no contents":    {good.with(t, "contents.json", nil), "contents.json is missing"},
		"bad contents":   {contents("{", "["), "truncated or damaged"},
		"endless shards": {contents(`"shards": 4`, `"shards": 2000000000`), "2000000000 shards"},
		"no block":       {good.with(t, "decisions/0", nil), "decisions/0 is missing"},
		"short block": {good.with(t, "events/0", good["events/0"][:len(good["events/0"])-1]),
			"a record is cut short"},
		"no last record": {contents(`"last": 14`, `"last": 15`), "decisions/0 does not hold 1 to 15"},
	} {
		path := write(t, c.file)
		_, err := readAll(t.Context(), path)
		if err == nil || !strings.HasPrefix(err.Error(), path) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestDamageIsNeverMisread(t *testing.T) {
	path := logtest.Shop(t).Export(1)
	file, err := os.ReadFile(path)
	must(t, err)
	want, err := readAll(t.Context(), path)
	must(t, err)
	for at := 39; at < len(file); at += 53 { // The first entry's name ends at 39.
		_, err := readAll(t.Context(), write(t, file[:at]))
		if err == nil || !strings.Contains(err.Error(), "is truncated or damaged") {
			t.Errorf("cut at %d: %v", at, err)
		}
		flipped := slices.Clone(file)
		flipped[at] ^= 0x10
		if got, err := readAll(t.Context(), write(t, flipped)); err == nil && got != want {
			t.Errorf("a flipped bit at %d changes the log unnoticed", at)
		}
	}
}
