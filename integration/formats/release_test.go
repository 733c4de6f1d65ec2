package formats

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/testing/testhub"
)

var (
	programs = flag.String("programs", "", "run the programs in this `folder` (an absolute path), not this checkout's")
	release  = flag.String("release", "", "record the sample of the release of this `name`, and test only that")
)

var releasesDir = filepath.Join("testdata", "releases")

// program returns what rig.Start and rig.Run take for one of Swell's programs.
func program(name string) string { return filepath.Join(*programs, name) }

// swell runs a command that must succeed, and returns what it printed.
func swell(t *testing.T, args ...string) string {
	t.Helper()
	status, output := rig.Run(t, program("swell"), args...)
	if status != 0 {
		t.Fatalf("swell %v: status %d\n%s", args, status, output)
	}
	return output
}

// forEachRelease runs a test on the folder of each release's sample.
func forEachRelease(t *testing.T, test func(t *testing.T, sample string)) {
	t.Helper()
	samples, err := filepath.Glob(filepath.Join(releasesDir, "*"))
	rig.Must(t, err)
	if *release != "" {
		samples = []string{filepath.Join(releasesDir, *release)}
		rig.Must(t, os.MkdirAll(samples[0], 0o750))
	}
	rig.Must(t, rig.Want("there is a sample of a release", len(samples) > 0, true))
	for _, sample := range samples {
		t.Run(filepath.Base(sample), func(t *testing.T) { test(t, sample) })
	}
}

// missing returns an error that names the lines of a release's file which are not among today's. Today may have more.
// With -release it writes the file instead.
func missing(file string, today []string) error {
	if *release == "" {
		return compare(file, today)
	}
	lines := slices.Compact(slices.Sorted(slices.Values(today)))
	return os.WriteFile(file, []byte(strings.Join(lines, "\n")+"\n"), 0o600)
}

func compare(file string, today []string) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	lost := slices.DeleteFunc(strings.Split(strings.TrimSpace(string(text)), "\n"), func(line string) bool {
		return slices.Contains(today, line)
	})
	if len(lost) > 0 {
		return fmt.Errorf("%s has lines that are gone or have changed:\n\t%s", file, strings.Join(lost, "\n\t"))
	}
	return nil
}

// snapshotFile returns where a sample keeps the objects of the hub or of a member. The file is a tar archive with an
// entry REVISION/KEY for each key of etcd, and an empty entry REVISION for etcd's own revision.
func snapshotFile(sample, server string) string { return filepath.Join(sample, server+".tar.gz") }

func writeSnapshot(t *testing.T, file string, snapshot *testhub.Snapshot) {
	t.Helper()
	var packed bytes.Buffer
	compressed, err := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	rig.Must(t, err)
	archive := tar.NewWriter(compressed)
	for _, e := range append(snapshot.Entries, testhub.Entry{Revision: snapshot.Header.Revision}) {
		name := fmt.Sprintf("%d%s", e.Revision, e.Key)
		rig.Must(t, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(e.Value))}))
		_, err := archive.Write(e.Value)
		rig.Must(t, err)
	}
	rig.Must(t, errors.Join(archive.Close(), compressed.Close()))
	rig.Must(t, os.WriteFile(file, packed.Bytes(), 0o600))
}

func readSnapshot(t *testing.T, file string) *testhub.Snapshot {
	t.Helper()
	packed, err := os.ReadFile(file)
	rig.Must(t, err)
	plain, err := gzip.NewReader(bytes.NewReader(packed))
	rig.Must(t, err)
	archive, snapshot := tar.NewReader(plain), &testhub.Snapshot{}
	for {
		header, err := archive.Next()
		rig.Must(t, err)
		number, key, isKey := strings.Cut(header.Name, "/")
		revision, err := strconv.ParseInt(number, 10, 64)
		rig.Must(t, err)
		if !isKey {
			snapshot.Header.Revision = revision
			return snapshot
		}
		value, err := io.ReadAll(archive)
		rig.Must(t, err)
		entry := testhub.Entry{Key: []byte("/" + key), Value: value, Revision: revision}
		snapshot.Entries = append(snapshot.Entries, entry)
	}
}
