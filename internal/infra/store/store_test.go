package store

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/swell-io/swell/internal/engine/index"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string, cache *Cache) *Store {
	t.Helper()
	s, err := Open(dir, cache)
	check(t, err)
	return s
}

// scan also reads each entry on its own, as the index does during a scan.
func scan(kv index.Reader, prefix, start []byte) (all []string) {
	for key, value := range kv.Scan(prefix, start) {
		again, _ := kv.Get(key)
		all = append(all, fmt.Sprintf("%q=%s,%s", key, value, again))
	}
	return all
}

// Iterators are reused across reads and writes, which is where stale answers would come from.
func TestEveryKVAgreesWithATree(t *testing.T) {
	s := open(t, t.TempDir(), nil)
	defer s.Close()
	tree, random := index.NewMemory(), rand.New(rand.NewPCG(1, 2))
	others := []index.KV{s, &index.Scratch{}}
	newKey := func(n int) (key []byte) {
		for range 1 + random.IntN(n) {
			key = append(key, "\x00ab\xff"[random.IntN(4)])
		}
		return key
	}
	for step := range 30000 {
		key, op := newKey(4), random.IntN(1000)
		prefix := key[:1+random.IntN(len(key))]
		for _, kv := range append(others[:2:2], tree) {
			switch {
			case op < 200:
				kv.Set(key, fmt.Append(nil, step))
			case op < 350:
				kv.Delete(key)
			case op < 850:
				got, found := kv.Get(key)
				if want, ok := tree.Get(key); found != ok || string(got) != string(want) {
					t.Fatalf("step %d: %T gets %q, %t for %q, want %q, %t", step, kv, got, found, key, want, ok)
				}
			default:
				start := [][]byte{nil, key}[op%2]
				if got, want := scan(kv, prefix, start), scan(tree, prefix, start); !slices.Equal(got, want) {
					t.Fatalf("step %d: %T scans %v, want %v", step, kv, got, want)
				}
			}
		}
		if op%100 == 0 {
			check(t, s.Commit())
		}
		if op == 0 {
			check(t, s.db.Flush())
		}
	}
	check(t, s.Err())
}

func TestOnlyWhatWasCommittedOutlivesClose(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, nil)
	s.Set([]byte("k1"), []byte("v"))
	check(t, s.Commit())
	if n := s.Uncommitted(); n != 0 {
		t.Errorf("%d bytes are uncommitted after a commit", n)
	}
	s.Delete([]byte("k1"))
	s.Set([]byte("k2"), []byte("v"))
	if second, err := Open(dir, nil); err == nil {
		t.Errorf("a folder in use was opened again; closing it: %v", second.Close())
	}
	check(t, s.Close())

	s = open(t, dir, nil)
	defer s.Close()
	if got, want := scan(s, []byte("k"), nil), []string{`"k1"=v,v`}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestMemTablesLeaveTheCacheItsRoom(t *testing.T) {
	const size = 4 << 20
	cache := NewCache(size)
	defer cache.Unref()
	s := open(t, t.TempDir(), cache)
	defer s.Close()
	for i := range 20000 {
		s.Set(fmt.Append(nil, "k", i), make([]byte, 1000))
		if i%1000 == 999 {
			check(t, s.Commit())
		}
	}
	check(t, s.db.Flush())
	for range s.Scan([]byte("k"), nil) {
		continue
	}
	if held := cache.Size(); held < size/2 || held > size+memTableSize {
		t.Errorf("a cache of %d bytes holds %d", size, held)
	}
}
