// Package formats opens what earlier runs of `swell up` stored, so that every release must keep reading it.
//
// Each folder testdata/log* is a sample, named for its formats' versions. When one of them rises, keep
// the old samples and add the new one:
//
//	go test ./integration/formats -run TestSamples -renew
//
// Each folder of testdata/releases is all that one release left behind: its data folder, its hub and members, and the
// names of its flags, metrics and JSON fields. Add one from the programs of a release:
//
//	go test ./integration/formats -run 'TestUpgrade|TestReleasedFlags' -release NAME -programs DIR
package formats

import (
	"archive/zip"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/infra/broker"
	"github.com/swell-io/swell/internal/infra/broker/embedded"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/query/export"
)

var renew = flag.Bool("renew", false, "write the sample of the present formats anew")

var (
	present = filepath.Join("testdata",
		fmt.Sprintf("log%d-index%d-export%d", event.Format, index.Format, export.Format))
	// folders are those of the data folder that a sample holds, each as an archive.
	folders   = []string{"nats", "index"}
	largeText = strings.Repeat("x", 40<<10)
)

const exportFile = "export.zip"

// A restored sample is a data folder whose NATS runs.
type restored struct {
	dir     string
	address broker.Address
	log     *eventlog.Log
	js      jetstream.JetStream
	events  jetstream.Stream
}

// unpack makes dir the data folder that a sample holds.
func unpack(t *testing.T, sample, dir string) {
	t.Helper()
	for _, folder := range folders {
		files, err := zip.OpenReader(filepath.Join(sample, folder+".zip"))
		rig.Must(t, err)
		rig.Must(t, os.CopyFS(filepath.Join(dir, folder), files))
		rig.Must(t, files.Close())
	}
}

func restore(t *testing.T, sample string) *restored {
	t.Helper()
	r := &restored{dir: t.TempDir()}
	unpack(t, sample, r.dir)
	server, err := embedded.Start(r.dir)
	rig.Must(t, err)
	t.Cleanup(server.Close)
	conn, err := server.Dial("test")
	rig.Must(t, err)
	t.Cleanup(conn.Close)
	r.address, err = broker.Local(r.dir)
	rig.Must(t, err)
	r.log, err = eventlog.Attach(t.Context(), conn, eventlog.DefaultPrefix)
	rig.Must(t, err)
	r.js, err = jetstream.New(conn)
	rig.Must(t, err)
	r.events, err = r.js.Stream(t.Context(), "swell_events")
	rig.Must(t, err)
	return r
}

func (r *restored) startMatcher(t *testing.T) *rig.Process {
	t.Helper()
	return rig.Start(t, "swell-matcher", "--data-dir", r.dir,
		"--nats-url", r.address.URL, "--nats-token", r.address.Token)
}

// baselines returns those of the log whose NATS runs in dir.
func baselines(t *testing.T, dir string) []event.Entry {
	t.Helper()
	log, detach := rig.Attach(t, dir)
	defer detach()
	all, err := log.Baselines(t.Context())
	rig.Must(t, err)
	return all
}

func contains(t *testing.T, output string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(output, text) {
			t.Errorf("%q is not in:\n%s", text, output)
		}
	}
}
