package members

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query"
)

// write has a container write lines, and returns what `swell logs` prints before each.
func (f *podFleet) write(m *rig.Member, pod, container string, lines ...string) (prefix string) {
	for _, line := range lines {
		f.kubelets[m.Name].Write(f.namespace+"/"+pod+"/"+container, written+" "+line)
	}
	return fmt.Sprintf("[%s/%s] %s ", m.Name, pod, written)
}

func (f *podFleet) wantLines(got string, want ...string) {
	f.t.Helper()
	if got := strings.Split(strings.TrimSuffix(got, "\n"), "\n"); !slices.Equal(got, want) {
		f.t.Errorf("got the lines\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func (f *podFleet) wantRefusal(want string, args ...string) {
	f.t.Helper()
	status, output := rig.Run(f.t, "swell", f.args(append([]string{"logs"}, args...)...)...)
	if status == 0 || !strings.Contains(output, want) {
		f.t.Errorf("logs %v: got status %d and\n%s\nwant a failure with %q", args, status, output, want)
	}
}

// runWeb returns the one pod that each member has of the Deployment web, once the hub knows of both copies.
func (f *podFleet) runWeb(spec string) (east, west string) {
	f.t.Helper()
	f.deploy("web", 1, spec)
	f.awaitWeb(2, "Healthy")
	return f.podsOf(f.east, "web", 1)[0], f.podsOf(f.west, "web", 1)[0]
}

func numbered(prefix string, from, to int) (lines []string) {
	for n := from; n <= to; n++ {
		lines = append(lines, fmt.Sprint(prefix, n))
	}
	return lines
}

func (f *podFleet) logsAreRead() {
	east, west := f.runWeb(`containers: [{name: app, image: app}, {name: proxy, image: app}]`)
	f.kubelets["west"].WriteAt(f.namespace+"/"+west+"/app", time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC), written+" 0")
	e, w := f.write(f.east, east, "app", numbered("", 1, 12)...), f.write(f.west, west, "app", numbered("", 1, 12)...)
	f.write(f.west, west, "proxy", "\x1b[2J\tcleared\r\xff", strings.Repeat("x", 40<<10), "after")
	logs := func(args ...string) string { return f.swell(append([]string{"logs", "deploy/web"}, args...)...) }

	f.wantLines(logs(), slices.Concat(numbered(e, 3, 12), numbered(w, 3, 12))...)
	f.wantLines(logs("--cluster", "west"), numbered(w, 0, 12)...)
	f.wantLines(logs("--pod", east), numbered(e, 1, 12)...)
	f.wantLines(logs("--tail", "1"), e+"12", w+"12")
	f.wantLines(logs("--since", "1h"), slices.Concat(numbered(e, 1, 12), numbered(w, 1, 12))...)
	f.wantText(logs("--tail=-1", "--timestamps"), "[west/"+west+"] 2020-01-02T03:04:05.000000000Z "+written+" 0\n")
	f.wantText(logs("-c", "proxy"), w+`\u001b[2J`+"\tcleared"+`\u000d`+"\uFFFD\n", "longer than 32 KiB", w+"after\n")
	line := gjson.Get(logs("--cluster", "west", "--tail", "1", "-o", "json"), "[kind,cluster,pod,container,text]")
	rig.Must(f.t, rig.Want("a line of JSON", line.Raw, fmt.Sprintf(`["LogLine","west",%q,"app","%s 12"]`, west, written)))

	f.wantText(logs("--previous"), "it has not been restarted")
	f.restart(f.west, west)
	f.wantLines(logs("--previous", "--cluster", "west", "--tail", "1"), w+"12")

	f.wantRefusal("it has no such container, but only app, proxy", "deploy/web", "-c", "other")
	f.wantRefusal("there is no cluster north", "deploy/web", "--cluster", "north")
	f.wantRefusal("there is no Deployment read/other", "deploy/other")
	f.wantRefusal("is in no namespace", "namespace/read")
	f.wantRefusal("never stored", "deploy/web", "--at", "1m")
	f.wantRefusal("is not a pod's name", "deploy/web", "--pod", "../../secrets")
}

// restart does to the container app what a kubelet does after one crash.
func (f *podFleet) restart(m *rig.Member, pod string) {
	f.t.Helper()
	f.kubelets[m.Name].Restart(f.namespace + "/" + pod + "/app")
	f.setContainerStatus(m, pod, fmt.Sprintf(
		`ready: true, restartCount: 1, state: {running: {startedAt: %q}}, lastState: {terminated: {exitCode: 1}}`,
		time.Now().UTC().Format(time.RFC3339)))
}

func (f *podFleet) onlyOwnPodsAreRead() {
	east, west := f.runWeb(image("app"))
	const pod = `{apiVersion: v1, kind: Pod, metadata: {namespace: %s, name: %s, labels: {app: web}}, spec: {%s}}`
	for _, m := range f.members() {
		// The member's own pods have the copy's label, and one of its Deployments has the copy's name.
		m.Create(fmt.Sprintf(pod, f.namespace, "stranger", image("app")), rig.Deployment(f.namespace, "theirs"),
			rig.Deployment("default", "web"))
		f.write(m, f.podsOf(m, "stranger", 1)[0], "app", "private")
		f.write(m, f.podsOf(m, "theirs", 2)[0], "app", "private")
	}
	e, w := f.write(f.east, east, "app", "own"), f.write(f.west, west, "app", "own")
	f.wantLines(f.swell("logs", "deploy/web"), e+"own", w+"own")
	f.wantRefusal("has no pod stranger in east, west", "deploy/web", "--pod", "stranger")

	// The agents hold to that by themselves, whatever they are asked.
	ask := func(cluster string, r *event.PodRequest) (*event.PodReply, error) {
		return f.log.AskMember(f.t.Context(), cluster, r)
	}
	web := &object.Ref{Group: "apps", Kind: "Deployment", Namespace: f.namespace, Name: "web"}
	for _, m := range f.members() {
		for _, other := range []*object.Ref{
			web.At(f.namespace, "theirs"), web.At("default", "web"), {Kind: "Pod", Namespace: f.namespace, Name: "stranger"},
		} {
			_, err := ask(m.Name, &event.PodRequest{Type: event.PodRequest_TYPE_OPEN_LOGS, Template: other})
			f.wantText(fmt.Sprint(err), "it has no copy of the object")
		}
		opened, err := ask(m.Name, &event.PodRequest{
			Type: event.PodRequest_TYPE_OPEN_LOGS, Template: web, Options: &event.LogOptions{Pod: "stranger"},
		})
		rig.Must(f.t, err)
		page, err := ask(m.Name,
			&event.PodRequest{Type: event.PodRequest_TYPE_READ_LOGS, Template: web, Reader: opened.GetReader()})
		if err != nil || len(page.GetLines()) > 0 {
			f.t.Errorf("a stranger's log in %s: got %v and %v, want no line", m.Name, page, err)
		}
	}
}

func (f *podFleet) logsAreFollowed() {
	east, west := f.runWeb(image("app"))
	pods := map[*rig.Member]string{f.east: east, f.west: west}
	var want []string
	for m, pod := range pods {
		want = append(want, f.write(m, pod, "app", "too old", "first")+"first")
	}
	p := rig.Start(f.t, "swell", f.args("logs", "deploy/web", "-f", "--tail", "1")...)
	expect := func(m *rig.Member, pod, text string) {
		want = append(want, f.write(m, pod, "app", text)+text)
		p.AwaitOutput(want[len(want)-1])
	}
	p.AwaitOutput(want[0])
	p.AwaitOutput(want[1])
	for m, pod := range pods {
		expect(m, pod, "second")
		f.restart(m, pod)
		expect(m, pod, "restarted")
	}
	f.editWeb(`spec: {replicas: 2}`)
	for m, pod := range pods {
		added := slices.DeleteFunc(f.podsOf(m, "web", 2), func(name string) bool { return name == pod })[0]
		expect(m, added, "new")
	}
	p.Signal(syscall.SIGINT)
	rig.Must(f.t, rig.Want("the status after an interrupt", p.Wait(), 0))
	got := slices.DeleteFunc(strings.Split(p.Output(), "\n"), func(l string) bool { return !strings.HasPrefix(l, "[") })
	slices.Sort(got)
	slices.Sort(want)
	f.wantLines(strings.Join(got, "\n"), want...)
}

func (f *podFleet) readerIsStuck() {
	_, west := f.runWeb(image("app"))
	const lines = 3000
	f.kubelets["west"].Write(f.namespace+"/"+west+"/app", numbered(written+strings.Repeat(".", 1000), 1, lines)...)
	request := query.LogsRequest{
		Object: query.ObjectRef{Kind: "deploy", Name: "web", Namespace: f.namespace}, Clusters: []string{"west"},
	}
	read := 0
	rig.Must(f.t, query.ForEngine(f.log, query.AllowAll{}).Logs(f.t.Context(), request, func(line query.LogLine) error {
		read++
		if read == 1 {
			f.hub.Create(rig.ConfigMap(f.namespace, "meanwhile"))
			f.west.Await("ConfigMap", f.namespace+"/meanwhile", "data.key", "value")
		}
		return rig.Want("a line's number", line.Text[strings.LastIndex(line.Text, ".")+1:], fmt.Sprint(read))
	}))
	rig.Must(f.t, rig.Want("the lines", read, lines))
}

func (f *podFleet) tooManyPods() {
	f.deploy("web", 6, image("app"))
	f.awaitWeb(12, "Healthy")
	f.wantRefusal("has 12 pods, and at most 10 are followed at once: pick some with --cluster", "deploy/web", "-f")
}

// allBut refuses one access.
type allBut query.Access

func (a allBut) Authorize(_ context.Context, access query.Access) (bool, error) {
	return access != query.Access(a), nil
}

func (f *podFleet) rightsAreChecked() {
	f.runWeb(image("app"))
	web := f.deployment("web")
	template := allBut{Verb: query.Get, Kind: web.Key().Kind, Namespace: f.namespace, Name: "web"}
	logs := allBut{Verb: query.Get, Kind: object.Kind{Kind: "Pod"}, Namespace: f.namespace, Subresource: "log"}
	events := allBut{Verb: query.List, Kind: object.Kind{Kind: "Event"}, Namespace: f.namespace}
	for lacking, want := range map[allBut][2]bool{template: {true, true}, logs: {true, false}, events: {false, true}} {
		service := query.ForEngine(f.log, lacking)
		request := query.LogsRequest{Object: query.ObjectRef{Kind: "deploy", Name: "web", Namespace: f.namespace}}
		logsErr := service.Logs(f.t.Context(), request, func(query.LogLine) error { return nil })
		_, warningsErr := service.Warnings(f.t.Context(), query.WarningsRequest{Object: web})
		for i, err := range []error{logsErr, warningsErr} {
			if errors.Is(err, query.ErrForbidden) != want[i] || !want[i] && err != nil {
				f.t.Errorf("without the right to %v, call %d gives %v", query.Access(lacking), i, err)
			}
		}
	}
}

func (f *podFleet) membersFail(westsAgent *rig.Process) {
	east, west := f.runWeb(image("app"))
	e, w := f.write(f.east, east, "app", "here"), f.write(f.west, west, "app", "here")
	for name, kubelet := range f.kubelets {
		rig.Eventually(f.t, func() error { return rig.Want("the logs still open in "+name, kubelet.Streams(), 0) })
	}
	unasked := func(cluster string) string {
		request := query.WarningsRequest{Object: f.deployment("web"), Clusters: []string{cluster}}
		warnings, err := query.ForEngine(f.log, query.AllowAll{}).Warnings(f.t.Context(), request)
		rig.Must(f.t, err)
		return warnings.Unasked[cluster]
	}

	f.east.Front.Use(func(w http.ResponseWriter, r *http.Request, member http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/log") || strings.HasSuffix(r.URL.Path, "/events") {
			r.Header.Set("Impersonate-User", "nobody")
		}
		member.ServeHTTP(w, r)
	})
	f.wantRefusal("Cannot read east: the member does not let Swell get pods/log", "deploy/web")
	f.wantRefusal(w+"here", "deploy/web")
	f.wantText(unasked("east"), "the member does not let Swell list events")
	f.east.Front.Use(nil)

	westsAgent.Stop()
	rig.Eventually(f.t, func() error {
		why := unasked("west")
		return rig.Want(why, strings.Contains(why, "it is not connected"), true)
	})
	f.wantRefusal("Cannot read west: it is not connected", "deploy/web")
	f.wantRefusal(e+"here", "deploy/web")
	f.wantText(unasked("north"), "no courier answers for it")
}
