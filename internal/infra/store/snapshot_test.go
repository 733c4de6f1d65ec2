package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/swell-io/swell/internal/engine/index"
)

func fill(t *testing.T, s *Store, entries int, value string) {
	t.Helper()
	for i := range entries {
		s.Set(fmt.Appendf(nil, "k%04d", i), []byte(value))
	}
	check(t, s.Commit())
}

func TestASnapshotDoesNotMove(t *testing.T) {
	s := open(t, t.TempDir(), nil)
	fill(t, s, 100, "old")
	want, snapshot := scan(s, []byte("k"), nil), s.Snapshot()
	if !s.Current(snapshot) {
		t.Error("a new snapshot is not current")
	}

	ctx, writerDone := context.WithCancel(t.Context())
	read := make(chan []string)
	go func() {
		for {
			last := ctx.Err() != nil
			got := scan(snapshot, []byte("k"), nil)
			if last || !slices.Equal(got, want) {
				read <- got
				return
			}
		}
	}()
	for round := range 20 {
		s.Delete([]byte("k0001"))
		check(t, s.Commit())
		fill(t, s, 200, fmt.Sprint("new", round))
	}
	check(t, s.db.Compact(t.Context(), []byte("k"), []byte("l"), false))
	writerDone()

	if got := <-read; !slices.Equal(got, want) {
		t.Errorf("the snapshot shows %v", got)
	}
	if s.Current(snapshot) {
		t.Error("the snapshot is still current after a commit")
	}
	check(t, errors.Join(snapshot.Err(), snapshot.Close(), s.Close()))
}

func TestAViewStopsItsReader(t *testing.T) {
	s := open(t, t.TempDir(), nil)
	fill(t, s, 100, "old")
	snapshot := s.Snapshot()
	view := index.NewView(snapshot)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	// The scan reads every entry twice, after one seek.
	scanAll := func() { scan(view, []byte("k"), nil) }
	for name, c := range map[string]struct {
		ctx   context.Context
		limit int
		read  func()
		want  error
	}{
		"at the limit":   {t.Context(), 201, scanAll, nil},
		"past the limit": {t.Context(), 200, scanAll, index.ErrTooManyReads},
		"cancelled":      {cancelled, 201, scanAll, context.Canceled},
		"set":            {t.Context(), 1, func() { view.Set([]byte("k0001"), nil) }, index.ErrReadOnly},
		"delete":         {t.Context(), 1, func() { view.Delete([]byte("k0001")) }, index.ErrReadOnly},
	} {
		if err := view.Run(c.ctx, c.limit, c.read); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
	if got, _ := s.Get([]byte("k0001")); string(got) != "old" {
		t.Errorf("the store now holds %q", got)
	}
	// Pebble's Close fails if a stopped scan has leaked its iterator.
	check(t, errors.Join(snapshot.Close(), s.Close()))
}
