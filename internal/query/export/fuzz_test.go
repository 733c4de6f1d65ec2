package export_test

import (
	"math"
	"os"
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/query/export"
	"github.com/swell-io/swell/internal/query/replay"
	"github.com/swell-io/swell/internal/testing/logtest"
)

// FuzzDecoder varies a whole file or, to get past the checksums, one entry of it. What decodes is replayed.
func FuzzDecoder(f *testing.F) {
	path := logtest.Shop(f).Export(1)
	whole, err := os.ReadFile(path)
	must(f, err)
	good, names := unzip(f, path), []string{"swell-log", "contents.json", "events/0", "decisions/0"}
	for i, name := range names {
		f.Add(uint8(i), good[name])
	}
	f.Add(uint8(len(names)), whole)

	f.Fuzz(func(t *testing.T, entry uint8, content []byte) {
		if i := int(entry) % (len(names) + 1); i < len(names) {
			content = good.with(t, names[i], content)
		}
		path, ctx := write(t, content), t.Context()
		if _, err := readAll(ctx, path); err != nil {
			if !strings.HasPrefix(err.Error(), path) {
				t.Errorf("the error does not name the file: %v", err)
			}
			return
		}
		file, err := export.Open(path)
		must(t, err)
		defer file.Close()
		log, err := replay.Exported(ctx, file)
		must(t, err)
		all := replay.Window{Until: math.MaxUint64}
		_, err = log.Decide(ctx, all, replay.Focus{}, func(replay.Result) error { return nil })
		must(t, err)
		_, err = log.Verify(ctx, all, replay.Focus{})
		must(t, err)
	})
}
