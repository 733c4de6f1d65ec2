package core_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/testing/oracle"
)

// TestTakeovers runs the scripts in testdata/takeover. They have the commands of TestScenarios, and those of
// runTakeover.
func TestTakeovers(t *testing.T) {
	datadriven.Walk(t, "testdata/takeover", func(t *testing.T, path string) {
		t.Helper()
		datadriven.RunTest(t, path, newStage().runTakeover)
	})
}

func (s *stage) runTakeover(t *testing.T, d *datadriven.TestData) string {
	t.Helper()
	switch d.Cmd {
	case "karmada": // Makes the hub one that Karmada left: settled and scheduled, without Swell's marks.
		s.apply(d.Input)
		for s.settle(); s.schedule(); {
			s.settle()
		}
		s.unmark()
		return ""
	case "unwatched": // Changes the hub while no Swell runs.
		s.apply(d.Input)
		return ""
	case "shadow":
		s.catalog.Takeover = &event.Takeover{Shadow: true}
		s.rebuild()
	case "takeover": // With "warm" it goes on from the shadow's log.
		s.beginTakeover()
		if d.HasArg("warm") {
			s.engine.log(s.catalog.Event())
		} else {
			s.rebuild()
		}
	case "accept": // Takes "all", a cause or a template.
		switch takeover := s.catalog.GetTakeover(); {
		case d.Input == "all":
			takeover.Accepted = true
		case strings.Contains(d.Input, " "):
			key := s.key(d.Input)
			takeover.AcceptedObjects = append(takeover.AcceptedObjects, s.resource(key.Kind).GetRef().At(key.Namespace, key.Name))
		default:
			takeover.AcceptedCauses = append(takeover.AcceptedCauses, d.Input)
		}
		s.engine.log(s.catalog.Event())
	case "karmada-delivers":
		s.catalog.Resources = append(s.catalog.Resources, &event.Resource{Ref: &object.Ref{Group: api.Cluster.Group, Version: "v1alpha1", Kind: api.Cluster.Kind}, Skipped: true})
		s.engine.log(s.catalog.Event())
	case "diff":
		return s.diff()
	case "check-works": // Names the templates whose Works are to be looked at. With "current" each look finds them so.
		return s.checkWorks(d.HasArg("current"))
	default:
		return s.run(t, d)
	}
	return s.settle()
}

func (h *hub) beginTakeover() {
	h.catalog.Takeover = &event.Takeover{ResourceVersion: strconv.Itoa(h.Version), Began: h.Now().Unix()}
}

func (h *hub) unmark() {
	for _, key := range h.Keys() {
		if marks := h.Meta(key).GetMarks(); marks[api.DigestAnnotation]+marks[api.LazyAnnotation] != "" {
			h.patch(key, fmt.Appendf(nil, `{"metadata": {"annotations": {%q: null, %q: null, %q: null}}}`, api.DigestAnnotation, api.MarksAnnotation, api.LazyAnnotation))
		}
	}
}

func (s *stage) diff() string {
	var out strings.Builder
	for _, key := range s.Keys() {
		if !api.IsTemplate(key.Kind) {
			continue
		}
		if diff := s.engine.owner(key).Compare(key); diff.Cause != "" {
			fmt.Fprintf(&out, "%s: %s\n", api.Title(key), diff.Cause)
		} else if diff.Refresh {
			fmt.Fprintf(&out, "%s is unverified\n", api.Title(key))
		}
	}
	return cmp.Or(out.String(), "none")
}

func (s *stage) checkWorks(current bool) string {
	var out strings.Builder
	for _, d := range s.engine.due() {
		if q := d.WorksCheck(); q != nil {
			fmt.Fprintln(&out, api.Title(d.Key()))
			if current {
				s.engine.log((&event.Outcome{Ref: d.GetSubject().GetRef(), Answers: []*event.Answer{{Operation: q.GetOperation(), Id: q.GetId()}}}).Event())
			}
		}
	}
	return cmp.Or(out.String(), "none")
}

// whereabouts returns each template's claim and each binding's placement.
func (h *hub) whereabouts() map[object.Key]string {
	all := map[object.Key]string{}
	for _, key := range h.Keys() {
		s := h.Get(key)
		if placement := gjson.GetBytes(s.Body, "spec.placement").Raw; api.IsBinding(key.Kind) && placement != "" && !s.Meta.GetDeleting() {
			all[key] = placement
		} else if api.IsTemplate(key.Kind) {
			all[key] = fmt.Sprint(api.MarksOf(s.Meta).Claim())
		}
	}
	return all
}

// settleHeld is settle and wantQuiet, but a deleted policy may go on waiting for a claim that another partition
// holds back.
func (w *world) settleHeld() {
	for rounds, before := 0, -1; w.Version != before; rounds++ {
		if before = w.Version; rounds == 20 {
			w.t.Fatal("the hub does not settle")
		}
		w.watch()
		for _, d := range w.engines[0].due() {
			w.carry(d, math.MaxInt)
		}
		w.schedule()
	}
	for _, key := range w.subjects() {
		if _, d := w.engines[0].decide(key); d != nil && d.GetVacancy() == nil {
			w.t.Fatalf("a key was left undirtied: %v", d)
		}
	}
}

func TestPropertyATakeoverMovesNothingUntilItIsAccepted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t, anyEngine(t))
		w.edits()
		w.settle()
		w.unmark()
		w.edits() // Nobody acts on these, so they are differences.
		w.edits()
		before := w.whereabouts()
		w.beginTakeover()
		w.engines[0] = anyEngine(t)
		w.relist()
		w.settleHeld()
		settled := w.Version
		w.engines[0] = anyEngine(t)
		w.relist()
		if w.settleHeld(); w.Version != settled {
			t.Fatal("a rebuild has written")
		}
		if after := w.whereabouts(); !maps.Equal(before, after) {
			t.Fatalf("the takeover has moved something:\n%v\n%v", before, after)
		}
		for range 3 {
			w.edits()
			w.settleHeld()
		}
		w.catalog.Takeover.Accepted = true
		w.engines[0].log(w.catalog.Event())
		w.settle()
		w.wantNoFaults(oracle.Check(w.picture(), w.catalog.GetSettings()))
	})
}
