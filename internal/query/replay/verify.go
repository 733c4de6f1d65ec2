package replay

import (
	"cmp"
	"context"
	"crypto/sha256"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/fleet"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/redact"
)

// A SkipReason says why a decision cannot be verified.
type SkipReason string

// The reasons to skip a decision.
const (
	IsNotice       SkipReason = "a Kubernetes Event is raised by the matcher, not decided by the core"
	BeforeBaseline SkipReason = "the log holds no complete baseline before that position"
	NeedsTrimmed   SkipReason = "the log no longer holds what a lazy policy, a webhook " +
		"or an unreadable kind was decided on"
	NeedsRedacted SkipReason = "a Lua rule or an override may read what was redacted"
	OtherRules    SkipReason = "another release of Swell judged that status, by other rules"
	DuringRenewal SkipReason = "a baseline was under way, and the matcher may have known more or less than the replay"
)

// A Verification is the result of deciding again.
type Verification struct {
	Events, Agreed, Differing int
	Skipped                   map[SkipReason]int
	// First is the differing decision that was recorded first; nil if all agree.
	First *Difference
}

// A record is a recorded decision, cut down so that those of a whole log fit in memory.
type record struct {
	sequence, position uint64
	key                object.Key
	summary            [sha256.Size]byte
	// cluster is set for a work, and statuses for a decision about status that asks no webhook.
	cluster     string
	aboutStatus bool
	statuses    statuses
	// checksWorks marks a check of Karmada's Works. It follows an edit, which a trimmed log may have lost.
	checksWorks bool
	// older is set for an apply from a release whose applies had neither options nor causes.
	older bool
}

// statuses says which statuses a decision writes.
type statuses struct{ binding, template bool }

func ofBinding(w *event.Write) bool { return api.IsBinding(w.GetTarget().GetRef().GroupKind()) }

func statusesOf(d *event.Decision) (s statuses) {
	for _, w := range d.GetWrites() {
		if w.GetVerb() == event.Write_VERB_STATUS {
			s = statuses{s.binding || ofBinding(w), s.template || !ofBinding(w)}
		}
	}
	return s
}

func (s statuses) lacks(w *event.Write) bool {
	return ofBinding(w) && !s.binding || !ofBinding(w) && !s.template
}

// A check is the result of verifying one record.
type check struct {
	sequence   uint64
	skipReason SkipReason
	// differs is nil where the core agrees.
	differs *Result
}

// Verify decides again at the position of each recorded decision within a window, and compares.
func (l *Log) Verify(ctx context.Context, w Window, focus Focus) (*Verification, error) {
	partitions, err := l.Partitions(focus.Namespace)
	if err != nil {
		return nil, err
	}
	v := &Verification{Skipped: map[SkipReason]int{}}
	records, err := l.records(ctx, w, focus, v)
	if err != nil {
		return nil, err
	}
	cores, err := scratch(partitions, true)
	if err != nil {
		return nil, err
	}
	var first check
	newVerifier := func(c *core.Core) player[check] {
		return &verifier{Core: c, log: l, records: records[c.Partition], whole: !l.Trimmed()}
	}
	v.Events, err = run(ctx, l, cores, filterFor(partitions), w.Until, newVerifier, func(checks []check) error {
		for _, c := range checks {
			switch {
			case c.skipReason != "":
				v.Skipped[c.skipReason]++
			case c.differs == nil:
				v.Agreed++
			default:
				v.Differing++
				if first.differs == nil || c.sequence < first.sequence {
					first = c
				}
			}
		}
		return nil
	})
	if err == nil && first.differs != nil {
		v.First = &Difference{Replayed: *first.differs}
		v.First.Recorded, err = l.Decision(ctx, first.sequence)
	}
	return v, err
}

// records returns each partition's decisions in order of position, which after a crash is not that of the stream.
func (l *Log) records(
	ctx context.Context, w Window, focus Focus, v *Verification,
) (map[event.Partition][]record, error) {
	filter := eventlog.Filter{}
	if focus.Namespace != "" {
		filter = eventlog.OfShard(l.Layout.Shard(focus.Namespace))
	}
	records := map[event.Partition][]record{}
	err := l.eachDecision(ctx, filter, "reading decisions", func(o event.Order) error {
		switch key := o.Key(); {
		case !focus.Picks(key) || !w.holds(o.GetPosition()):
		case o.GetNotice() != nil:
			v.Skipped[IsNotice]++
		case o.AboutStatus() && o.GetStatusRules() != event.StatusRules:
			v.Skipped[OtherRules]++
		default:
			p := l.Layout.Of(key.Namespace)
			records[p] = append(records[p], record{
				sequence: o.Sequence, position: o.GetPosition(), key: key, summary: l.summarize(o.Decision),
				cluster: o.GetWork().GetCluster(), aboutStatus: o.AboutStatus(), statuses: statusesOf(o.Decision),
				checksWorks: o.WorksCheck() != nil,
				older:       o.GetWork().GetVerb() == event.Work_VERB_APPLY && o.GetWork().GetOptions() == nil,
			})
		}
		return nil
	})
	for _, some := range records {
		slices.SortStableFunc(some, func(a, b record) int { return cmp.Compare(a.position, b.position) })
	}
	return records, err
}

// summarize leaves out what a redacted log does not tell.
func (l *Log) summarize(d *event.Decision) [sha256.Size]byte {
	if l.Redacted {
		d = proto.CloneOf(d)
		redact.Outline(d)
	}
	return summarize(d)
}

type verifier struct {
	*core.Core
	log     *Log
	records []record
	// whole says that a complete baseline has been read, so that the index has what the matcher's had.
	whole bool
	// renewed has the members whose resyncs have ended since a routine baseline; nil if the newest is not routine.
	renewed map[string]bool
	// last is reused, since one verdict gives a work for each member.
	last *core.Verdict
}

func (v *verifier) play(e event.Entry) []check {
	checks := v.checkBefore(e.Position)
	v.Apply(e)
	v.noteRenewals(e)
	if !v.whole && e.GetMarker() != nil {
		v.whole = complete(v.Core)
	}
	return checks
}

func (v *verifier) finish() []check { return v.checkBefore(math.MaxUint64) }

func (v *verifier) checkBefore(position uint64) []check {
	var checks []check
	for ; len(v.records) > 0 && v.records[0].position < position; v.records = v.records[1:] {
		checks = append(checks, v.check(v.records[0]))
	}
	return checks
}

func (v *verifier) check(c record) check {
	if !v.whole {
		return check{sequence: c.sequence, skipReason: BeforeBaseline}
	}
	if v.last == nil || v.last.Key != c.key || v.last.Position != c.position {
		v.last = v.Decide(c.key)
		// The matcher's last event may be one that an export left out, or a stray message.
		v.last.Position = c.position
	}
	verdict, r := v.last, v.repeat(c, v.last)
	if r.Decision != nil && v.log.summarize(r.Decision) == c.summary {
		return check{sequence: c.sequence}
	}
	policy := v.Policy(verdict.Policy)
	lazy := policy != nil && policy.Lazy()
	needsPast := c.checksWorks || lazy || len(r.Decision.GetQuestions()) > 0 || !v.Known(c.key.Kind)
	switch {
	case v.log.Trimmed() && needsPast:
		return check{sequence: c.sequence, skipReason: NeedsTrimmed}
	case v.isRenewing():
		return check{sequence: c.sequence, skipReason: DuringRenewal}
	case v.log.Redacted && (v.Scripted(c.key.Kind) || v.overridden(verdict) || api.IsRollout(c.key.Kind)):
		return check{sequence: c.sequence, skipReason: NeedsRedacted}
	}
	return check{sequence: c.sequence, differs: &r}
}

// repeat makes, from a verdict, the kind of decision that was recorded.
func (v *verifier) repeat(c record, verdict *core.Verdict) Result {
	if c.cluster != "" {
		r := workResult(v.Core, verdict, c.cluster)
		if c.older && r.Decision != nil {
			r.Decision.Work.Options, r.Decision.Causes = nil, nil
		}
		return r
	}
	if !c.aboutStatus {
		return resultOf(v.Core, verdict)
	}
	// Which statuses were written already is known by their digests, which redaction changes.
	r := statusResult(v.Core, verdict)
	if r.Decision != nil && v.log.Redacted {
		r.Decision.Writes = slices.DeleteFunc(r.Decision.GetWrites(), c.statuses.lacks)
	}
	return r
}

func (v *verifier) overridden(verdict *core.Verdict) bool {
	return verdict.Delivery != nil && slices.ContainsFunc(verdict.Delivery.Copies, func(c *delivery.Copy) bool {
		return len(c.RenderSpec.GetOverrides()) > 0
	})
}

// isRenewing reports whether a routine baseline has yet to bring some member's copies. Until it has, an index that was
// built from it differs from an older one.
func (v *verifier) isRenewing() bool {
	return v.renewed != nil && v.Delivers() && slices.ContainsFunc(v.Fleet(), func(m delivery.Member) bool {
		return !v.renewed[m.Cluster.Name]
	})
}

func (v *verifier) noteRenewals(e event.Entry) {
	switch catalog, resync := e.GetCatalog(), e.GetResync(); {
	case catalog != nil && catalog.GetBaseline() == 0:
		v.renewed = nil
		if catalog.GetRoutine() {
			v.renewed = map[string]bool{}
		}
	case v.renewed != nil && resync != nil && resync.GetType() != event.Resync_TYPE_BEGIN:
		phase := v.Index.Member(resync.GetCluster()).Rebuilt().GetPhase()
		v.renewed[resync.GetCluster()] = v.renewed[resync.GetCluster()] || phase != fleet.Member_PHASE_UNSPECIFIED
	}
}

// complete reports whether a core has seen a baseline: a catalog, and then a list of every kind
// or word that it cannot be listed.
func complete(c *core.Core) bool {
	return c.Catalog() != nil && !slices.ContainsFunc(c.Catalog().GetResources(), func(r *event.Resource) bool {
		phase := c.Index.Progress(r.Kind()).GetPhase()
		return r.Watched() && phase != index.Progress_PHASE_KNOWN && phase != index.Progress_PHASE_REFUSED
	})
}
