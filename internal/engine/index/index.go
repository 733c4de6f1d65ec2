// Package index keeps typed indexes over an ordered key-value store: objects, the waiting ones,
// labels, claims, policies' selectors, bindings, dependencies and copies. keys.go has the layout.
//
// Every look-up costs its result, not the fleet. An Index is for one goroutine. Like its KV it
// keeps the first error: check Err before acting on what was read.
package index

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/fleet"
	"github.com/swell-io/swell/internal/model/health"
	"github.com/swell-io/swell/internal/model/object"
)

// ErrDamaged marks the errors after which an index can only be rebuilt.
var ErrDamaged = errors.New("the index is damaged")

// ErrOlderFormat says that an earlier release wrote the index. Rebuild it from the log.
var ErrOlderFormat = errors.New("the index has an older format")

// An Index is one partition's picture of the hub.
type Index struct {
	kv  KV
	err error

	// These change with nearly every event, so they are written only by Flush.
	cursor   *Cursor
	progress map[object.Kind]*Progress
	unsaved  map[object.Kind]bool

	members      map[string]*fleet.Member
	firstTimer   *time.Time           // Nil until needed.
	healthCounts map[health.Level]int // Nil until needed.
	vacancies    vacancies
	shelf        shelf // Nil but over a forgetful Scratch.
}

// Open reads the index in kv, or starts one if kv is empty.
func Open(kv KV) (*Index, error) {
	x := &Index{
		kv: kv, cursor: &Cursor{}, progress: map[object.Kind]*Progress{}, unsaved: map[object.Kind]bool{},
		members: map[string]*fleet.Member{}, vacancies: vacancies{}, shelf: shelfFor(kv),
	}
	if err := checkFormat(kv); err != nil {
		return nil, err
	}
	x.load(tableMeta.path().add("cursor"), x.cursor)
	for key, value := range kv.Scan(tableProgress.path(), nil) {
		p := &Progress{}
		x.decode(value, p)
		x.progress[keyAt(key[1:]).Kind] = p
	}
	for key, value := range kv.Scan(tableMember.path(), nil) {
		m := &fleet.Member{}
		x.decode(value, m)
		x.members[parts(key[1:])[0]] = m
	}
	x.assessOnce()
	return x, x.err
}

// checkFormat accepts only this release's format, and records it in a new index.
// Formats 1 and 2 differ only in what delivery needs, so without delivery they are taken as they are.
// A newer index must be kept, so that error is neither ErrOlderFormat nor ErrDamaged.
func checkFormat(kv KV) error {
	key := tableMeta.path().add("format")
	stored, ok := kv.Get(key)
	if !ok || (string(stored) == "1" || string(stored) == "2") && !knowsMembers(kv) && !delivers(kv) {
		if _, readOnly := kv.(*View); !readOnly {
			kv.Set(key, []byte(strconv.Itoa(Format)))
		}
		return nil
	}
	switch format, err := strconv.Atoi(string(stored)); {
	case err != nil:
		return fmt.Errorf("%w: its format %q is not a number", ErrDamaged, stored)
	case format < Format:
		return fmt.Errorf("%w: it has format %d and this Swell writes %d", ErrOlderFormat, format, Format)
	case format > Format:
		return fmt.Errorf("the index has format %q and this Swell reads up to %d: upgrade Swell", stored, Format)
	}
	return nil
}

func delivers(kv KV) bool { return (&Index{kv: kv}).Catalog().GetSettings().GetDeliver() }

func knowsMembers(kv KV) bool {
	for range kv.Scan(tableMember.path(), nil) {
		return true
	}
	return false
}

// Err returns the first value that could not be decoded or encoded.
func (x *Index) Err() error { return x.err }

// Cursor returns the last event applied. Changes to it are saved by Flush.
func (x *Index) Cursor() *Cursor { return x.cursor }

// Progress says how much is known of a kind; nil if nothing.
func (x *Index) Progress(kind object.Kind) *Progress { return x.progress[kind] }

// EditProgress returns a kind's progress to be changed.
func (x *Index) EditProgress(kind object.Kind) *Progress {
	if x.progress[kind] == nil {
		x.progress[kind] = &Progress{}
	}
	x.unsaved[kind] = true
	return x.progress[kind]
}

// Kinds returns, in order, every kind of which the log has spoken.
func (x *Index) Kinds() []object.Kind {
	return slices.SortedFunc(maps.Keys(x.progress), func(a, b object.Kind) int {
		return object.Key{Kind: a}.Compare(object.Key{Kind: b})
	})
}

// Flush writes the cursor and progress. Call it before each commit of the KV.
func (x *Index) Flush() {
	for kind := range x.unsaved {
		x.save(tableProgress.kind(kind), x.progress[kind])
	}
	clear(x.unsaved)
	x.save(tableMeta.path().add("cursor"), x.cursor)
}

// Catalog returns the last catalog, or nil.
func (x *Index) Catalog() *event.Catalog {
	return get[event.Catalog](x, tableMeta.path().add("catalog"))
}

// SetCatalog replaces the catalog.
func (x *Index) SetCatalog(c *event.Catalog) { x.save(tableMeta.path().add("catalog"), c) }

func (x *Index) has(key path) bool {
	_, ok := x.kv.Get(key)
	return ok
}

// drop deletes a key only if it exists, since scans pay for every tombstone.
func (x *Index) drop(key path) {
	if x.has(key) {
		x.kv.Delete(key)
	}
}

// count returns the number of entries under prefix, or limit if there are more.
func (x *Index) count(prefix path, limit int) (n int) {
	for range x.kv.Scan(prefix, nil) {
		if n++; n >= limit {
			break
		}
	}
	return n
}

func (x *Index) save(key path, m proto.Message) {
	value, err := proto.MarshalOptions{Deterministic: true}.Marshal(m)
	x.err = cmp.Or(x.err, err)
	x.kv.Set(key, value)
}

func (x *Index) load(key path, m proto.Message) bool {
	value, ok := x.kv.Get(key)
	if ok {
		x.decode(value, m)
	}
	return ok
}

func (x *Index) decode(value []byte, m proto.Message) {
	if err := proto.Unmarshal(value, m); err != nil && x.err == nil {
		x.err = fmt.Errorf("%w: %w", ErrDamaged, err)
	}
}

// get returns the message under key, or nil.
func get[M any, P interface {
	*M
	proto.Message
}](x *Index, key path) P {
	if m := P(new(M)); x.load(key, m) {
		return m
	}
	return nil
}
