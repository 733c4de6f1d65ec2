package agent

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swell-io/swell/internal/infra/kube"
)

// recordWrites returns a function that checks the write requests since its last call: "dry", "apply" or "patch".
func (h *harness) recordWrites() func(want string) {
	var mu sync.Mutex
	var got []string
	h.filter.Store(new(filter(func(w http.ResponseWriter, r *http.Request, member http.Handler) {
		mu.Lock()
		switch {
		case r.Method == http.MethodGet:
		case r.URL.Query().Has("dryRun"):
			got = append(got, "dry")
		case r.Header.Get("Content-Type") == string(types.ApplyYAMLPatchType):
			got = append(got, "apply")
		default:
			got = append(got, "patch")
		}
		mu.Unlock()
		member.ServeHTTP(w, r)
	})))
	return func(want string) {
		h.t.Helper()
		mu.Lock()
		defer mu.Unlock()
		if strings.Join(got, " ") != want {
			h.t.Fatalf("the requests were %q, want %q", got, want)
		}
		got = nil
	}
}

func writesACopyInOneRequest(h *harness) {
	wantWrites := h.recordWrites()
	d, c, s := deployments.At(h.namespace, "web"), h.configMap("a"), secrets.At(h.namespace, "a")
	h.apply(deployments.At(h.namespace, "first"), web)
	h.apply(h.configMap("first"), `data: {a: b}`)
	h.apply(secrets.At(h.namespace, "first"), `type: Opaque`)
	wantWrites("dry apply dry apply dry apply")
	for _, value := range []string{"YQ==", "Yg=="} {
		h.apply(d, webWith(`resources: {}, args: ["<é>"], ports: [{containerPort: 80}], env: [{name: A, value: `+value+`}]`))
		h.apply(c, `data: {a: `+value+`, b.c: ""}`)
		h.apply(s, `type: Opaque, data: {a: `+value+`}`)
		wantWrites("apply apply apply")
		h.wantNoDrift(d)
		h.wantNoDrift(c)
		h.wantNoDrift(s)
	}

	// What others add is no drift, and a change is. A repair is a case of doubt.
	h.patch(d, `{metadata: {annotations: {theirs: x}}, spec: {minReadySeconds: 5}}`)
	h.wantNoDrift(d)
	h.patch(c, `data: {b.c: theirs}`)
	h.repair(c, `data: {a: Yg==, b.c: ""}`)
	wantWrites("dry apply")

	// So is an edit of a copy in whose fields another manager has a share.
	h.must(h.edit(s, types.ApplyPatchType, h.manifest(s, `data: {a: Yg==}`)))
	h.apply(s, `type: Opaque, data: {b: Yg==}`)
	h.wantField(s, "data", `{"b":"Yg=="}`)
}

func amendsTheMarkOfACopyThatAdmissionChanged(h *harness) {
	h.apply(deployments.At(h.namespace, "before-the-webhook"), web)
	h.apply(h.configMap("before-the-webhook"), `data: {a: b}`)
	h.admit(func(request gjson.Result) string {
		if request.Get("operation").Str != "CREATE" {
			return ""
		}
		return `[{"op":"add","path":"/spec/template/spec/containers/0/image","value":"mirror/web"},
			{"op":"add","path":"/spec/replicas","value":1}]`
	})
	first, second := deployments.At(h.namespace, "first"), deployments.At(h.namespace, "second")
	h.await("the webhook to act", func() bool {
		answer, _ := h.admin.Put(h.t.Context(), first, h.manifest(first, web), kube.ApplyOptions{DryRun: true})
		return gjson.GetBytes(answer, container+"image").Str == "mirror/web"
	})
	wantWrites := h.recordWrites()
	// The first patch meets a busy member.
	record, refused := *h.filter.Load(), atomic.Bool{}
	h.filter.Store(new(filter(func(w http.ResponseWriter, r *http.Request, member http.Handler) {
		if r.Header.Get("Content-Type") == string(types.JSONPatchType) && !refused.Swap(true) {
			member = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(http.StatusInternalServerError)
			})
		}
		record(w, r, member)
	})))
	h.apply(first, web)
	wantWrites("apply patch patch")
	h.wantField(first, "[metadata.generation,spec.replicas,"+container+"image]", `[2,1,"mirror/web"]`)
	h.wantNoDrift(first)

	h.apply(second, web)
	wantWrites("dry apply")
	h.apply(h.configMap("other-kind"), `data: {a: b}`)
	wantWrites("apply")

	h.must(h.edit(first, types.StrategicMergePatchType, []byte(`spec: {template: {spec: {containers: [{name: web, image: theirs}]}}}`)))
	h.repair(first, web)
	h.wantField(first, container+"image", "web")
}
