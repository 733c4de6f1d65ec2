package render

import (
	"bytes"
	"fmt"
)

// The limits of one rendering. They count bytes and not time, so that a replay ends the same way.
const (
	// MaxSize is the most that a copy may take as JSON. An API server accepts no larger request.
	MaxSize = 3 << 20
	// maxWork bounds the bytes that all overrides of a copy read, and so the time and the memory that they take.
	maxWork = 256 << 20
	// perEntry is the work for each entry of a map or a list, beside that for its bytes.
	perEntry = 32
	// yamlWork is the work for each byte of YAML, which is much slower to read and write than JSON.
	yamlWork = 8
)

var (
	errTooLarge    = fmt.Errorf("the copy would be larger than the limit of %d MiB", MaxSize>>20)
	errTooMuchWork = fmt.Errorf("the overrides would read more than the limit of %d MiB: "+
		"use fewer of them on this object", maxWork>>20)
)

// spend accounts for work that is about to be done.
func (d *draft) spend(work int64) error {
	d.work += work
	if d.work > maxWork {
		return errTooMuchWork
	}
	return nil
}

// spendOn accounts for reading a JSON document so many times.
func (d *draft) spendOn(doc []byte, times int) error {
	return d.spend(int64(times) * int64(len(doc)+perEntry*bytes.Count(doc, []byte(","))))
}

// checkSize refuses a document beyond MaxSize. A patch writes <, > and & as six bytes each, which the copy does not.
func checkSize(doc []byte) (err error) {
	if len(doc) > MaxSize {
		doc, err = canonical(doc)
	}
	if len(doc) > MaxSize {
		return errTooLarge
	}
	return err
}
