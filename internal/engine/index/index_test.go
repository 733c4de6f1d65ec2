package index

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/fleet"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/selector"
)

var configMaps = &object.Ref{Version: "v1", Kind: "ConfigMap"}

func open(t *testing.T, kv KV) *Index {
	t.Helper()
	x, err := Open(kv)
	if err != nil {
		t.Fatal(err)
	}
	return x
}

func term(t *testing.T, text string) selector.Term {
	t.Helper()
	s, err := labels.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return selector.Term{Kind: configMaps.GroupKind(), Namespace: "shop", Labels: s}
}

func nth(i int) *object.Meta {
	return &object.Meta{Ref: configMaps.At("shop", fmt.Sprint(i)), Labels: map[string]string{"all": "yes", "half": fmt.Sprint(i % 2), "tens": fmt.Sprint(i / 10)}}
}

func filled(t *testing.T) *Index {
	t.Helper()
	x := open(t, NewMemory())
	for i := range 1000 {
		x.Put(nil, &Record{Meta: nth(i)}, nil)
		x.Reclaim(nth(i).Key(), nil, nth(i))
	}
	return x
}

func TestCandidatesAreThoseOfTheRarestRequirement(t *testing.T) {
	x := filled(t)
	for text, want := range map[string]int{
		"all=yes,half=1,tens=7": 10, "all,tens in (1,2,none)": 20, "all=yes,half=0": 500, "all=yes,missing": 0, "tens!=3": 1000,
	} {
		got := 0
		for _, r := range x.Candidates(term(t, text), true) {
			got += x.Count(r, 2000)
		}
		if got != want {
			t.Errorf("%s has %d candidates, want %d", text, got, want)
		}
	}
}

func TestOfferedFollowsClaimsAndGivesRangesForMany(t *testing.T) {
	x := filled(t)
	claimed := nth(70)
	claimed.Labels[api.Scopes[0].PolicyIDLabel] = "id"
	for _, step := range []struct {
		before, after *object.Meta
		want          int
	}{{nth(70), claimed, 9}, {claimed, nth(70), 10}} {
		x.Put(step.before, &Record{Meta: step.after}, nil)
		x.Reclaim(claimed.Key(), step.before, step.after)
		if keys, ranges := x.Offered(term(t, "all=yes,tens=7")); len(keys) != step.want || ranges != nil {
			t.Errorf("got %v and %q, want %d keys", keys, ranges, step.want)
		}
	}
	if keys, ranges := x.Offered(term(t, "half=1")); keys != nil || len(ranges) != 1 || x.Count(ranges[0], 1000) != 500 {
		t.Errorf("got %v and %q, want a range of 500", keys, ranges)
	}
}

func TestFindGoesOnFromItsBookmark(t *testing.T) {
	x := filled(t)
	search := Search{Kind: configMaps.GroupKind(), Anchors: term(t, "all=yes,tens in (1,20)").Anchors()}
	var got []string
	for from, more := (Bookmark{}), true; more; {
		more = false
		for key, next := range x.Find(search, from) {
			got, from, more = append(got, key.Name), next, true
			break
		}
	}
	if want := "10 11 12 13 14 15 16 17 18 19 200 201 202 203 204 205 206 207 208 209"; strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestALabelThatAllPoliciesShareCollectsFew(t *testing.T) {
	x := open(t, NewMemory())
	if got := x.Selectors(nth(70)); got != nil {
		t.Errorf("an empty index has %v", got)
	}
	policy := func(i int) object.Key {
		return object.Key{Kind: api.PropagationPolicy, Namespace: "shop", Name: fmt.Sprint(i)}
	}
	for i := range 100 {
		x.Select(policy(i), term(t, fmt.Sprint("all=yes,tens=", i)))
	}
	if got := x.Selectors(nth(70)); len(got) > 2 || !slices.Contains(got, policy(7)) {
		t.Errorf("got %v, want policy 7 and at most one more", got)
	}
	x.Unselect(policy(7), term(t, "all=yes,tens=7"))
	if got := x.Selectors(nth(70)); slices.Contains(got, policy(7)) {
		t.Errorf("got %v after policy 7 went", got)
	}
}

func TestNotesComeAndGoInATableThatWasSeenEmpty(t *testing.T) {
	x, key := open(t, NewMemory()), nth(1).Key()
	for _, noted := range []bool{false, true, false, true} {
		if noted {
			x.SetTrouble(key, &Trouble{Message: "stuck"})
			x.SetFailure(key, &event.Outcome{Error: "refused"})
			x.SetAnswer(key, &event.Answer{Operation: string(api.InterpretReplica)})
		} else {
			x.SetTrouble(key, nil)
			x.Remove(nth(1))
		}
		if got := [...]bool{x.Trouble(key) != nil, x.Failure(key) != nil, x.Answer(key, api.InterpretReplica) != nil}; got != [...]bool{noted, noted, noted} {
			t.Errorf("trouble, failure and answer are %v, want %t", got, noted)
		}
	}
}

func TestRemoveLeavesNothingBehind(t *testing.T) {
	kv := NewMemory()
	x := open(t, kv)
	before := kv.tree.Len()
	x.Put(nil, &Record{Meta: nth(1)}, []byte("{}"))
	changed := &object.Meta{Ref: nth(1).GetRef(), Labels: map[string]string{"all": "no", "new": ""}}
	x.Put(nth(1), &Record{Meta: changed}, []byte("{}"))
	x.Remove(changed)
	if after := kv.tree.Len(); after != before {
		t.Errorf("%d entries are left", after-before)
	}
}

func TestForgetDropsOnlyTrimmedPositions(t *testing.T) {
	x, key := open(t, NewMemory()), nth(1).Key()
	for position := range uint64(3000) {
		x.Remember(key, position)
	}
	for from, done := Place(""), false; !done; {
		from, done = x.Forget(2998, from)
	}
	if got, want := x.Positions(key), []uint64{2998, 2999}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestNewerFormatAndDamageAreErrors(t *testing.T) {
	kv := NewMemory()
	x := open(t, kv)
	kv.Set(tableRecord.key(nth(1).Key()), []byte{0xff})
	if x.Record(nth(1).Key()); !errors.Is(x.Err(), ErrDamaged) {
		t.Errorf("after a damaged record the error is %v", x.Err())
	}
	kv.Set(tableMeta.path().add("format"), fmt.Append(nil, Format+1))
	if _, err := Open(kv); err == nil || !strings.Contains(err.Error(), "upgrade Swell") {
		t.Errorf("opening a newer format gives %v", err)
	}
}

func TestFormatOneIsTakenUnlessItKnowsAMember(t *testing.T) {
	kv, format := NewMemory(), tableMeta.path().add("format")
	kv.Set(format, []byte("1"))
	open(t, kv).SetMember("east", &fleet.Member{Epoch: 1})
	if stored, _ := kv.Get(format); string(stored) != fmt.Sprint(Format) {
		t.Errorf("it now has format %q", stored)
	}
	kv.Set(format, []byte("1"))
	if _, err := Open(kv); !errors.Is(err, ErrOlderFormat) {
		t.Errorf("with a member, opening it gives %v", err)
	}
}
