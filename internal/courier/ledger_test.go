package courier

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/object"
	"github.com/swell-io/swell/internal/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m) }

var jobs = &object.Ref{Group: "batch", Version: "v1", Kind: "Job", Resource: "jobs"}

// A book is a ledger with all that it has reported.
type book struct {
	*ledger
	told []*event.Holding
}

func newBook() *book {
	b := &book{}
	b.ledger = newLedger(
		func(_ *object.Ref, h *event.Holding) { b.told = append(b.told, h) },
		func(key object.Key, d time.Duration) { time.AfterFunc(d, func() { b.settle(key) }) },
	)
	return b
}

// expect compares the reports since the last call, each written as its UID, digest, status and whether it is gone.
func (b *book) expect(t *testing.T, want string) {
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

func holdingOf(uid, digest, status string) *event.Holding {
	return &event.Holding{Uid: uid, Digest: digest, Status: []byte(status)}
}

func TestLedgerReportsAChangeOnce(t *testing.T) {
	b, job := newBook(), jobs.At("shop", "a")
	b.note(job, "5", holdingOf("u", "d1", ""), handled)
	b.note(job, "7", holdingOf("u", "d2", ""), handled)
	b.expect(t, "u d1; u d2")
	b.note(job, "5", holdingOf("u", "d1", ""), watched)
	b.note(job, "7", holdingOf("u", "d2", ""), watched)
	b.expect(t, "")
	b.note(job, "7", holdingOf("u", "d2", ""), disputed)
	b.expect(t, "u d2")

	b.note(job, "7", gone(holdingOf("u", "d2", "")), handled)
	b.note(job, "7", holdingOf("u", "d2", ""), watched)
	b.note(job, "8", gone(holdingOf("u", "d2", "")), watched)
	b.note(job, "7", holdingOf("u", "d2", ""), handled)
	b.expect(t, "u d2 gone")
	if b.has(jobs.GroupKind()) {
		t.Error("a copy that went is still kept")
	}
}

func TestLedgerSpacesOutProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, job, version := newBook(), jobs.At("shop", "a"), 0
		progress := func(digest string) {
			version++
			b.note(job, strconv.Itoa(version), holdingOf("u", digest, strconv.Itoa(version)), watched)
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

func TestLedgerSweepsWhatAListMissed(t *testing.T) {
	b := newBook()
	b.note(jobs.At("shop", "seen"), "1", holdingOf("seen", "d", ""), watched)
	b.note(jobs.At("shop", "missed"), "2", holdingOf("missed", "d", ""), watched)
	b.note(jobs.At("shop", "later"), "9", holdingOf("later", "d", ""), handled)
	b.told = nil
	b.sweep(jobs, map[object.Key]bool{jobs.At("shop", "seen").Key(): true}, "8")
	b.note(jobs.At("shop", "late"), "7", holdingOf("late", "d", ""), handled)
	b.expect(t, "missed d gone")
	if b.size() != 2 {
		t.Errorf("%d copies are left, want 2", b.size())
	}
}

// A Job that finished and was deleted must not look like one that never ran.
func TestLedgerDeniesWithTheLastState(t *testing.T) {
	b, job := newBook(), jobs.At("shop", "a")
	b.note(job, "1", holdingOf("u", "d", "running"), watched)
	b.deny(job, "u", "d")
	b.expect(t, "u d running")
	b.note(job, "3", gone(holdingOf("u", "d", "complete")), watched)
	b.deny(job, "u", "d")
	b.deny(job, "older", "d0")
	b.expect(t, "u d complete gone; u d complete gone; older d0 gone")
}

func TestLedgerKnowsWhatARemovalWouldDelete(t *testing.T) {
	b := newBook()
	for name, h := range map[string]*event.Holding{"a": {Adopted: true}, "b": {Preserve: true}, "c": {Deleting: true}, "d": {}, "e": {}} {
		b.note(jobs.At("shop", name), "1", h, watched)
	}
	b.note(namespaces.At("", "shop"), "1", &event.Holding{}, watched)
	if first, _ := b.firstRemovable(func(key object.Key) bool { return key.Namespace == "shop" }); first.Name != "d" {
		t.Errorf("the first is %v", first)
	}
	if size, braked, standing := b.size(), b.braked(), len(b.standing()); size != 6 || braked != 5 || standing != 5 {
		t.Errorf("%d copies, %d under the brake, %d standing", size, braked, standing)
	}
}

// The watch tells a copy's history in order, and workers tell any part of it at any time.
func TestLedgerNeverGoesBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var history []*event.Holding // Each has its resourceVersion as its digest.
		for i, uid := 1, 0; i <= 12; i++ {
			h := holdingOf(strconv.Itoa(uid), strconv.Itoa(i), "")
			if h.Gone = i > 1 && !history[i-2].GetGone() && rapid.Bool().Draw(t, "deleted"); h.Gone {
				uid++
			}
			history = append(history, h)
		}
		b, job := newBook(), jobs.At("shop", "a")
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
		if told.GetGone() != end.GetGone() || !end.GetGone() && told != end || (b.size() == 0) != end.GetGone() {
			t.Fatalf("the last report is %v with %d copies, want %v", told, b.size(), end)
		}
	})
}
