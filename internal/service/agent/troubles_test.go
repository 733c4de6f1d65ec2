package agent

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/swell-io/swell/internal/model/event"
)

func TestCacheReportsPodsTroublesAsProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, job := newRecorder(), jobs.At("shop", "a")
		var troubles []*event.PodTrouble
		b.troubles = func(string) ([]*event.PodTrouble, int) { return troubles, len(troubles) }
		b.note(job, "5", observedAs("u", "d", ""), watched)
		b.expect(t, "u d")
		for i := range 600 {
			troubles = []*event.PodTrouble{{Pod: strconv.Itoa(i)}}
			b.note(job, "5", observedAs("u", "d", ""), podsChanged)
			time.Sleep(100 * time.Millisecond)
		}
		time.Sleep(longestPause)
		synctest.Wait()
		if n := len(b.told); n > 12 || b.told[n-1].GetPodTroubles()[0].GetPod() != "599" {
			t.Fatalf("600 changes in a minute gave %d reports, and the last is %v", n, b.told[n-1])
		}
		b.told = nil

		// A read that was under way when the copy went does not bring it back.
		b.note(job, "6", gone(observedAs("u", "d", "")), watched)
		b.note(job, "5", observedAs("u", "d", ""), podsChanged)
		b.expect(t, "u d gone")
	})
}

func TestAnEnvelopesCopyGoesOnlyByTheEnvelopesName(t *testing.T) {
	b, job := newRecorder(), jobs.At("shop", "a")
	b.note(job, "5", &event.ObservedCopy{Uid: "u", Envelope: "wrapper"}, watched)
	if ref, uid := b.copyOf(event.EnvelopeRef("shop", "wrapper").Key()); ref.Key() != job.Key() || uid != "u" {
		t.Errorf("the envelope's copy is %v, %q", ref, uid)
	}
	if ref, _ := b.copyOf(job.Key()); ref != nil {
		t.Error("it is found by its own name")
	}
	if ref, _ := b.copyOf(event.EnvelopeRef("other", "wrapper").Key()); ref != nil {
		t.Error("it is found from another namespace")
	}
}
