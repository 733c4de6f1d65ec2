package bench

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// A simulated member answers an agent's requests from memory, as far as delivering ConfigMaps and Deployments needs.
// An apply replaces the whole object, and a Deployment is rolled out at once.
type simulated struct {
	id string
	// written is called with each object that is stored.
	written func(object []byte)

	mu       sync.Mutex
	revision int
	// objects are by resource, and then by path.
	objects  map[string]map[string][]byte
	watchers map[string][]chan []byte
}

func newSimulated(n int, written func([]byte)) *simulated {
	id := fmt.Sprintf("00000000-0000-0000-0000-%012d", n)
	return &simulated{id: id, written: written, revision: 1, watchers: map[string][]chan []byte{}, objects: map[string]map[string][]byte{
		"namespaces": {"/api/v1/namespaces/kube-system": fmt.Appendf(nil, `{"metadata":{"uid":%q}}`, id)},
	}}
}

func resourceList(groupVersion string, kinds ...string) string {
	for i, kind := range kinds {
		kinds[i] = fmt.Sprintf(`{"name":"%ss","kind":%q,"namespaced":%v,"verbs":["list","watch"]}`, strings.ToLower(kind), kind, kind != "Namespace")
	}
	return fmt.Sprintf(`{"kind":"APIResourceList","apiVersion":"v1","groupVersion":%q,"resources":[%s]}`, groupVersion, strings.Join(kinds, ","))
}

var fixedAnswers = map[string]string{
	"/readyz":       "ok",
	"/version":      `{"gitVersion":"v1.34.0"}`,
	"/api":          `{"versions":["v1"]}`,
	"/apis":         `{"groups":[{"name":"apps","versions":[{"groupVersion":"apps/v1","version":"v1"}],"preferredVersion":{"groupVersion":"apps/v1","version":"v1"}}]}`,
	"/api/v1":       resourceList("v1", "Namespace", "ConfigMap", "Secret"),
	"/apis/apps/v1": resourceList("apps/v1", "Deployment"),
}

var resourcePath = regexp.MustCompile(`/v1(?:/namespaces/[^/]+)?/([a-z]+)(?:/([^/]+))?$`)

// RoundTrip implements http.RoundTripper.
func (s *simulated) RoundTrip(r *http.Request) (*http.Response, error) {
	answer := func(code int, body io.Reader) *http.Response {
		return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(body)}
	}
	if text, ok := fixedAnswers[r.URL.Path]; ok {
		return answer(http.StatusOK, strings.NewReader(text)), nil
	}
	parts := resourcePath.FindStringSubmatch(r.URL.Path)
	resource, name := parts[1], parts[2]
	s.mu.Lock()
	defer s.mu.Unlock()
	switch object := s.objects[resource][r.URL.Path]; {
	case r.Method != http.MethodGet:
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return nil, err
		}
		return answer(http.StatusOK, bytes.NewReader(s.write(r, resource, body))), nil
	case r.URL.Query().Has("watch"):
		changes := make(chan []byte, 256)
		s.watchers[resource] = append(s.watchers[resource], changes)
		return answer(http.StatusOK, &watch{ctx: r.Context(), changes: changes}), nil
	case name == "":
		items := slices.DeleteFunc(slices.Collect(maps.Values(s.objects[resource])), func(o []byte) bool { return !isCopy(o) })
		return answer(http.StatusOK, strings.NewReader(
			fmt.Sprintf(`{"metadata":{"resourceVersion":"%d"},"items":[%s]}`, s.revision, bytes.Join(items, []byte(","))))), nil
	case object != nil:
		return answer(http.StatusOK, bytes.NewReader(object)), nil
	}
	return answer(http.StatusNotFound, strings.NewReader(
		fmt.Sprintf(`{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"NotFound","code":404,"details":{"name":%q}}`, name))), nil
}

func isCopy(object []byte) bool { return bytes.Contains(object, []byte(`"swell.io/hub"`)) }

func (s *simulated) write(r *http.Request, resource string, body []byte) []byte {
	path, o := r.URL.Path, gjson.ParseBytes(body)
	if r.Method == http.MethodPost {
		path += "/" + o.Get("metadata.name").Str
	}
	generation, meta := gjson.GetBytes(s.objects[resource][path], "metadata.generation").Int()+1, o.Get("metadata")
	fields := `{"f:metadata":` + fieldsOf(meta, "labels", "annotations") + "," + fieldsOf(o, "data", "spec")[1:]
	body, _ = sjson.SetRawBytes(body, "metadata", fmt.Appendf(nil, `{"name":%q,"namespace":%q,"labels":%s,"annotations":%s,`+
		`"uid":%q,"generation":%d,"resourceVersion":"%d","creationTimestamp":%q,`+
		`"managedFields":[{"manager":"swell","operation":"Apply","apiVersion":%s,"fieldsType":"FieldsV1","fieldsV1":%s}]}`,
		meta.Get("name"), meta.Get("namespace"), orEmpty(meta.Get("labels")), orEmpty(meta.Get("annotations")),
		s.id, generation, s.revision+1, time.Unix(0, 0).UTC().Format(time.RFC3339), o.Get("apiVersion").Raw, strings.Replace(fields, ",}", "}", 1)))
	if replicas := o.Get("spec.replicas"); replicas.Exists() {
		body, _ = sjson.SetRawBytes(body, "status", fmt.Appendf(nil, `{"observedGeneration":%d,"replicas":%s,"updatedReplicas":%[2]s,`+
			`"readyReplicas":%[2]s,"availableReplicas":%[2]s,"conditions":[{"type":"Available","status":"True","reason":"MinimumReplicasAvailable"}]}`, generation, replicas))
	}
	if r.URL.Query().Has("dryRun") {
		return body
	}
	if s.objects[resource] == nil {
		s.objects[resource] = map[string][]byte{}
	}
	s.revision++
	s.objects[resource][path] = body
	if isCopy(body) {
		s.written(body)
		for _, changes := range s.watchers[resource] {
			changes <- fmt.Appendf(nil, `{"type":"MODIFIED","object":%s}`+"\n", body)
		}
	}
	return body
}

func orEmpty(v gjson.Result) string {
	if v.Exists() {
		return v.Raw
	}
	return "{}"
}

// fieldsOf returns the managed fields of a value, or of only some of its fields. A list is owned as a whole.
func fieldsOf(v gjson.Result, only ...string) string {
	var fields []string
	if v.IsObject() {
		for name, value := range v.ForEach {
			if only == nil || slices.Contains(only, name.Str) {
				fields = append(fields, strconv.Quote("f:"+name.Str)+":"+fieldsOf(value))
			}
		}
	}
	return "{" + strings.Join(fields, ",") + "}"
}

// A watch is the body of the answer to one.
type watch struct {
	ctx     context.Context
	changes chan []byte
	unread  []byte
}

func (w *watch) Read(b []byte) (int, error) {
	if len(w.unread) == 0 {
		select {
		case w.unread = <-w.changes:
		case <-w.ctx.Done():
			return 0, io.EOF
		}
	}
	n := copy(b, w.unread)
	w.unread = w.unread[n:]
	return n, nil
}
