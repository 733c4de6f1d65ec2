package index

import (
	"context"
	"errors"
	"fmt"
	"iter"
)

// The errors with which a View stops its reader.
var (
	ErrReadOnly     = errors.New("a query tried to write to the index")
	ErrTooManyReads = errors.New("the query reads too many index entries")
)

// A View is a KV that cannot write, and that limits how much is read. It is for one goroutine.
//
// KV's methods return no errors, and code that was shown half an index would draw wrong conclusions.
// So a View stops its reader by unwinding the stack up to Run. Use it only inside Run.
type View struct {
	source Reader

	// These belong to the current Run.
	ctx          context.Context
	reads, limit int
}

// NewView returns a view of source.
func NewView(source Reader) *View { return &View{source: source} }

// stop is the panic that Run recovers.
type stop struct{ cause error }

// Run calls read, and stops it if it writes, reads more than limit entries, or reads after ctx is done.
// After an error, discard any Index that read was using: its caches may be half filled.
func (v *View) Run(ctx context.Context, limit int, read func()) (err error) {
	v.ctx, v.reads, v.limit = ctx, 0, limit
	defer func() {
		switch r := recover().(type) {
		case nil:
		case stop:
			err = r.cause
		default:
			panic(r)
		}
	}()
	read()
	return nil
}

// charge counts one read.
func (v *View) charge() {
	v.reads++
	if v.reads > v.limit {
		panic(stop{fmt.Errorf("%w: the limit is %d", ErrTooManyReads, v.limit)})
	}
	if v.ctx.Err() != nil {
		panic(stop{context.Cause(v.ctx)})
	}
}

// Get implements KV. It counts as one read.
func (v *View) Get(key []byte) ([]byte, bool) {
	v.charge()
	return v.source.Get(key)
}

// Scan implements KV. The seek counts as one read, and so does each entry.
func (v *View) Scan(prefix, start []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func([]byte, []byte) bool) {
		v.charge()
		for key, value := range v.source.Scan(prefix, start) {
			v.charge()
			if !yield(key, value) {
				return
			}
		}
	}
}

// Set stops the reader with ErrReadOnly.
func (*View) Set(_, _ []byte) { panic(stop{ErrReadOnly}) }

// Delete stops the reader with ErrReadOnly.
func (*View) Delete([]byte) { panic(stop{ErrReadOnly}) }
