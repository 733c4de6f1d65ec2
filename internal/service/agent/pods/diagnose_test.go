package pods

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/swell-io/swell/internal/model/event"
)

// The present is noon. Times are written as in at("11:59:00").
func at(clock string) string { return `"2030-01-01T` + clock + `Z"` }

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func toJSON(tb testing.TB, text string) []byte {
	tb.Helper()
	raw, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		tb.Fatalf("%v in %s", err, text)
	}
	return raw
}

func app(fields string) string {
	return `containerStatuses: [{name: app, image: "shop:1", ` + fields + `}]`
}

func waiting(reason, message string) string {
	return fmt.Sprintf(`state: {waiting: {reason: %s, message: %q}}`, reason, message)
}

// exit has a termination message, which no trouble may repeat.
func exit(code int, reason, started, finished string) string {
	return fmt.Sprintf(`{terminated: {exitCode: %d, reason: %s, message: private, startedAt: %s, finishedAt: %s}}`,
		code, reason, at(started), at(finished))
}

func running(since string) string { return `state: {running: {startedAt: ` + at(since) + `}}` }

func unschedulable(since, message string) string {
	return fmt.Sprintf(`conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: %q,
		lastTransitionTime: %s}]`, message, at(since))
}

func describe(d diagnosis, now time.Time) string {
	if !d.holdsAt(now) {
		return "well"
	}
	t := d.trouble
	text := strings.TrimSpace(fmt.Sprintf("%s %s: %s", t.GetContainer(), t.GetReason(), t.GetMessage()))
	if t.GetEnded() {
		return "ended: " + text
	}
	return text
}

func TestAPodsTroubleIsReadFromItsStatus(t *testing.T) {
	crash := exit(1, "Error", "11:59:50", "11:59:51")
	const loop = "app CrashLoopBackOff: it keeps exiting, with status 1"
	for name, c := range map[string]struct{ metadata, spec, status, want string }{
		"a new pod":          {status: `phase: Pending`, want: "well"},
		"an ordinary start":  {status: app(waiting("ContainerCreating", "")), want: "well"},
		"a gate":             {status: `conditions: [{type: PodScheduled, status: "False", reason: SchedulingGated}]`, want: "well"},
		"a moment's wait":    {status: unschedulable("11:59:58", "unbound claims"), want: "well"},
		"no node":            {status: unschedulable("11:59:00", "0/3 nodes"), want: "Unschedulable: 0/3 nodes"},
		"a failed pull":      {status: app(waiting("ErrImagePull", "404")), want: "app ImagePullBackOff: cannot pull the image shop:1"},
		"a bad image name":   {status: app(waiting("InvalidImageName", "bad")), want: "app InvalidImageName: bad"},
		"a missing Secret":   {status: app(waiting("CreateContainerConfigError", `secret "db" not found`)), want: `app CreateContainerConfigError: secret "db" not found`},
		"a runtime's words":  {status: app(waiting("CreateContainerError", "private")), want: "app CreateContainerError:"},
		"no such command":    {status: app(waiting("RunContainerError", "private") + ", lastState: " + exit(128, "StartError", "11:59:50", "11:59:50")), want: "app CrashLoopBackOff: it cannot be started"},
		"one crash":          {status: app("state: " + crash), want: "well"},
		"a second crash":     {status: app("restartCount: 1, state: " + crash), want: loop},
		"a rare crash":       {status: app("restartCount: 5, state: " + exit(1, "Error", "08:00:00", "11:59:59")), want: "well"},
		"a brief recovery":   {status: app("restartCount: 2, " + running("11:59:55") + ", lastState: " + crash), want: loop},
		"a lasting recovery": {status: app("restartCount: 2, " + running("11:59:30") + ", lastState: " + exit(1, "Error", "11:59:00", "11:59:01")), want: "well"},
		"a slow loop":        {status: app("restartCount: 2, " + running("11:59:00") + ", lastState: " + exit(1, "Error", "11:57:00", "11:58:00")), want: loop},
		"too little memory":  {status: app(waiting("CrashLoopBackOff", "") + ", lastState: " + exit(137, "OOMKilled", "11:59:50", "11:59:51")), want: "app OOMKilled: it keeps running out of memory"},
		"an init container that fails": {
			status: `initContainerStatuses: [{name: init, restartCount: 1, state: ` + crash + `}], ` + app(waiting("PodInitializing", "")),
			want:   "init CrashLoopBackOff: it keeps exiting, with status 1"},
		"one that succeeded at last": {
			status: `initContainerStatuses: [{name: init, restartCount: 3, state: ` + exit(0, "Completed", "11:59:58", "11:59:59") + `, lastState: ` + crash + `}]`,
			want:   "well"},
		"a Job's container that is done": {spec: "restartPolicy: OnFailure", status: app("restartCount: 2, state: " + exit(0, "Completed", "11:59:58", "11:59:59")), want: "well"},
		"a container that stays down":    {spec: "restartPolicy: Never", status: app("state: " + crash), want: "app Error: it exited with status 1"},
		"a failed pod": {
			status: `phase: Failed, initContainerStatuses: [{name: sidecar, state: ` + exit(143, "Error", "11:00:00", "11:59:59") + `}], ` + app("state: "+crash),
			want:   "ended: app Error: it exited with status 1"},
		"an evicted pod":         {status: `phase: Failed, reason: Evicted, message: low on disk, ` + app("state: "+crash), want: "ended: Evicted: low on disk"},
		"a pod that has done":    {status: `phase: Succeeded, ` + app("restartCount: 3, lastState: "+crash), want: "well"},
		"one that is being shut": {metadata: "deletionTimestamp: " + at("12:00:30"), status: `phase: Failed, ` + app("state: "+crash), want: "well"},
	} {
		raw := toJSON(t, fmt.Sprintf(`{metadata: {name: web, %s}, spec: {%s}, status: {%s}}`,
			c.metadata, cmp.Or(c.spec, "restartPolicy: Always"), c.status))
		if got := describe(diagnose(raw, nil, noon), noon); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestTheStatesOfABrokenPodAreOneTrouble(t *testing.T) {
	first, second := exit(1, "Error", "11:59:50", "11:59:51"), exit(2, "Error", "11:59:58", "11:59:59")
	for name, states := range map[string][]string{
		"a pull": {app(waiting("ErrImagePull", "404")), app(waiting("ImagePullBackOff", "Back-off")), app(waiting("ErrImagePull", "503"))},
		"a crash loop": {
			app(waiting("CrashLoopBackOff", "back-off 10s") + ", lastState: " + first),
			app("restartCount: 1, " + running("11:59:58") + ", lastState: " + first),
			app("restartCount: 1, state: " + second + ", lastState: " + first),
			app("restartCount: 1, " + waiting("CrashLoopBackOff", "back-off 20s") + ", lastState: " + second),
		},
		"nodes that come and go": {unschedulable("11:00:00", "0/3 nodes: 3 full"), unschedulable("11:00:00", "0/12 nodes: 12 full")},
	} {
		var last *event.PodTrouble
		for i, status := range states {
			d := diagnose(toJSON(t, `{metadata: {name: web}, status: {`+status+`}}`), last, noon)
			if !d.holdsAt(noon) || i > 0 && !d.trouble.Equal(last) {
				t.Errorf("%s, state %d: got %v after %v", name, i, d.trouble, last)
			}
			last = d.trouble
		}
	}
}

func TestExamplesPutPresentTroublesAndNewReasonsFirst(t *testing.T) {
	var got []string
	for _, picked := range examples([]*event.PodTrouble{
		{Pod: "ended", Reason: "Error", Since: 1, Ended: true}, {Pod: "a", Reason: reasonImagePull, Since: 2},
		{Pod: "c", Reason: reasonImagePull, Since: 4}, {Pod: "b", Reason: reasonImagePull, Since: 3},
		{Pod: "other", Reason: reasonOOM, Since: 5},
	}) {
		got = append(got, picked.GetPod())
	}
	if want := "a other b"; strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
