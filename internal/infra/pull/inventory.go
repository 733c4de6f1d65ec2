package pull

import (
	"crypto/sha256"
	"encoding/binary"
	"iter"
	"math"

	"github.com/swell-io/swell/internal/model/object"
)

// The most that a courier keeps of one member.
const (
	MaxCopies    = 100_000
	MaxInventory = 128 << 20
	// MaxFinished bounds the Jobs that have ended and gone while the agent was cut off.
	MaxFinished = 256
)

// An Inventory has the last report of each of a member's copies. The agent and its courier each keep one.
//
// To compare them, both spread the copies over buckets by their names, and hash each bucket. Only the copies of the
// buckets that differ are sent. The zero Inventory is empty. It is for one goroutine.
type Inventory struct {
	copies map[object.Key]Copy
	size   int
}

// Set stores a copy's report or, given nil, forgets the copy. It returns the report that it had, if any.
func (v *Inventory) Set(key object.Key, report Copy) (old Copy) {
	old = v.copies[key]
	v.size += len(report) - len(old)
	switch {
	case report == nil:
		delete(v.copies, key)
	case v.copies == nil:
		v.copies = map[object.Key]Copy{key: report}
	default:
		v.copies[key] = report
	}
	return old
}

// Has reports whether there is such a copy.
func (v *Inventory) Has(key object.Key) bool { return v.copies[key] != nil }

// Full reports whether it has passed MaxCopies or MaxInventory.
func (v *Inventory) Full() bool { return len(v.copies) > MaxCopies || v.size > MaxInventory }

// Digests returns the hash of each bucket. With n copies there are about 4√n buckets, so both the digests and what
// one change costs stay small.
func (v *Inventory) Digests() []uint64 {
	return v.digests(1 + 4*int(math.Sqrt(float64(len(v.copies)))))
}

func (v *Inventory) digests(buckets int) []uint64 {
	digests := make([]uint64, buckets)
	for key, report := range v.copies {
		digests[bucketOf(key, buckets)] ^= hash(report)
	}
	return digests
}

// Differences returns the buckets for which the other side, which has at least one, has another digest.
func (v *Inventory) Differences(theirs []uint64) (buckets []uint32) {
	for i, ours := range v.digests(len(theirs)) {
		if ours != theirs[i] {
			buckets = append(buckets, uint32(i))
		}
	}
	return buckets
}

// In yields the copies in some buckets out of so many.
func (v *Inventory) In(buckets []uint32, of int) iter.Seq2[object.Key, Copy] {
	wanted := map[uint32]bool{}
	for _, bucket := range buckets {
		wanted[bucket] = true
	}
	return func(yield func(object.Key, Copy) bool) {
		for key, report := range v.copies {
			if wanted[bucketOf(key, of)] && !yield(key, report) {
				return
			}
		}
	}
}

// All yields every copy.
func (v *Inventory) All() iter.Seq2[object.Key, Copy] { return v.In([]uint32{0}, 1) }

// bucketOf and hash are part of the protocol.
func bucketOf(key object.Key, buckets int) uint32 {
	return uint32(hash([]byte(key.Kind.Group+"/"+key.Kind.Kind+"/"+key.Namespace+"/"+key.Name)) % uint64(buckets))
}

func hash(text []byte) uint64 {
	sum := sha256.Sum256(text)
	return binary.BigEndian.Uint64(sum[:])
}
