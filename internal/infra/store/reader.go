package store

import (
	"bytes"
	"iter"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// A reader implements index.Reader on a Pebble batch or snapshot. It is for one goroutine.
type reader struct {
	source pebble.Reader
	// Creating an iterator costs more than most reads, so they are reused. Each stays with one table
	// of the index (the keys' first byte), where it already has the right files and blocks open.
	idle   [256]*pebble.Iterator
	bounds pebble.IterOptions
	err    error
}

// note keeps the first error.
func (r *reader) note(err error) {
	if r.err == nil {
		r.err = classify(err)
	}
}

// Get implements index.Reader.
func (r *reader) Get(key []byte) (value []byte, ok bool) {
	it := r.borrow(key, nil, nil)
	if it == nil {
		return nil, false
	}
	defer r.giveBack(key, it)
	// Pebble's default prefix is the whole key, so this finds exactly that key, and can use the Bloom filters.
	if !it.SeekPrefixGE(key) {
		return nil, false
	}
	return bytes.Clone(it.Value()), true
}

// Scan implements index.Reader.
func (r *reader) Scan(prefix, start []byte) iter.Seq2[[]byte, []byte] {
	if start == nil {
		start = prefix
	}
	return func(yield func([]byte, []byte) bool) {
		it := r.borrow(prefix, prefix, successor(prefix))
		if it == nil {
			return
		}
		defer r.giveBack(prefix, it) // An index.View stops a scan by panicking in yield.
		for ok := it.SeekGE(start); ok && yield(it.Key(), it.Value()); {
			ok = it.Next()
		}
	}
}

func (r *reader) slot(key []byte) **pebble.Iterator {
	if len(key) == 0 {
		return &r.idle[0]
	}
	return &r.idle[key[0]]
}

// borrow returns an iterator for the table of key; nil after an error.
func (r *reader) borrow(key, lower, upper []byte) *pebble.Iterator {
	r.bounds = pebble.IterOptions{LowerBound: lower, UpperBound: upper, UseL6Filters: true}
	slot := r.slot(key)
	if it := *slot; it != nil {
		*slot = nil
		it.SetOptions(&r.bounds) // This also shows it a batch's newer writes.
		return it
	}
	it, err := r.source.NewIter(&r.bounds)
	r.note(err)
	return it
}

func (r *reader) giveBack(key []byte, it *pebble.Iterator) {
	r.note(it.Error())
	if slot := r.slot(key); *slot == nil {
		*slot = it
	} else {
		r.note(it.Close())
	}
}

func (r *reader) closeIterators() {
	for _, it := range r.idle {
		if it != nil {
			r.note(it.Close())
		}
	}
	clear(r.idle[:])
}

// successor returns the lowest key above all that start with prefix; nil if there is none.
func successor(prefix []byte) []byte {
	for i, b := range slices.Backward(prefix) {
		if b != 0xff {
			return append(prefix[:i:i], b+1)
		}
	}
	return nil
}
