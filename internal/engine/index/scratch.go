package index

import (
	"iter"
	"slices"
	"strings"

	"github.com/google/btree"
)

// Scratch is a KV in memory that is made for replay, which writes much and scans little:
// it finds values by hash, and puts a table's keys in order only when the table is scanned.
type Scratch struct {
	// Forgetful drops what no decision reads: the objects' log positions, and the index of bindings' labels.
	// Its Index keeps the records and bodies that it is given, and hands out the same: change a record only
	// to Touch it, and a Meta or a body never.
	Forgetful bool

	tables [256]scratchTable
}

type scratchTable struct {
	values  map[string][]byte
	ordered *btree.BTreeG[string]
	// stale are the keys that came or went since ordered was last brought up to date.
	stale []string
}

// Get implements KV.
func (s *Scratch) Get(key []byte) ([]byte, bool) {
	value, ok := s.tables[key[0]].values[string(key)]
	return value, ok
}

// Set implements KV.
func (s *Scratch) Set(key, value []byte) {
	if s.Forgetful && table(key[0]) == tableHistory {
		return
	}
	t, k := &s.tables[key[0]], string(key)
	if t.values == nil {
		t.values, t.ordered = map[string][]byte{}, btree.NewOrderedG[string](32)
	}
	before := len(t.values)
	if t.values[k] = slices.Clone(value); len(t.values) > before {
		t.stale = append(t.stale, k)
	}
}

// Delete implements KV.
func (s *Scratch) Delete(key []byte) {
	t, k := &s.tables[key[0]], string(key)
	delete(t.values, k)
	// Keys that come and go must not pile up in a table that is never scanned.
	if t.stale = append(t.stale, k); len(t.stale) > 2*len(t.values)+1024 {
		t.order()
	}
}

func (t *scratchTable) order() {
	for _, key := range t.stale {
		if _, ok := t.values[key]; ok {
			t.ordered.ReplaceOrInsert(key)
		} else if t.ordered != nil {
			t.ordered.Delete(key)
		}
	}
	t.stale = nil
}

// Scan implements KV for a prefix within one table, as all of an Index's are.
func (s *Scratch) Scan(prefix, start []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func([]byte, []byte) bool) {
		t := &s.tables[prefix[0]]
		if len(t.values) == 0 {
			return
		}
		t.order()
		within, from := string(prefix), string(start)
		var key []byte
		t.ordered.AscendGreaterOrEqual(max(within, from), func(k string) bool {
			if !strings.HasPrefix(k, within) {
				return false
			}
			key = append(key[:0], k...)
			return yield(key, t.values[k])
		})
	}
}
