package rollout

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/model/api"
)

// resting is how long the snapshots of an edit must stay as they are, so that objects which are applied together
// become one revision.
const resting = time.Second

// record makes a revision of the objects, unless the newest has them all.
func (a *advance) record() {
	s := &a.Status
	a.dropDeparted()
	newest := s.Find(s.Revision)
	if s.Recording = !a.covers(newest); !s.Recording {
		for _, o := range a.Objects {
			entry := newest.Object(o.Template.Name)
			entry.Digest, entry.Dependency = o.Template.Digest, o.Dependency
		}
		// All that it changed may have been deleted since.
		if s.Phase != api.Complete && len(a.Objects) > 0 && a.covers(s.Find(s.Stable)) {
			a.completeAsStable()
		}
		return
	}
	next, rested := api.Revision{Number: s.Revision + 1, Created: api.NowTime()}, true
	for _, o := range a.Objects {
		entry := api.RevisedObject{
			Name: o.Template.Name, Snapshot: a.numberOf(o), Digest: o.Template.Digest, Dependency: o.Dependency, Needs: o.Needs,
		}
		if entry.Snapshot == 0 {
			entry.Snapshot, a.ToStore = next.Number, append(a.ToStore, o)
			stored, at := a.Lookup.Stored(entry.Name, next.Number)
			rested = stored != nil && stored.Content == o.Content && a.over(new(metav1.NewTime(at)), resting) && rested
		}
		entry.Restart = a.restartOf(o, next.Number)
		next.Objects = append(next.Objects, entry)
	}
	// Whether a first revision has anything to roll out depends on what the members have.
	unknown := func(m Member) bool { return m.Health == Unknown }
	if !rested || s.Revision == 0 && slices.ContainsFunc(a.Members, unknown) {
		return
	}
	if newest != nil && s.Phase == api.Progressing {
		newest.Outcome = api.Superseded
	}
	stable := a.covers(s.Find(s.Stable))
	s.History, s.Revision, s.Recording = append(s.History, next), next.Number, false
	switch lacks := func(m Member) bool { return !m.Applied }; {
	case stable:
		a.completeAsStable()
	case next.Number == 1 && len(a.Members) > 0 && !slices.ContainsFunc(a.Members, lacks):
		a.complete("was in every member already")
	default:
		a.restart()
	}
}

func (a *advance) completeAsStable() {
	a.Status.Stages = nil
	a.complete("is the same as the stable one, so all members get it at once")
}

// covers reports whether a revision, which may be nil, has each of the objects as it is. One that it has besides makes
// no new revision, since a removal does not wait for a stage.
func (a *advance) covers(r *api.Revision) bool {
	return r != nil && !slices.ContainsFunc(a.Objects, func(o Object) bool {
		entry := r.Object(o.Template.Name)
		needsMore := func(need api.ObjectName) bool { return !slices.Contains(entry.Needs, need) }
		return !a.has(entry, o) || slices.ContainsFunc(o.Needs, needsMore)
	})
}

func (a *advance) has(entry *api.RevisedObject, o Object) bool {
	stored := a.snapshotOf(entry)
	return stored != nil && stored.Content == o.Content
}

func (a *advance) snapshotOf(entry *api.RevisedObject) *Snapshot {
	if entry == nil {
		return nil
	}
	stored, _ := a.Lookup.Stored(entry.Name, entry.Snapshot)
	return stored
}

// numberOf returns the number of a snapshot in the history that has an object as it is; zero if none does.
func (a *advance) numberOf(o Object) int64 {
	for _, r := range slices.Backward(a.Status.History) {
		if entry := r.Object(o.Template.Name); a.has(entry, o) {
			return entry.Snapshot
		}
	}
	return 0
}

// restartOf returns an object's Restart in the next revision. It goes by the stable one, so that an edit back to that
// replaces no pod in a member that has never left it.
func (a *advance) restartOf(o Object, next int64) int64 {
	s := &a.Status
	base := s.Find(cmp.Or(s.Stable, s.Revision))
	before := base.Object(o.Template.Name)
	if before == nil {
		return a.Restarts[o.Template.Name]
	}
	for _, other := range a.Objects {
		if other.Config == "" || !slices.Contains(o.Needs, other.Template.Name) {
			continue
		}
		was := a.snapshotOf(base.Object(other.Template.Name))
		if was != nil && was.Config != other.Config && a.Policy.Spec.OnDependencyChange != "Keep" {
			return max(next, before.Restart+1)
		}
	}
	return before.Restart
}

// dropDeparted takes out of all revisions the templates that have left the rollout, and what only those needed.
func (a *advance) dropDeparted() {
	isObject := func(name api.ObjectName) bool {
		return slices.ContainsFunc(a.Objects, func(o Object) bool { return o.Template.Name == name })
	}
	for i := range a.Status.History {
		r := &a.Status.History[i]
		r.Objects = slices.DeleteFunc(r.Objects, func(o api.RevisedObject) bool {
			return !o.Dependency && !isObject(o.Name) && !a.Lookup.Remade(o.Name)
		})
		needed := map[api.ObjectName]bool{}
		for j := range r.Objects {
			if r.Number == a.Status.Revision {
				a.dropNeeds(&r.Objects[j])
			}
			for _, need := range r.Objects[j].Needs {
				needed[need] = true
			}
		}
		r.Objects = slices.DeleteFunc(r.Objects, func(o api.RevisedObject) bool { return o.Dependency && !needed[o.Name] })
	}
}

// dropNeeds takes from an entry what exists and is no longer needed although its template is the same, as when a
// dependency loses the label that it was selected by.
func (a *advance) dropNeeds(entry *api.RevisedObject) {
	for _, o := range a.Objects {
		if o.Template.Name == entry.Name && a.has(entry, o) {
			entry.Needs = slices.DeleteFunc(entry.Needs, func(need api.ObjectName) bool {
				return !slices.Contains(o.Needs, need) && a.Lookup.Exists(need)
			})
		}
	}
}

// trim bounds the history.
func (a *advance) trim() {
	s := &a.Status
	kept := map[int64]bool{}
	for _, r := range s.InUse() {
		kept[r.Number] = true
	}
	oldest := s.Revision - int64(cmp.Or(a.Policy.Spec.HistoryLimit, 5))
	s.History = slices.DeleteFunc(s.History, func(r api.Revision) bool { return r.Number <= oldest && !kept[r.Number] })
}

// Differs reports whether two revisions, either of which may be nil, give a template other copies or other
// dependencies.
func Differs(template api.ObjectName, a, b *api.Revision) bool {
	same := func(name api.ObjectName) bool {
		x, y := a.Object(name), b.Object(name)
		return x != nil && y != nil && x.Snapshot == y.Snapshot && x.Restart == y.Restart
	}
	return !same(template) ||
		slices.ContainsFunc(a.Object(template).Needs, func(need api.ObjectName) bool { return !same(need) })
}
