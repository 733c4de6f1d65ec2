package lease

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// drawGroup gives each unit one holder or none. Pinned members want only some of the units, whatever they hold.
func drawGroup(t *rapid.T, pinned bool) (members []*member, units []string) {
	for i := range rapid.IntRange(1, 5).Draw(t, "members") {
		members = append(members, &member{ID: fmt.Sprint("m", i)})
	}
	for i := range rapid.IntRange(0, 20).Draw(t, "units") {
		unit, holder := fmt.Sprint("u", i), rapid.IntRange(0, len(members)).Draw(t, "holder")
		units = append(units, unit)
		for j, m := range members {
			if !pinned || rapid.Bool().Draw(t, "wanted") {
				m.Wants = append(m.Wants, unit)
			}
			if j == holder {
				m.Holds = append(m.Holds, unit)
			}
		}
	}
	return members, units
}

func loads(owners map[string]*member) map[*member]int {
	load := map[*member]int{}
	for _, m := range owners {
		load[m]++
	}
	return load
}

func TestShareIsEvenAndStaysPut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		members, _ := drawGroup(t, rapid.Bool().Draw(t, "pinned"))
		owners := share(members)
		load := loads(owners)
		for _, m := range members {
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
		if again := share(members); !maps.Equal(again, owners) {
			t.Fatalf("once taken up, %v became %v", owners, again)
		}
	})
}

func TestMembersAgree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		members, units := drawGroup(t, true)
		// After a split, two hold the same.
		members[0].Holds = units[:rapid.IntRange(0, len(units)).Draw(t, "held twice")]
		if first, second := share(members), share(rapid.Permutation(members).Draw(t, "heard")); !maps.Equal(first, second) {
			t.Fatalf("one works out %v, another %v", first, second)
		}
	})
}

func TestShareMovesTheFewest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		members, units := drawGroup(t, false)
		owners := share(members)
		// At best, the units that do not divide evenly stay with those who hold the most.
		slices.SortFunc(members, func(a, b *member) int { return len(b.Holds) - len(a.Holds) })
		moved, fewest := 0, 0
		for i, m := range members {
			due := len(units) / len(members)
			if i < len(units)%len(members) {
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

// Taking a unit from the first member that has two too many would move four.
func TestTheBusiestGivesFirst(t *testing.T) {
	units := []string{"a", "b", "c", "d", "e", "f", "g", "h"}
	light := &member{ID: "1", Wants: units, Holds: units[:2]}
	owners := share([]*member{light, {ID: "2", Wants: units, Holds: units[2:]}, {ID: "3", Wants: units}})
	if owners["a"] != light || owners["b"] != light {
		t.Errorf("its units went to %s and %s", owners["a"].ID, owners["b"].ID)
	}
}
