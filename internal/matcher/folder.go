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

	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/eventlog"
)

// ErrFolder says that the indexes' folder cannot be used, and that rebuilding them would be no cure.
var ErrFolder = errors.New("cannot use the data folder")

// hubFile holds the ID of the hub that a folder belongs to.
const hubFile = "hub"

// prepareFolder waits until the log says whose it is, refuses a folder of another hub, and clears out partitions that are no more.
func (m *Matcher) prepareFolder(ctx context.Context) error {
	last, err := m.log.LastCatalog(ctx)
	for pause := 10 * time.Millisecond; errors.Is(err, eventlog.ErrNoEvent); pause = min(2*pause, time.Second/2) {
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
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
		if foreign == nil && !slices.ContainsFunc(partitions, func(p event.Partition) bool { return p.String() == e.Name() }) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, e.Name())))
		}
	}
	if err != nil || len(id) > 0 {
		return err
	}
	return os.WriteFile(filepath.Join(dir, hubFile), []byte(catalog.GetHub()), 0o600)
}
