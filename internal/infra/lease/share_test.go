package lease

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/swell-io/swell/internal/testing/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m) }

// drawGroup gives each unit one holder or none. Pinned peers want only some of the units, whatever they hold.
func drawGroup(t *rapid.T, pinned bool) (peers []*peer, units []string) {
	for i := range rapid.IntRange(1, 5).Draw(t, "peers") {
		peers = append(peers, &peer{ID: fmt.Sprint("m", i)})
	}
	for i := range rapid.IntRange(0, 20).Draw(t, "units") {
		unit, holder := fmt.Sprint("u", i), rapid.IntRange(0, len(peers)).Draw(t, "holder")
		units = append(units, unit)
		for j, m := range peers {
			if !pinned || rapid.Bool().Draw(t, "wanted") {
				m.Wants = append(m.Wants, unit)
			}
			if j == holder {
				m.Holds = append(m.Holds, unit)
			}
		}
	}
	return peers, units
}

func loads(owners map[string]*peer) map[*peer]int {
	load := map[*peer]int{}
	for _, m := range owners {
		load[m]++
	}
	return load
}

func TestShareIsEvenAndStaysPut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		peers, _ := drawGroup(t, rapid.Bool().Draw(t, "pinned"))
		owners := share(peers)
		load := loads(owners)
		for _, m := range peers {
			m.Holds = nil
			for _, unit := range m.Wants {
				switch owner := owners[unit]; {
				case owner == nil || !slices.Contains(owner.Wants, unit):
					t.Fatalf("%s went to %v", unit, owner)
				case load[owner] > load[m]+1:
					t.Fatalf("%s went to one with %d units, and %s has %d", unit, load[owner], m.ID, load[m])
				case owner == m:
					m.Holds = append(m.Holds, unit)
				}
			}
		}
		if again := share(peers); !maps.Equal(again, owners) {
			t.Fatalf("once taken up, %v became %v", owners, again)
		}
	})
}

func TestMembersAgree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		peers, units := drawGroup(t, true)
		// After a split, two hold the same.
		peers[0].Holds = units[:rapid.IntRange(0, len(units)).Draw(t, "held twice")]
		if first, second := share(peers), share(rapid.Permutation(peers).Draw(t, "heard")); !maps.Equal(first, second) {
			t.Fatalf("one works out %v, another %v", first, second)
		}
	})
}

func TestShareMovesTheFewest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		peers, units := drawGroup(t, false)
		owners := share(peers)
		// At best, the units that do not divide evenly stay with those who hold the most.
		slices.SortFunc(peers, func(a, b *peer) int { return len(b.Holds) - len(a.Holds) })
		moved, fewest := 0, 0
		for i, m := range peers {
			due := len(units) / len(peers)
			if i < len(units)%len(peers) {
				due++
			}
			fewest += max(0, len(m.Holds)-due)
			for _, unit := range m.Holds {
				if owners[unit] != m {
					moved++
				}
			}
		}
		if moved != fewest {
			t.Fatalf("%d units moved, where %d would do", moved, fewest)
		}
	})
}

// Taking a unit from the first peer that has two too many would move four.
func TestTheBusiestGivesFirst(t *testing.T) {
	units := []string{"a", "b", "c", "d", "e", "f", "g", "h"}
	light := &peer{ID: "1", Wants: units, Holds: units[:2]}
	owners := share([]*peer{light, {ID: "2", Wants: units, Holds: units[2:]}, {ID: "3", Wants: units}})
	if owners["a"] != light || owners["b"] != light {
		t.Errorf("its units went to %s and %s", owners["a"].ID, owners["b"].ID)
	}
}
