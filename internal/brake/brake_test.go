package brake

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/swell-io/swell/internal/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m) }

// remove asks for n removals from a member of so many copies, and returns how many passed.
func remove(b *Brake, prefix string, n, copies int) (passed int) {
	for i := range n {
		if b.Admit(fmt.Sprint(prefix, i), copies-passed) {
			passed++
		}
	}
	return passed
}

func want(t *testing.T, what string, got, want int) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %d, want %d", what, got, want)
	}
}

func TestHowManyPass(t *testing.T) {
	for _, c := range []struct {
		share                 float64
		floor, copies, passed int
	}{
		{0.2, 10, 100, 20},
		{0.2, 10, 30, 10},
		{0.2, 10, 10, 10},
		{0.29, 0, 100, 29}, // 0.29 * 100 is just below 29.
		{0, 0, 5, 0},
		{0, 3, 5, 3},
		{1, 0, 50, 50},
	} {
		b, name := New(c.share, c.floor, 0), fmt.Sprintf("%+v", c)
		want(t, name+" passed", remove(b, "a", c.copies, c.copies), c.passed)
		want(t, name+" held", b.Held(), c.copies-c.passed)
	}
}

func TestARemovalCountsOnce(t *testing.T) {
	b := New(0, 2, 0)
	for range 3 {
		want(t, "passed", remove(b, "a", 4, 100), 2)
		want(t, "held", b.Held(), 2)
	}
}

func TestTheWindowMovesOn(t *testing.T) {
	b := New(0, 2, 0)
	want(t, "at first", remove(b, "a", 2, 100), 2)
	b.Pass(Window)
	want(t, "in the next window", remove(b, "b", 2, 100), 2)
	b.Pass(Window - time.Second)
	want(t, "at its end", remove(b, "c", 2, 100), 0)
}

func TestItStaysOnWhileRemovalsAreAskedFor(t *testing.T) {
	b := New(0, 2, 0)
	remove(b, "a", 2, 100)
	for range 3 * Window / time.Minute {
		want(t, "passed", remove(b, "b", 3, 100), 0)
		b.Pass(time.Minute)
	}
	b.Pass(Silence - time.Minute)
	want(t, "held once nobody asks", b.Held(), 0)
	want(t, "passed then", remove(b, "c", 3, 100), 2)
}

func TestAnApprovalIsForWhatWaits(t *testing.T) {
	b := New(0, 1, 0)
	want(t, "approved in advance", b.Approve(), 0)
	want(t, "passed", remove(b, "a", 5, 100), 1)
	want(t, "approved", b.Approve(), 4)
	want(t, "held", b.Held(), 0)
	want(t, "passed of the next mistake", remove(b, "b", 5, 100), 1)
	for i := 1; i < 5; i++ {
		if uid := fmt.Sprint("a", i); b.Holds(uid) || !b.Admit(uid, 100) {
			t.Errorf("%s was approved, and is held", uid)
		}
	}
}

func TestAnApprovalLapses(t *testing.T) {
	for name, lapse := range map[string]func(*Brake){
		"unused":             func(b *Brake) { b.Pass(Silence) },
		"with a wanted copy": func(b *Brake) { b.Forget("a0") },
	} {
		b := New(0, 0, 0)
		remove(b, "a", 1, 100)
		b.Approve()
		lapse(b)
		want(t, name, remove(b, "a", 1, 100), 0)
	}
}

func TestHoldsCountsNothing(t *testing.T) {
	b := New(0, 1, 0)
	if b.Holds("x") || b.Holds("y") {
		t.Fatal("a brake that is off holds")
	}
	want(t, "passed", remove(b, "a", 2, 100), 1)
	if !b.Holds("x") {
		t.Fatal("a brake that is on does not hold")
	}
	want(t, "held", b.Held(), 2)
}

func TestANewBrakeTakesOver(t *testing.T) {
	b := New(1, 100, 5)
	want(t, "passed", remove(b, "a", 2, 100), 0)
	want(t, "held", b.Held(), 5)

	b = New(0, 0, 5)
	remove(b, "a", 2, 100)
	want(t, "approved", b.Approve(), 5)
	want(t, "passed, of which three were not known by name", remove(b, "a", 9, 100), 5)

	b = New(0, 1, 5)
	b.Pass(Silence)
	want(t, "held once nobody asks", b.Held(), 0)
}

// However long a mistake stands, and in whatever order its removals are asked for.
func TestAMistakeTakesNoMoreThanTheShare(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		copies, floor := rapid.IntRange(1, 60).Draw(t, "copies"), rapid.IntRange(0, 10).Draw(t, "floor")
		percent := rapid.IntRange(0, 99).Draw(t, "percent")
		b, left := New(float64(percent)/100, floor, 0), make([]int, copies)
		for i := range left {
			left[i] = i
		}
		for range 15 {
			var held []int
			for _, i := range rapid.Permutation(left).Draw(t, "order") {
				if b.Admit(fmt.Sprint(i), len(left)) {
					left = left[1:]
				} else {
					held = append(held, i)
				}
			}
			left = held
			b.Pass(2 * time.Minute)
		}
		if got, want := copies-len(left), min(copies, max(floor, copies*percent/100)); got != want {
			t.Fatalf("%d were removed, want %d", got, want)
		}
	})
}
