package inspect

import (
	"context"
	"fmt"
	"slices"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A Mode says what Swell does about a difference.
type Mode string

// The modes.
const (
	ModeShadow   Mode = "shadow"
	ModeTakeover Mode = "holding"
	ModeWriting  Mode = "writing"
)

// ModeOf returns the mode that a catalog sets.
func ModeOf(catalog *event.Catalog) Mode {
	switch t := catalog.GetTakeover(); {
	case t.GetShadow():
		return ModeShadow
	case t.Holds():
		return ModeTakeover
	}
	return ModeWriting
}

// A Comparison lists where the hub's claims and bindings differ from what Swell decides.
type Comparison struct {
	Mode        Mode         `json:"mode"`
	Templates   int          `json:"templates"`
	Differences []Difference `json:"differences"`
	// Unverified counts Karmada's bindings that name an older resourceVersion, and differ in nothing else.
	Unverified int `json:"unverified"`
	// Underway counts the templates whose writes are not held back and have yet to be seen.
	Underway int `json:"underway"`
	// Unanswered counts the templates that wait for an interpreter webhook.
	// Unreadable names the kinds that cannot be listed.
	Unanswered int      `json:"unanswered"`
	Unreadable []string `json:"unreadable,omitempty"`
}

// A Difference is one template of a comparison.
type Difference struct {
	Object  Name       `json:"object"`
	Cause   core.Cause `json:"cause"`
	Held    bool       `json:"held"`
	Reason  string     `json:"reason"`
	Binding Name       `json:"binding,omitzero"`
	// Steps are the writes that Swell would make if nothing were held back.
	Steps []Step `json:"steps,omitempty"`
}

// Compare decides every template of some scratch cores, in one namespace or, given none, in all.
// It fails while a kind has not been listed, since it would then show too few differences.
func Compare(ctx context.Context, cores []*core.Core, namespace string) (*Comparison, error) {
	all := &Comparison{Mode: ModeWriting, Differences: []Difference{}}
	for _, c := range cores {
		if blocker := c.Blocker(); blocker != "" {
			return nil, fmt.Errorf("nothing can be compared while %s", blocker)
		}
		all.Mode = ModeOf(c.Catalog())
		for _, r := range c.Catalog().GetResources() {
			switch kind := r.Kind(); {
			case !r.Watched() || !api.IsTemplate(kind):
			case c.Index.Progress(kind).GetPhase() == index.Progress_PHASE_REFUSED:
				all.Unreadable = append(all.Unreadable, kind.String())
			case !c.Known(kind):
				return nil, fmt.Errorf("%v has not been listed yet: try again once `swell status` says ready", kind)
			default:
				if err := all.addKind(ctx, c, kind, namespace); err != nil {
					return nil, err
				}
			}
		}
	}
	slices.Sort(all.Unreadable)
	all.Unreadable = slices.Compact(all.Unreadable)
	slices.SortFunc(all.Differences, func(a, b Difference) int {
		return Item{Object: a.Object}.Compare(Item{Object: b.Object})
	})
	return all, nil
}

func (all *Comparison) addKind(ctx context.Context, c *core.Core, kind object.Kind, namespace string) error {
	var keys []object.Key
	for key := range c.Index.Walk(index.Objects(kind, namespace), "") {
		keys = append(keys, key)
	}
	for key := range c.Index.Walk(index.Bound(kind), "") {
		if !c.Index.Has(key) && (namespace == "" || namespace == key.Namespace) {
			keys = append(keys, key)
		}
	}
	for _, key := range slices.Compact(keys) {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if c.Partition.Owns(key) {
			if err := all.add(c.Compare(key)); err != nil {
				return err
			}
		}
	}
	return c.Index.Err()
}

func (all *Comparison) add(diff core.Difference) error {
	decision, err := core.Diff(diff.Verdict)
	if diff.State != core.Skipped {
		all.Templates++
	}
	switch {
	case diff.Cause != "":
		if decision.WorksCheck() != nil {
			decision = nil
		}
		all.Differences = append(all.Differences, Difference{
			NameOf(diff.Key), diff.Cause, diff.Held, diff.Reason, NameOf(diff.Binding), Steps(decision, true),
		})
	case diff.Refresh:
		all.Unverified++
	case len(decision.GetQuestions()) > 0 && decision.WorksCheck() == nil:
		all.Unanswered++
	case len(decision.GetWrites()) > 0:
		all.Underway++
	}
	return err
}
