package agent

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/swell-io/swell/internal/model/api"

	"github.com/tidwall/gjson"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

var (
	services = &object.Ref{Version: "v1", Kind: "Service", Resource: "services"}
	secrets  = &object.Ref{Version: "v1", Kind: "Secret", Resource: "secrets"}
	webhooks = &object.Ref{
		Group: "admissionregistration.k8s.io", Version: "v1", Kind: "MutatingWebhookConfiguration", Resource: "mutatingwebhookconfigurations",
	}
)

const container = "spec.template.spec.containers.0."

// webWith returns web with more fields in its container.
func webWith(fields string) string {
	return strings.Replace(web, "image: web", "image: web, "+fields, 1)
}

func (h *harness) applyWith(ref *object.Ref, fields string, options *event.WriteOptions, want string) {
	h.t.Helper()
	work := h.order(apply, ref, fields)
	work.Work.Options = options
	h.do(work, want)
}

func (h *harness) adopt(ref *object.Ref, fields string) {
	h.t.Helper()
	work := h.order(apply, ref, fields)
	work.Work.Overwrite = true
	h.do(work, "done")
}

// drifted reads the copy as the agent does.
func (h *harness) drifted(ref *object.Ref) bool {
	raw, err := h.admin.Get(h.t.Context(), ref)
	h.must(err)
	m := &member{hubID: h.namespace, autoscaling: newAutoscalers().of}
	return m.observe(m.read(ref, raw)).GetDrifted()
}

func (h *harness) wantNoDrift(ref *object.Ref) {
	h.t.Helper()
	if h.drifted(ref) {
		h.t.Fatalf("it counts as drifted: %s", h.field(ref, "@this"))
	}
}

// repair waits until the agent reports drift, and applies the fields again.
func (h *harness) repair(ref *object.Ref, fields string) {
	h.t.Helper()
	h.await("the drift", func() bool { return h.copies[ref.Key()].GetDrifted() })
	h.apply(ref, fields)
	h.wantNoDrift(ref)
}

func writesWhatAnApplyCannotExpress(h *harness) {
	const state = "[" + container + "env.#.value," + container + "ports.#.name,spec.template.spec.containers.#.name]"
	d := deployments.At(h.namespace, "web")
	twice := webWith(`env: [{name: A, value: a}, {name: B, value: b}, {name: A, value: c}], ports: [{name: http, containerPort: 80}, {name: metrics, containerPort: 80}]`)
	h.apply(d, twice)
	h.wantField(d, state, `[["a","b","c"],["http","metrics"],["web"]]`)
	h.wantNoDrift(d)

	h.must(h.edit(d, types.JSONPatchType, []byte(`[{op: replace, path: /spec/template/spec/containers/0/env/2/value, value: theirs},
		{op: add, path: /spec/template/spec/containers/-, value: {name: injected, image: proxy}}]`)))
	h.repair(d, twice)
	h.wantField(d, state, `[["a","b","c"],["http","metrics"],["web","injected"]]`)

	h.apply(d, webWith(`env: [{name: B, value: b}]`))
	h.wantField(d, "[spec.template.spec.containers.#.name,"+container+"ports,"+container+"env.#.value]", `[["web","injected"],["b"]]`)
	h.apply(d, twice)
	h.wantField(d, state, `[["a","b","c"],["http","metrics"],["web","injected"]]`)
	h.do(h.order(apply, d, strings.Replace(twice, "containerPort: 80}]", "containerPort: 0}]", 1)), "failed")
}

func repairsDriftThatMakesTheMergeInvalid(h *harness) {
	s, d := services.At(h.namespace, "web"), deployments.At(h.namespace, "web")
	const port = `spec: {ports: [{name: http, port: 80}]}`
	h.apply(s, port)
	address := h.field(s, "spec.clusterIP")
	h.patch(s, `spec: {ports: [{name: http, port: 81}], externalIPs: [192.0.2.1]}`)
	h.repair(s, port)
	h.wantField(s, "[spec.ports.#.port,spec.clusterIP,spec.externalIPs]", `[[80],"`+address+`",["192.0.2.1"]]`)

	probe := webWith(`readinessProbe: {tcpSocket: {port: 80}}`)
	h.apply(d, probe)
	h.must(h.edit(d, types.StrategicMergePatchType, []byte(`spec: {template: {spec: {containers: [
		{name: web, readinessProbe: {tcpSocket: null, exec: {command: [sleep]}}, workingDir: /theirs}]}}}`)))
	h.repair(d, probe)
	h.wantField(d, "["+container+"readinessProbe.tcpSocket,"+container+"readinessProbe.exec,"+container+"workingDir]", `[{"port":80},"/theirs"]`)
}

func seesAChangeThatMovesNoOwnership(h *harness) {
	s := secrets.At(h.namespace, "login")
	const right = `data: {word: cmlnaHQ=}`
	h.apply(s, right)
	for range 2 {
		h.must(h.edit(s, types.ApplyPatchType, h.manifest(s, `stringData: {word: wrong, theirs: right}`)))
		h.repair(s, right)
		h.wantField(s, "data", `{"theirs":"cmlnaHQ=","word":"cmlnaHQ="}`)
	}

	d, ordered := deployments.At(h.namespace, "web"), webWith(`env: [{name: A, value: a}, {name: B, value: $(A)}]`)
	h.apply(d, ordered)
	h.must(h.edit(d, types.JSONPatchType, []byte(`[{op: move, from: /spec/template/spec/containers/0/env/0, path: /spec/template/spec/containers/0/env/1}]`)))
	h.repair(d, ordered)
	h.wantField(d, container+"env.#.name", `["A","B"]`)
}

func takesTheDeployersFieldsOver(h *harness) {
	const state = "[spec.template.spec.containers.#.name," + container + "env.#.name,metadata.labels.team,metadata.finalizers]"
	d := deployments.At(h.namespace, "web")
	withSidecar := func(fields string) string {
		return strings.Replace(fields, "}]}}}", "}, {name: sidecar, image: proxy}]}}}", 1)
	}
	h.create(d, withSidecar(webWith(`env: [{name: A}, {name: B}, {name: C}, {name: OLD}]`)))
	h.patch(d, `metadata: {labels: {team: theirs}, finalizers: [example.com/theirs]}`)
	h.adopt(d, withSidecar(webWith(`env: [{name: A}, {name: B}, {name: C}]`)))
	h.wantField(d, state, `[["web","sidecar"],["A","B","C"],"theirs",["example.com/theirs"]]`)
	h.apply(d, webWith(`env: [{name: A}, {name: B}]`))
	h.wantField(d, state, `[["web"],["A","B"],"theirs",["example.com/theirs"]]`)

	h.do(h.order(release, d, ""), "done")
	h.adopt(d, webWith(`env: [{name: A}]`))
	h.wantField(d, state, `[["web"],["A"],"theirs",["example.com/theirs"]]`)

	// An earlier Swell left a released copy with no manager, and the server then makes one up.
	s := secrets.At(h.namespace, "login")
	h.create(s, `data: {a: YQ==, b: Yg==}`)
	h.patch(s, `metadata: {managedFields: [{}]}`)
	h.adopt(s, `data: {a: YQ==, b: Yg==}`)
	h.apply(s, `data: {a: YQ==}`)
	h.wantField(s, "data", `{"a":"YQ=="}`)
}

func isNotBoundByWhatTheHubAllocated(h *harness) {
	balancer := func(first, second, health int) string {
		return fmt.Sprintf(`spec: {type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: %d, ipFamilies: [IPv4], ipFamilyPolicy: SingleStack,
			ports: [{name: a, port: 1, nodePort: %d}, {name: b, port: 2, nodePort: %d}]}`, health, first, second)
	}
	hubs := func(ports ...int32) *event.WriteOptions {
		return &event.WriteOptions{Allocated: &event.Allocated{NodePorts: ports, IpFamilies: []string{"IPv4"}, IpFamilyPolicy: "SingleStack"}}
	}
	const ports = "[spec.ports.#.nodePort,spec.healthCheckNodePort]"
	first, second := services.At(h.namespace, "first"), services.At(h.namespace, "second")
	h.applyWith(first, balancer(30001, 30002, 30003), hubs(30001, 30002, 30003), "done")
	h.wantField(first, "[spec.ipFamilies,"+ports+"]", `[["IPv6"],[[30001,30002],30003]]`)

	// One port is taken, one is free, and the third is out of the member's range.
	h.applyWith(second, balancer(30001, 30004, 20000), hubs(30001, 30004, 20000), "done")
	h.wantField(second, "spec.ports.1.nodePort", "30004")
	live := h.field(second, ports)
	h.applyWith(second, balancer(30011, 30012, 30013), hubs(30011, 30012, 30013), "done")
	h.wantField(second, ports, live)

	// A port that the user wrote moves, or fails.
	h.applyWith(second, balancer(30011, 30014, 30013), hubs(30011, 30013), "done")
	h.wantField(second, "spec.ports.1.nodePort", "30014")
	h.applyWith(second, balancer(30011, 30002, 30013), hubs(30011, 30013), "failed")

	dual, options := services.At(h.namespace, "dual"), &event.WriteOptions{Allocated: &event.Allocated{IpFamilies: []string{"IPv4"}}}
	for _, port := range []string{"1", "2"} {
		h.applyWith(dual, `spec: {ipFamilyPolicy: PreferDualStack, ipFamilies: [IPv4], ports: [{port: `+port+`}]}`, options, "done")
		h.wantField(dual, "[spec.ipFamilies,spec.ports.#.port]", `[["IPv6","IPv4"],[`+port+`]]`)
	}

	options = &event.WriteOptions{Allocated: &event.Allocated{WrittenClusterIps: []string{"10.96.0.10"}}}
	for _, c := range []struct{ name, port, want string }{{"dns", "1", "true"}, {"dns", "2", "true"}, {"late", "1", "false"}} {
		s := services.At(h.namespace, c.name)
		h.applyWith(s, `spec: {ports: [{port: `+c.port+`}]}`, options, "done")
		if got := fmt.Sprint(h.field(s, "spec.clusterIP") == "10.96.0.10"); got != c.want {
			h.t.Fatalf("%+v has the address %s", c, h.field(s, "spec.clusterIP"))
		}
	}
}

func batch(fields string) string {
	return `spec: {template: {spec: {restartPolicy: Never, containers: [{name: job, image: job}], tolerations: [{key: ours, operator: Exists}]}}, ` + fields + `}`
}

func doesNotFightOverDefaults(h *harness) {
	j := jobs.At(h.namespace, "report")
	h.apply(j, batch("suspend: true"))
	h.apply(j, batch("suspend: false"))
	h.wantField(j, "spec.suspend", "false")
	h.patch(j, `spec: {suspend: true}`)
	h.wantNoDrift(j)
	h.apply(j, batch("suspend: false, parallelism: 2"))
	h.wantField(j, "[spec.suspend,spec.parallelism]", "[true,2]")

	w := webhooks.At("", h.namespace)
	hook := func(timeout string) string {
		return `webhooks: [{name: a.example.com, admissionReviewVersions: [v1], sideEffects: None, namespaceSelector: {}, objectSelector: {},
			clientConfig: {service: {namespace: a, name: a}}, timeoutSeconds: ` + timeout + `}]`
	}
	h.apply(w, hook("1"))
	h.must(h.edit(w, types.StrategicMergePatchType, []byte(`webhooks: [{name: a.example.com, namespaceSelector: {matchLabels: {managed: "no"}}}]`)))
	h.wantNoDrift(w)
	h.apply(w, hook("2"))
	h.wantField(w, "webhooks.0.[timeoutSeconds,namespaceSelector.matchLabels.managed]", `[2,"no"]`)
}

// admit has a real webhook change the objects of the test's namespace. Patch returns a JSON patch, or "".
func (h *harness) admit(patch func(request gjson.Result) string) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request := gjson.GetBytes(body, "request")
		answer := &admissionv1.AdmissionResponse{UID: types.UID(request.Get("uid").Str), Allowed: true}
		if text := patch(request); text != "" {
			answer.Patch, answer.PatchType = []byte(text), new(admissionv1.PatchTypeJSONPatch)
		}
		_ = json.NewEncoder(w).Encode(admissionv1.AdmissionReview{
			TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"}, Response: answer,
		})
	}))
	h.t.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	h.create(webhooks.At("", h.namespace), fmt.Sprintf(`webhooks: [{name: a.example.com, admissionReviewVersions: [v1], sideEffects: None,
		clientConfig: {url: %q, caBundle: %s}, namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}},
		rules: [{apiGroups: [apps, batch], apiVersions: [v1], resources: ["*"], operations: [CREATE, UPDATE]}]}]`,
		server.URL, base64.StdEncoding.EncodeToString(authority), h.namespace))
}

func livesWithTheMembersAdmission(h *harness) {
	h.admit(func(request gjson.Result) string {
		switch {
		case request.Get("kind.kind").Str == "Job" && request.Get("operation").Str == "CREATE":
			return `[{"op":"add","path":"/spec/template/spec/tolerations/-","value":{"key":"admitted","operator":"Exists"}}]`
		case request.Get("name").Str == "stamped":
			return `[{"op":"add","path":"/spec/template/spec/containers/0/workingDir","value":"/` + rand.Text() + `"}]`
		case request.Get("options.fieldManager").Str == "kubectl-edit":
			return `[{"op":"add","path":"/spec/template/spec/containers/0/image","value":"theirs"}]`
		}
		return ""
	})
	j := jobs.At(h.namespace, "report")
	const tolerations = "spec.template.spec.tolerations.#.key"
	h.await("the webhook to act", func() bool {
		answer, _ := h.admin.Put(h.t.Context(), j, h.manifest(j, batch("")), kube.ApplyOptions{DryRun: true})
		return gjson.GetBytes(answer, tolerations).Raw == `["ours","admitted"]`
	})
	h.apply(j, batch("parallelism: 1"))
	h.apply(j, batch("parallelism: 2"))
	h.wantField(j, "[spec.parallelism,"+tolerations+"]", `[2,["ours","admitted"]]`)
	h.wantNoDrift(j)
	// A real change of that list, as by an override, must not pass for applied.
	h.do(h.order(apply, j, strings.Replace(batch("parallelism: 2"), "{key: ours, operator: Exists}", "", 1)), "failed")

	stamped := deployments.At(h.namespace, "stamped")
	h.apply(stamped, webWith("workingDir: /"))
	h.wantNoDrift(stamped)

	d := deployments.At(h.namespace, "web")
	h.apply(d, web)
	h.patch(d, `metadata: {labels: {team: theirs}}`)
	h.repair(d, web)
	h.wantField(d, container+"image", "web")
}

func leavesNamedFieldsAlone(h *harness) {
	d := deployments.At(h.namespace, "web")
	options := &event.WriteOptions{LeaveAlone: []string{"/spec/replicas", "/spec/template/spec/containers/web/resources", "/spec/template/spec/containers/*/image"}}
	const state = "[spec.replicas," + container + "[image,resources,workingDir]]"
	h.applyWith(d, webWith("resources: {limits: {cpu: 1}}"), options, "done")
	h.wantField(d, state, `[2,["web",{"limits":{"cpu":"1"}}]]`)
	h.must(h.edit(d, types.StrategicMergePatchType, []byte(`spec: {replicas: 5, template: {spec: {containers: [{name: web, image: theirs, resources: {limits: {cpu: 2}}}]}}}`)))
	h.wantNoDrift(d)
	h.applyWith(d, webWith("resources: {limits: {cpu: 3}}, workingDir: /next"), options, "done")
	h.wantField(d, state, `[5,["theirs",{"limits":{"cpu":"2"}},"/next"]]`)
	h.apply(d, webWith("resources: {limits: {cpu: 3}}"))
	h.wantField(d, state, `[2,["web",{"limits":{"cpu":"3"}}]]`)

	c, options := h.configMap("seed"), &event.WriteOptions{LeaveAlone: []string{"/data/a~1b", "/data/state"}}
	h.applyWith(c, "data: {state: first, fixed: one}", options, "done")
	h.patch(c, `data: {state: theirs}`)
	h.wantNoDrift(c)
	h.applyWith(c, "data: {state: second, fixed: two}", options, "done")
	h.wantField(c, "data", `{"fixed":"two","state":"theirs"}`)
}

func releaseTakesKarmadasMarksToo(h *harness) {
	c, scope := h.configMap("a"), api.ScopeOf(h.namespace)
	d := h.order(apply, c, `data: {a: b}`)
	d.Work.Options = &event.WriteOptions{Identity: &event.Identity{
		Labels:      map[string]string{scope.BindingIDLabel: "binding", scope.PolicyIDLabel: "policy"},
		Annotations: map[string]string{api.TemplateUIDAnnotation: "template", scope.NameAnnotation: "all"},
	}}
	h.do(d, "done")
	h.wantField(c, "metadata.labels."+gjson.Escape(scope.BindingIDLabel), "binding")
	h.do(h.order(release, c, ""), "done")
	h.wantField(c, "[data.a,metadata.labels,metadata.annotations]", `["b"]`)
}
