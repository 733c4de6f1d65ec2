package index

import (
	"bytes"
	"iter"

	"github.com/google/btree"
)

// A Reader is the reading half of a KV.
type Reader interface {
	// Get returns a value that the caller may keep but not change.
	Get(key []byte) ([]byte, bool)
	// Scan yields, in order, the entries under prefix from start on, or all of them if start is nil.
	// What it yields is valid until the next step.
	Scan(prefix, start []byte) iter.Seq2[[]byte, []byte]
}

// KV is an ordered key-value store that reads its own writes. It keeps its first I/O error for its
// owner to check before anything that was read is acted on.
//
// Set and Delete keep neither argument. Nothing may be written during a Scan.
type KV interface {
	Reader
	Set(key, value []byte)
	Delete(key []byte)
}

// Memory is a KV for scratch work and tests.
type Memory struct{ tree *btree.BTreeG[pair] }

type pair struct{ key, value []byte }

// NewMemory returns an empty store.
func NewMemory() *Memory {
	return &Memory{btree.NewG(32, func(a, b pair) bool { return bytes.Compare(a.key, b.key) < 0 })}
}

// Get implements KV.
func (m *Memory) Get(key []byte) ([]byte, bool) {
	p, ok := m.tree.Get(pair{key: key})
	return p.value, ok
}

// Scan implements KV.
func (m *Memory) Scan(prefix, start []byte) iter.Seq2[[]byte, []byte] {
	if start == nil {
		start = prefix
	}
	return func(yield func([]byte, []byte) bool) {
		m.tree.AscendGreaterOrEqual(pair{key: start}, func(p pair) bool {
			return bytes.HasPrefix(p.key, prefix) && yield(p.key, p.value)
		})
	}
}

// Set implements KV.
func (m *Memory) Set(key, value []byte) {
	m.tree.ReplaceOrInsert(pair{bytes.Clone(key), bytes.Clone(value)})
}

// Delete implements KV.
func (m *Memory) Delete(key []byte) { m.tree.Delete(pair{key: key}) }
