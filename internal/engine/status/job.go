package status

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// Finished reports whether a status, a member's or an entry's, is that of a Job that is complete or has failed.
func Finished(kind object.Kind, status []byte) bool {
	return kind == api.Job && object.JobFinished(status)
}

// FinishedBefore reports whether a Job with this status had ended before a time.
func FinishedBefore(status []byte, at time.Time) bool {
	return slices.ContainsFunc(gjson.GetBytes(status, "conditions").Array(), func(c gjson.Result) bool {
		ended, name := c.Get("lastTransitionTime").Time(), batchv1.JobConditionType(c.Get("type").Str)
		return (name == batchv1.JobComplete || name == batchv1.JobFailed) && c.Get("status").Str == isTrue &&
			!ended.IsZero() && ended.Before(at)
	})
}

// jobHealthy is true from when the Job starts, or is suspended, unless it fails.
func jobHealthy(o *observed) bool {
	failing := o.is(string(batchv1.JobFailed), isTrue) || o.is(string(batchv1.JobFailureTarget), isTrue)
	return !failing && (o.field("startTime").Exists() || o.is(string(batchv1.JobSuspended), isTrue) ||
		o.is(string(batchv1.JobComplete), isTrue))
}

// sumJob fails the Job as soon as it fails in one member, and completes it once it is complete in all.
func sumJob(f aggregation) ([]byte, error) {
	members, err := decode[batchv1.JobStatus](f)
	if err != nil {
		return nil, err
	}
	var (
		sum                          batchv1.JobStatus
		failed                       []string
		started, complete, suspended int
		start, finish, failure       *metav1.Time
	)
	for i, m := range members {
		sum.Active, sum.Succeeded, sum.Failed = sum.Active+m.Active, sum.Succeeded+m.Succeeded, sum.Failed+m.Failed
		if m.StartTime != nil {
			started, start = started+1, earlier(start, m.StartTime)
		}
		for _, c := range m.Conditions {
			switch {
			case c.Status != corev1.ConditionTrue:
			case c.Type == batchv1.JobComplete:
				complete, finish = complete+1, later(finish, later(m.CompletionTime, &c.LastTransitionTime))
			case c.Type == batchv1.JobSuspended:
				suspended++
			case c.Type == batchv1.JobFailed:
				failed, failure = append(failed, f.members[i].Cluster), earlier(failure, &c.LastTransitionTime)
			}
		}
	}
	switch {
	case len(failed) > 0:
		end(&sum, start, failure, "JobFailed", "It failed in "+listNames(failed)+".", batchv1.JobFailureTarget,
			batchv1.JobFailed)
	case complete > 0 && complete == len(members):
		sum.CompletionTime = later(finish, start)
		end(&sum, start, finish, "Completed", "It is complete in every member.", batchv1.JobSuccessCriteriaMet,
			batchv1.JobComplete)
	case suspended > 0 && suspended+complete == len(members):
		sum.Conditions = []batchv1.JobCondition{{
			Type: batchv1.JobSuspended, Status: corev1.ConditionTrue, Reason: "JobSuspended",
			Message: "It runs in no member.",
		}}
	case started == len(members):
		// The time can be set only once, so it waits until the earliest is known.
		sum.StartTime = start
	}
	if silence := silence(f.members); silence != "" && len(failed) == 0 {
		sum.Conditions = append(sum.Conditions, batchv1.JobCondition{
			Type: reconciling, Status: corev1.ConditionTrue, Reason: reasonSilent, Message: silence,
		})
	}
	if f.Scaled {
		scaleJob(f, members, &sum)
	}
	return encode(sum)
}

// scaleJob counts successes against the template's completions, and gives the most failures that one member has had,
// since each member has the whole backoffLimit.
func scaleJob(f aggregation, members []batchv1.JobStatus, sum *batchv1.JobStatus) {
	completions := gjson.GetBytes(f.Body, "spec.completions")
	var have, all int64
	sum.Failed = 0
	for i, m := range members {
		sum.Failed = max(sum.Failed, m.Failed)
		want := completions.Int()
		if share := f.members[i].Share; share != nil {
			want = int64(*share)
		}
		all += want
		if f.members[i].is(string(batchv1.JobComplete), isTrue) {
			have += want
		} else {
			// An override may have given the member more to do, so the last success counts only once it is complete.
			have += max(min(int64(m.Succeeded), want-1), 0)
		}
	}
	if completions.Exists() && all > 0 {
		sum.Succeeded = int32(mulDiv(completions.Int(), have, all))
	}
}

// end makes the status final in the form that the API server asks for: started, with no pod active,
// and with the interim condition before the last.
func end(
	s *batchv1.JobStatus, start, at *metav1.Time, reason, message string, conditions ...batchv1.JobConditionType,
) {
	s.Active, s.StartTime = 0, earlier(start, at)
	for _, t := range conditions {
		s.Conditions = append(s.Conditions, batchv1.JobCondition{
			Type: t, Status: corev1.ConditionTrue, Reason: reason, Message: message, LastProbeTime: *at,
			LastTransitionTime: *at,
		})
	}
}

// mergeJob keeps what the API server refuses to undo: a final condition, the start time, and the counts of finished
// pods.
func mergeJob(current, sum []byte) []byte {
	var before, s batchv1.JobStatus
	if Finished(api.Job, current) {
		return current
	}
	if json.Unmarshal(current, &before) != nil || json.Unmarshal(sum, &s) != nil {
		return sum
	}
	s.Succeeded, s.Failed = max(s.Succeeded, before.Succeeded), max(s.Failed, before.Failed)
	if before.StartTime != nil {
		s.StartTime = before.StartTime
	}
	if s.CompletionTime != nil {
		s.CompletionTime = later(s.CompletionTime, s.StartTime)
	}
	if merged, err := encode(s); err == nil {
		return merged
	}
	return sum
}

// Over returns the status to write over the hub's current one, which the log does not show. That is the sum, except
// for the fields that the API server refuses to change back.
func Over(kind object.Kind, current, sum []byte) []byte {
	switch kind {
	case api.Job:
		return mergeJob(current, sum)
	case pod:
		return mergePod(current, sum)
	}
	return sum
}

func sumCronJob(f aggregation) ([]byte, error) {
	members, err := decode[batchv1.CronJobStatus](f)
	if err != nil {
		return nil, err
	}
	var sum batchv1.CronJobStatus
	for _, m := range members {
		sum.Active = append(sum.Active, m.Active...)
		sum.LastScheduleTime = later(sum.LastScheduleTime, m.LastScheduleTime)
		sum.LastSuccessfulTime = later(sum.LastSuccessfulTime, m.LastSuccessfulTime)
	}
	return encode(sum)
}

// earlier and later take nil as no time at all.
func earlier(a, b *metav1.Time) *metav1.Time {
	if a == nil || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func later(a, b *metav1.Time) *metav1.Time {
	if a == nil || a.Before(b) {
		return b
	}
	return a
}
