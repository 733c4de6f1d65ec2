package matcher

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/event"
)

// ErrFolder says that the indexes' folder cannot be used, and that rebuilding them would be no cure.
var ErrFolder = errors.New("cannot use the data folder")

// hubFile holds the ID of the hub that a folder belongs to.
const hubFile = "hub"

// prepareFolder waits until the log names its hub, refuses a folder of another hub,
// and deletes the indexes of partitions that no longer exist.
func (m *Matcher) prepareFolder(ctx context.Context) error {
	last, err := m.log.LastCatalog(ctx)
	for retry := backoff.New(10*time.Millisecond, time.Second/2); errors.Is(err, eventlog.ErrNoEvent); {
		retry.Wait(ctx)
		last, err = m.log.LastCatalog(ctx)
	}
	if err != nil {
		return err
	}
	if err := claimFolder(m.config.Dir, last.GetCatalog(), m.log.Partitions()); err != nil {
		return fmt.Errorf("%w %s: %w", ErrFolder, m.config.Dir, err)
	}
	return nil
}

func claimFolder(dir string, catalog *event.Catalog, partitions []event.Partition) error {
	id, err := os.ReadFile(filepath.Join(dir, hubFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := catalog.CheckHub(strings.TrimSpace(string(id))); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		// Only what Pebble made is removed.
		_, foreign := os.Stat(filepath.Join(dir, e.Name(), "LOCK"))
		named := func(p event.Partition) bool { return p.String() == e.Name() }
		if foreign == nil && !slices.ContainsFunc(partitions, named) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, e.Name())))
		}
	}
	if err != nil || len(id) > 0 {
		return err
	}
	return os.WriteFile(filepath.Join(dir, hubFile), []byte(catalog.GetHub()), 0o600)
}
