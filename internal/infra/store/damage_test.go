package store_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/infra/store"
)

// Whatever happens to its files, a store reports damage or holds all commits up to some point.
func TestHarmedFolder(t *testing.T) {
	t.Parallel()
	const commits = 4
	whole := t.TempDir()
	for i := range commits {
		s, err := store.Open(whole, nil)
		if err != nil {
			t.Fatal(err)
		}
		s.Set(fmt.Append(nil, "k", i), []byte(strings.Repeat("v", 100)))
		if err := errors.Join(s.Commit(), s.Close()); err != nil {
			t.Fatal(err)
		}
	}
	reported := 0
	for seed := range uint64(100) {
		dir := t.TempDir()
		if err := errors.Join(os.CopyFS(dir, os.DirFS(whole)), harm(dir, rand.New(rand.NewPCG(seed, 0)))); err != nil {
			t.Fatal(err)
		}
		switch keys, err := keysIn(dir); {
		case errors.Is(err, index.ErrDamaged):
			reported++
		case err != nil || keys != "k0k1k2k3"[:len(keys)]:
			t.Errorf("seed %d: it holds %q, with the error %v", seed, keys, err)
		}
	}
	if reported == 0 {
		t.Error("no harm was reported")
	}
}

func harm(dir string, dice *rand.Rand) error {
	files, err := filepath.Glob(filepath.Join(dir, "*"))
	if err != nil {
		return err
	}
	file := files[dice.IntN(len(files))]
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	switch at := dice.IntN(len(data) + 1); dice.IntN(3) {
	case 0:
		return os.Remove(file)
	case 1:
		data = data[:at]
	default:
		copy(data[at:], "not what Pebble wrote")
	}
	return os.WriteFile(file, data, 0o600)
}

func keysIn(dir string) (string, error) {
	s, err := store.Open(dir, nil)
	if err != nil {
		return "", err
	}
	defer s.Close()
	var keys strings.Builder
	for key := range s.Scan([]byte("k"), nil) {
		keys.Write(key)
	}
	return keys.String(), s.Err()
}
