package inspect

import (
	"cmp"
	"context"
	"time"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/event"
)

// A Snapshot is an index that does not change. Err returns the first error of a read.
type Snapshot interface {
	index.Reader
	Err() error
}

// Limits bound the cost of one answer from a Reader.
type Limits struct {
	// Entries is how many index entries may be read. A query that needs more is refused.
	Entries int
	// PageTime is how long a list may fill one page. After that the page ends early, and the next one continues.
	PageTime time.Duration
}

// A Reader answers queries from one snapshot, through a view that cannot write. It is for one goroutine.
// Later queries reuse the policies, clusters and Lua rules that earlier ones parsed.
type Reader struct {
	snapshot  Snapshot
	view      *index.View
	partition event.Partition
	limits    Limits
	core      *core.Core // Nil before the first query, and after one that was stopped.
}

// NewReader returns a reader of a partition's snapshot.
func NewReader(snapshot Snapshot, partition event.Partition, limits Limits) *Reader {
	return &Reader{snapshot: snapshot, view: index.NewView(snapshot), partition: partition, limits: limits}
}

// Answer replies to one query. It returns an error, and no reply, if the query passes a limit, outlasts ctx,
// or finds the index unreadable. A query that is merely invalid gets a reply that says so.
func (r *Reader) Answer(ctx context.Context, live Live, query []byte) ([]byte, error) {
	var answer []byte
	var err error
	stopped := r.view.Run(ctx, r.limits.Entries, func() {
		defer index.RecoverFailedRead(&err, r.failedRead)
		if r.core == nil {
			r.core, err = core.New(r.view, r.partition)
		}
		if err == nil {
			answer = encodeReply(answerQuery(r.core, live, query, time.Now().Add(r.limits.PageTime)))
		}
	})
	if err := cmp.Or(r.failedRead(), stopped, err); err != nil {
		r.core = nil
		return nil, err
	}
	return answer, nil
}

// failedRead returns the first error of the snapshot, or of the index on it; nil if there is none.
func (r *Reader) failedRead() error {
	if r.core == nil {
		return r.snapshot.Err()
	}
	return cmp.Or(r.snapshot.Err(), r.core.Index.Err())
}
