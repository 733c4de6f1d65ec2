package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// A condition is one of a status. Only its writer can know when it changed, so Changed is null for [Stamp] to fill in.
type condition struct {
	Type       string         `json:"type"`
	Status     string         `json:"status"`
	Reason     string         `json:"reason,omitempty"`
	Message    string         `json:"message,omitempty"`
	Generation int64          `json:"observedGeneration,omitempty"`
	Changed    jsontext.Value `json:"lastTransitionTime,omitzero"`
}

func newCondition(name, status, reason, message string) condition {
	return condition{Type: name, Status: status, Reason: reason, Message: message, Changed: jsontext.Value("null")}
}

const (
	isTrue    = "True"
	isFalse   = "False"
	isUnknown = "Unknown"
)

const (
	ready     = "Ready"
	available = "Available"
	// reconciling, while it is true, makes kstatus wait for an object of any kind.
	reconciling = "Reconciling"
)

// notReadyIn starts the message about copies that are applied, and have yet to become ready.
const notReadyIn = "It is not ready in "

// The reasons why a template is not ready.
const (
	reasonSilent  = "MemberUnreachable"
	reasonWaiting = "WaitingForMembers"

	reasonRollout       = "RolloutInProgress"
	reasonRolloutFailed = "RolloutFailed"
)

const placedNowhere = "It is placed in no member."

// Stamp sets each lastTransitionTime that is null in a template's new status. A condition whose status has not changed
// keeps the time that it has in the current one.
func Stamp(current, next []byte, now time.Time) ([]byte, error) {
	for i, c := range gjson.GetBytes(next, "conditions").Array() {
		if c.Get("lastTransitionTime").Raw != "null" {
			continue
		}
		at := timeText(now)
		for _, old := range gjson.GetBytes(current, "conditions").Array() {
			same := old.Get("type").Str == c.Get("type").Str && old.Get("status").Str == c.Get("status").Str
			if before := old.Get("lastTransitionTime").Str; same && before != "" {
				at = before
			}
		}
		var err error
		next, err = sjson.SetBytes(next, fmt.Sprintf("conditions.%d.lastTransitionTime", i), at)
		if err != nil {
			return nil, err
		}
	}
	return next, nil
}

func timeText(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// names returns the members that match.
func names(members []Member, matches func(Member) bool) (clusters []string) {
	for _, m := range members {
		if matches(m) {
			clusters = append(clusters, m.Cluster)
		}
	}
	return clusters
}

// listNames names a few members, and counts the rest.
func listNames(names []string) string {
	const most = 5
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

func (m Member) silent() bool { return !m.SilentSince.IsZero() }

// silence says which members do not answer, and since when the first of them has not; "" if all answer. It gives a
// time and not an age, which would have to be written again and again.
func silence(members []Member) string {
	silent := slices.DeleteFunc(slices.Clone(members), func(m Member) bool { return !m.silent() })
	if len(silent) == 0 {
		return ""
	}
	first := slices.MinFunc(silent, func(a, b Member) int { return a.SilentSince.Compare(b.SilentSince) })
	return fmt.Sprintf("Its state in %s is unknown: no answer since %s.",
		listNames(names(silent, Member.silent)), timeText(first.SilentSince))
}

// waiting says why the template is not ready, unless every member is done. The reason is "" then.
func (f aggregation) waiting(done func(Member) bool) (reason, message string) {
	switch {
	case f.Rollout.failed():
		return reasonRolloutFailed, f.Rollout.sentence()
	case f.Rollout != nil:
		return reasonRollout, f.Rollout.sentence()
	}
	if message := silence(f.members); message != "" {
		return reasonSilent, message
	}
	if len(f.members) == 0 {
		return reasonWaiting, placedNowhere
	}
	if missing := names(f.members, func(m Member) bool { return !m.Applied }); missing != nil {
		return reasonWaiting, "It is not applied in " + listNames(missing) + ": see its binding."
	}
	if late := names(f.members, func(m Member) bool { return !done(m) }); late != nil {
		return reasonWaiting, notReadyIn + listNames(late) + "."
	}
	return "", ""
}

// reconcilingUntil returns the condition Reconciling, or none once every member has applied its copy and is done.
func (f aggregation) reconcilingUntil(done func(Member) bool) []condition {
	switch reason, message := f.waiting(done); reason {
	case "":
		return nil
	case reasonRolloutFailed:
		return []condition{newCondition("Stalled", isTrue, reason, message)} // This makes kstatus give up.
	default:
		return []condition{newCondition(reconciling, isTrue, reason, message)}
	}
}

// applied is the test for kinds that are done as soon as a member has them.
func applied(m Member) bool { return m.Applied }

// all reports whether there are members, all of them match, and no rollout has more to do.
func (f aggregation) all(matches func(Member) bool) bool {
	return f.Rollout == nil && len(f.members) > 0 && len(names(f.members, matches)) == len(f.members)
}
