package agent

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"
	"pgregory.net/rapid"

	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/testing/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m) }

var jobs = &object.Ref{Group: "batch", Version: "v1", Kind: "Job", Resource: "jobs"}

// A recorder is a cache with all that it has reported.
type recorder struct {
	*copyCache
	told []*event.ObservedCopy
}

func newRecorder() *recorder {
	b := &recorder{}
	b.copyCache = newCopyCache(
		func(_ *object.Ref, h *event.ObservedCopy, _ transport.CopyCount) { b.told = append(b.told, h) },
		func(key object.Key, d time.Duration) { time.AfterFunc(d, func() { b.reportPending(key) }) },
	)
	return b
}

// expect compares the reports since the last call, each written as its UID, digest, status and whether it is gone.
func (b *recorder) expect(t *testing.T, want string) {
	t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	var reports []string
	for _, h := range b.told {
		text := fmt.Sprint(h.GetUid(), " ", h.GetDigest(), " ", string(h.GetStatus()))
		if h.GetGone() {
			text += " gone"
		}
		reports = append(reports, strings.Join(strings.Fields(text), " "))
	}
	if got := strings.Join(reports, "; "); got != want {
		t.Fatalf("reported %q, want %q", got, want)
	}
	b.told = nil
}

func observedAs(uid, digest, status string) *event.ObservedCopy {
	return &event.ObservedCopy{Uid: uid, Digest: digest, Status: []byte(status)}
}

func TestCacheReportsAChangeOnce(t *testing.T) {
	b, job := newRecorder(), jobs.At("shop", "a")
	b.note(job, "5", observedAs("u", "d1", ""), handled)
	b.note(job, "7", observedAs("u", "d2", ""), handled)
	b.expect(t, "u d1; u d2")
	b.note(job, "5", observedAs("u", "d1", ""), watched)
	b.note(job, "7", observedAs("u", "d2", ""), watched)
	b.expect(t, "")
	b.note(job, "7", observedAs("u", "d2", ""), disputed)
	b.expect(t, "u d2")

	b.note(job, "7", gone(observedAs("u", "d2", "")), handled)
	b.note(job, "7", observedAs("u", "d2", ""), watched)
	b.note(job, "8", gone(observedAs("u", "d2", "")), watched)
	b.note(job, "7", observedAs("u", "d2", ""), handled)
	b.expect(t, "u d2 gone")
	if b.has(jobs) {
		t.Error("a copy that went is still kept")
	}
}

func TestCacheSpacesOutProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, job, version := newRecorder(), jobs.At("shop", "a"), 0
		progress := func(digest string) {
			version++
			b.note(job, strconv.Itoa(version), observedAs("u", digest, strconv.Itoa(version)), watched)
			synctest.Wait()
		}
		for range 6000 {
			progress("d")
			time.Sleep(100 * time.Millisecond)
		}
		time.Sleep(longestPause)
		synctest.Wait()
		if n := len(b.told); n < 20 || n > 32 || string(b.told[n-1].GetStatus()) != "6000" {
			t.Fatalf("6000 changes in ten minutes gave %d reports, and the last is %v", n, b.told[n-1])
		}
		b.told = nil

		time.Sleep(2 * longestPause)
		progress("d")
		b.expect(t, "u d 6001")
		progress("d")
		b.expect(t, "")
		progress("other")
		b.expect(t, "u other 6003")
		time.Sleep(time.Hour)
		b.expect(t, "")
	})
}

func TestCacheSweepsWhatAListMissed(t *testing.T) {
	b := newRecorder()
	b.note(jobs.At("shop", "seen"), "1", observedAs("seen", "d", ""), watched)
	b.note(jobs.At("shop", "missed"), "2", observedAs("missed", "d", ""), watched)
	b.note(jobs.At("shop", "later"), "9", observedAs("later", "d", ""), handled)
	b.told = nil
	b.endList(jobs, map[object.Key]bool{jobs.At("shop", "seen").Key(): true}, "8")
	b.note(jobs.At("shop", "late"), "7", observedAs("late", "d", ""), handled)
	b.expect(t, "missed d gone")
	if b.count.All != 2 {
		t.Errorf("%d copies are left, want 2", b.count.All)
	}
}

// A Job that finished and was deleted must not look like one that never ran.
func TestCacheDeniesWithTheLastState(t *testing.T) {
	b, job := newRecorder(), jobs.At("shop", "a")
	b.note(job, "1", observedAs("u", "d", "running"), watched)
	b.reportAbsent(job, state{uid: "u", digest: "d"})
	b.expect(t, "u d running")
	b.note(job, "3", gone(observedAs("u", "d", "complete")), watched)
	b.reportAbsent(job, state{uid: "u", digest: "d"})
	b.reportAbsent(job, state{uid: "older", digest: "d0"})
	b.expect(t, "u d complete gone; u d complete gone; older d0 gone")
}

func TestCacheKnowsWhatARemovalWouldDelete(t *testing.T) {
	b := newRecorder()
	for name, h := range map[string]*event.ObservedCopy{"a": {Adopted: true}, "b": {Preserve: true}, "c": {Deleting: true}, "d": {}, "e": {}} {
		b.note(jobs.At("shop", name), "1", h, watched)
	}
	b.note(api.Namespaces.At("", "shop"), "1", &event.ObservedCopy{}, watched)
	if first, _ := b.firstRemovable(func(key object.Key) bool { return key.Namespace == "shop" }); first.Name != "d" {
		t.Errorf("the first is %v", first)
	}
	if b.count != (transport.CopyCount{All: 6, Namespaces: 1, Deleting: 1, Appeared: 5}) {
		t.Errorf("it counts %+v", b.count)
	}
}

// The watch tells a copy's history in order, and workers tell any part of it at any time.
func TestCacheNeverGoesBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var history []*event.ObservedCopy // Each has its resourceVersion as its digest.
		for i, uid := 1, 0; i <= 12; i++ {
			h := observedAs(strconv.Itoa(uid), strconv.Itoa(i), "")
			if h.Gone = i > 1 && !history[i-2].GetGone() && rapid.Bool().Draw(t, "deleted"); h.Gone {
				uid++
			}
			history = append(history, h)
		}
		b, job := newRecorder(), jobs.At("shop", "a")
		for _, next := range history {
			for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(history)-1), 0, 2).Draw(t, "workers") {
				if h := history[i]; h.GetGone() {
					b.note(job, history[i-1].GetDigest(), h, handled) // A deletion does not return its resourceVersion.
				} else {
					b.note(job, h.GetDigest(), h, handled)
				}
			}
			b.note(job, next.GetDigest(), next, watched)
		}
		last := 0
		for _, h := range b.told {
			version, _ := strconv.Atoi(h.GetDigest())
			if version <= last {
				t.Fatalf("%d was reported after %d: %v", version, last, b.told)
			}
			last = version
		}
		end, told := history[len(history)-1], b.told[len(b.told)-1]
		if told.GetGone() != end.GetGone() || !end.GetGone() && told != end || (b.count.All == 0) != end.GetGone() {
			t.Fatalf("the last report is %v with %d copies, want %v", told, b.count.All, end)
		}
	})
}

// The matcher sends a work again for as long as a field that it waits for is not reported.
func TestAChangeOfAnyOneFieldIsReported(t *testing.T) {
	changed := map[protoreflect.Kind]protoreflect.Value{
		protoreflect.StringKind: protoreflect.ValueOfString("other"),
		protoreflect.BytesKind:  protoreflect.ValueOfBytes([]byte("other")),
		protoreflect.BoolKind:   protoreflect.ValueOfBool(true),
		protoreflect.Int32Kind:  protoreflect.ValueOfInt32(7),
		protoreflect.Int64Kind:  protoreflect.ValueOfInt64(7),
		protoreflect.Uint32Kind: protoreflect.ValueOfUint32(7),
	}
	fields := (&event.ObservedCopy{}).ProtoReflect().Descriptor().Fields()
	for i := range fields.Len() {
		field, o := fields.Get(i), observedAs("u", "d", "")
		switch {
		case field.Name() == "wrapped": // It is filled in from the copy's own name, after the cache.
			continue
		case field.IsList():
			o.ProtoReflect().Mutable(field).List().AppendMutable()
		default:
			o.ProtoReflect().Set(field, changed[field.Kind()])
		}
		b := newRecorder()
		b.note(jobs.At("a", "j"), "1", observedAs("u", "d", ""), watched)
		b.note(jobs.At("a", "j"), "2", o, handled)
		if len(b.told) < 2 {
			t.Errorf("a change of %s is not reported", field.Name())
		}
	}
}
