package console

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/infra/broker"
	"github.com/swell-io/swell/internal/query/httpapi"
)

func (w *world) callersAreAuthenticated() {
	for name, token := range map[string]string{"no token": "", "a bad token": "nonsense"} {
		for _, path := range []string{"/", "/engine", httpapi.Prefix + "about", httpapi.Prefix + "export"} {
			rig.Must(w.t, rig.Want(name+" for "+path, w.send(token, http.MethodGet, path, "").status, http.StatusUnauthorized))
		}
	}
	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodDelete} {
		w.wantText(w.send(w.admin, method, httpapi.Prefix+"why", "").body, "the API only reads")
	}
	w.wantText(w.send(w.admin, http.MethodGet, httpapi.Prefix+"list?set=work&namespce=shop", "").body, `no parameter \"namespce\"`)

	// curl and browsers show a certificate by TLS.
	erin := w.certificate("erin", "shop-team")
	strangerCert, strangerKey, err := cert.GenerateSelfSignedCertKey("erin", nil, nil)
	rig.Must(w.t, err)
	stranger := &clientcmdapi.AuthInfo{ClientCertificateData: strangerCert, ClientKeyData: strangerKey}
	for user, want := range map[*clientcmdapi.AuthInfo]int{erin: http.StatusOK, stranger: http.StatusUnauthorized} {
		pair, err := tls.X509KeyPair(user.ClientCertificateData, user.ClientKeyData)
		rig.Must(w.t, err)
		transport := w.client.Transport.(*http.Transport).Clone()
		transport.TLSClientConfig.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
		withCertificate := *w
		withCertificate.client = &http.Client{Transport: transport}
		got := withCertificate.send("", http.MethodGet, httpapi.Prefix+"status?namespace=shop", "")
		rig.Must(w.t, rig.Want("the status with a certificate: "+got.body, got.status, want))
	}
	_, output := rig.Run(w.t, "swell", "status", "--server", w.url, "--server-ca", w.ca, "--kubeconfig", w.kubeconfig(stranger))
	w.wantText(output, "the hub does not accept the credentials")

	status, output := rig.Run(w.t, "swell", "up", "--kubeconfig", w.hub.Kubeconfig, "--data-dir", w.t.TempDir(),
		"--console-address", ":0")
	rig.Must(w.t, rig.Want("the exit status off loopback without TLS", status, 1))
	w.wantText(output, "is not on loopback", "--console-behind-proxy")
}

func (w *world) description() *openapi3.T {
	w.t.Helper()
	d, err := openapi3.NewLoader().LoadFromData([]byte(w.json("", "openapi.json").Raw))
	rig.Must(w.t, err)
	rig.Must(w.t, d.Validate(w.t.Context()))
	return d
}

// A question is a request of the API.
type question struct{ route, parameters, body string }

// questions has some for each route, about a namespace. None names anything secret.
func questions(namespace string) (all []question) {
	in := "namespace=" + namespace
	add := func(route string, parameters ...string) {
		for _, p := range parameters {
			all = append(all, question{route: route, parameters: p})
		}
	}
	objects := []string{
		"kind=deploy&name=web&" + in, "kind=deploy&name=only-there&" + in, "kind=rb&name=web-deployment&" + in,
		"kind=cm&name=unclaimed&" + in, "kind=cpp&name=shared&" + in, "kind=cluster&name=east&" + in,
	}
	add("about", "")
	add("namespaces", "")
	add("names", "kind=deploy&"+in, "kind=secret&"+in, "kind=ns", "kind=pp&"+in, "kind=rb&"+in)
	add("status", "limit=50&"+in, "limit=50&defaultNamespace="+namespace)
	add("overview", "set=templates&"+in, "set=templates&search=e&"+in, "set=templates&kind=secret&"+in,
		"set=templates&cluster=east&"+in, "set=policies&"+in, "set=clusters", "set=templates&defaultNamespace="+namespace)
	for _, set := range []string{"templates", "waiting", "bindings", "policies", "work", "clusters"} {
		add("list", "bodies=true&set="+set+"&"+in, "allNamespaces=true&set="+set)
	}
	add("list", "set=templates&policy=cpp/shared&"+in, "set=work&cluster=east&"+in)
	for _, object := range objects {
		add("why", object+"&differences=true")
		add("history", object)
	}
	add("warnings", "group=apps&kind=Deployment&name=web&"+in)
	add("logs", "kind=deploy&name=web&"+in, "kind=deploy&name=mailer&"+in)
	add("timeline", "limit=200&"+in, "cluster=east&"+in)
	add("tail", "from=1&statuses=true&"+in, "from=1&object=cluster/east")
	for _, route := range []string{"diff", "verify", "replay", "export"} {
		add(route, in)
	}
	add("plan", "lose=east", "drain=east")
	return append(all,
		question{"plan", in, rig.Deployment("", "web")},
		question{"plan", in, rig.ConfigMap("", "unclaimed")},
		question{"plan", "delete=true", `{apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: shared}}`},
		question{"plan", "delete=true", `{apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: east}}`},
		question{"plan", "delete=true", rig.Namespace(cmp.Or(namespace, "default"))})
}

// ask reads a tail until it has been quiet for a while, and unpacks an export.
func (w *world) ask(token string, q question) answer {
	w.t.Helper()
	method, path := http.MethodGet, httpapi.Prefix+q.route+"?"+q.parameters
	switch q.route {
	case "plan":
		method = http.MethodPost
	case "tail":
		return w.readTail(token, path)
	}
	a := w.send(token, method, path, q.body)
	if q.route == "export" && a.status == http.StatusOK {
		a.body = string(rig.Unzipped(w.t, w.file("log.zip", a.body)))
	}
	return a
}

func (w *world) readTail(token, path string) (a answer) {
	w.t.Helper()
	rig.Eventually(w.t, func() error {
		ctx, cancel := context.WithCancel(w.t.Context())
		defer cancel()
		r, err := http.NewRequestWithContext(ctx, http.MethodGet, w.url+path, nil)
		rig.Must(w.t, err)
		r.Header.Set("Authorization", "Bearer "+token)
		response, err := w.client.Do(r)
		rig.Must(w.t, err)
		defer response.Body.Close()
		a = answer{status: response.StatusCode, header: response.Header}
		const quiet = 500 * time.Millisecond
		timer := time.AfterFunc(quiet, cancel)
		for lines := bufio.NewReader(response.Body); err == nil; timer.Reset(quiet) {
			var line string
			line, err = lines.ReadString('\n')
			a.body += line
		}
		return rig.Want("being refused for the rate", a.status == http.StatusTooManyRequests, false)
	})
	return a
}

func (w *world) answersMatchTheDescription() {
	d, answered := w.description(), map[string]bool{}
	// An answer may have no field that the description lacks.
	closeAll := func(s *openapi3.Schema) {
		if len(s.Properties) > 0 {
			s.WithoutAdditionalProperties()
		}
	}
	for _, s := range d.Components.Schemas {
		closeAll(s.Value)
	}
	for _, q := range questions("shop") {
		a, item := w.ask(w.admin, q), d.Paths.Find(httpapi.Prefix+q.route)
		operation := cmp.Or(item.Get, item.Post)
		parameters, _ := url.ParseQuery(q.parameters)
		for name := range parameters {
			if operation.Parameters.GetByInAndName("query", name) == nil {
				w.t.Errorf("%s: the parameter %s is not described", q.route, name)
			}
		}
		response := cmp.Or(operation.Responses.Status(a.status), operation.Responses.Default())
		media := response.Value.Content.Get(a.header.Get("Content-Type"))
		if media == nil {
			w.t.Fatalf("%v: the type %s is not described", q, a.header.Get("Content-Type"))
		}
		answered[q.route] = answered[q.route] || a.status == http.StatusOK
		closeAll(media.Schema.Value)
		for line := range strings.Lines(a.body) {
			var document map[string]any
			if q.route == "export" || json.Unmarshal([]byte(line), &document) != nil {
				continue
			}
			if err := media.Schema.Value.VisitJSON(document); err != nil {
				w.t.Fatalf("%v: %.2000v", q, err)
			}
		}
	}
	for path := range d.Paths.Map() {
		if !answered[strings.TrimPrefix(path, httpapi.Prefix)] {
			w.t.Errorf("no question to %s was answered", path)
		}
	}
}

// pagesOf has each page's paths about a namespace.
func pagesOf(namespace string) []string {
	in, of := "?namespace="+namespace, "/"+cmp.Or(namespace, "-")
	return []string{
		"/" + in, "/" + in + "&kind=all", "/" + in + "&search=e", "/" + in + "&kind=secrets", "/members", "/policies" + in,
		"/timeline" + in, "/engine" + in, "/plan" + in, "/objects" + of + "/deploy/web", "/objects" + of + "/deploy/only-there",
		"/objects" + of + "/cm/unclaimed", "/objects/-/cpp/shared", "/objects/-/cluster/east", "/history" + of + "/deploy/web",
		"/history/-/cpp/shared", "/history/-/cluster/east", "/logs" + of + "/deploy/web",
	}
}

func (w *world) nothingLeaks() {
	past, turn, asked := "&at="+w.json(w.admin, "about").Get("position").String(), 0, map[string]bool{}
	// Two neighbouring tenants differ in their rights to cluster-scoped objects.
	check := func(namespace, what string, ask func(token string) answer) {
		turn += 2
		for _, token := range w.tenants[turn%len(w.tenants):][:2] {
			a := ask(token)
			if strings.Contains(a.body, secret) || namespace != foreign && strings.Contains(a.body, foreign) || a.status >= 500 {
				w.t.Errorf("%s: status %d, and it tells of another namespace or has failed:\n%.3000s", what, a.status, a.body)
			}
		}
	}
	d := w.description()
	for _, namespace := range []string{"shop", foreign, ""} {
		for _, q := range questions(namespace) {
			// An administrator must find something, or this test would pass on any server.
			if !asked[q.route] {
				asked[q.route] = strings.Contains(w.ask(w.admin, q).body, secret)
			}
			check(namespace, fmt.Sprint(q), func(token string) answer { return w.ask(token, q) })
			item := d.Paths.Find(httpapi.Prefix + q.route)
			if namespace == "shop" && cmp.Or(item.Get, item.Post).Parameters.GetByInAndName("query", "at") != nil {
				q.parameters += past
				check(namespace, fmt.Sprint(q), func(token string) answer { return w.ask(token, q) })
			}
		}
		for _, path := range pagesOf(namespace) {
			check(namespace, path, func(token string) answer { return w.send(token, http.MethodGet, path, "") })
		}
		form := url.Values{"manifest": {rig.Deployment(namespace, "web")}}.Encode()
		check(namespace, "a plan", func(token string) answer { return w.send(token, http.MethodPost, "/plan", form) })
	}
	// These have nothing with that word to tell even an administrator.
	nameless := []string{"about", "namespaces", "warnings", "logs", "diff", "verify"}
	for path := range d.Paths.Map() {
		route := strings.TrimPrefix(path, httpapi.Prefix)
		if found, ok := asked[route]; !ok || !found && !slices.Contains(nameless, route) {
			w.t.Errorf("the route %s was not tried, or shows an administrator nothing secret", route)
		}
	}
	for _, q := range questions(foreign) {
		if slices.Contains(nameless[2:], q.route) {
			rig.Must(w.t, rig.Want(fmt.Sprint("a tenant's status for ", q), w.ask(w.tenants[1], q).status, http.StatusForbidden))
		}
	}
}

// clock matches what changes with time alone, and the log's positions, which all namespaces share.
var clock = regexp.MustCompile(`"(now|newest|time|position|earlier)":("[^"]*"|\d+)`)

func (w *world) nothingIsCounted() {
	answers := func() (all []string) {
		for _, q := range questions("shop") {
			// Streams have empty lines as time passes. Bob may see the clusters and the cluster policies too.
			if q.route != "tail" && q.route != "logs" {
				all = append(all, fmt.Sprintln(q, clock.ReplaceAllString(w.ask(w.tenants[1], q).body, "")))
			}
		}
		return all
	}
	before := answers()
	w.hub.Create(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: payroll, name: more, labels: {shared: "yes"}}}`,
		`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: payroll, name: more},
		spec: {resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: unclaimed}]}}`)
	w.east.Await("ConfigMap", foreign+"/more", "metadata.name", "more")
	rig.Eventually(w.t, func() error {
		return rig.Want("its health", w.json(w.admin, "why?kind=cm&name=more&namespace=payroll").Get("health.level").Str, "healthy")
	})
	for i, after := range answers() {
		if after != before[i] {
			w.t.Errorf("the answer has changed from\n%.3000s\nto\n%.3000s", before[i], after)
		}
	}
}

func (w *world) limitsHold() {
	greedy := w.account("greedy")
	rig.Eventually(w.t, func() error {
		var a answer
		for range 200 {
			if a = w.once(w.t.Context(), greedy, http.MethodGet, httpapi.Prefix+"about", ""); a.status != http.StatusOK {
				break
			}
		}
		return contains(fmt.Sprint(a.status, a.body), "429", "the limit is 20 a second for each user")
	})
	other := w.once(w.t.Context(), w.account("modest"), http.MethodGet, httpapi.Prefix+"about", "")
	rig.Must(w.t, rig.Want("another user's status", other.status, http.StatusOK))

	large := w.send(w.admin, http.MethodPost, httpapi.Prefix+"plan", strings.Repeat("#", httpapi.MaxBodyBytes+1))
	w.wantText(fmt.Sprint(large.status, large.body), "413", "the limit is 4 MiB")

	// The service of its own runs the same code, here with a lower limit.
	nats, err := broker.Local(w.dir)
	rig.Must(w.t, err)
	alone, address := *w, rig.FreeAddress(w.t)
	alone.url = "http://" + address
	service := rig.Start(w.t, "swell-console", "--kubeconfig", w.hub.Kubeconfig, "--nats-url", nats.URL, "--nats-token", nats.Token,
		"--console-address", address, "--console-replay-limit=10").AwaitReady()
	rig.Eventually(w.t, func() error {
		return contains(alone.send(w.admin, http.MethodGet, "/", "").body, "Needs a person")
	})
	costly := alone.send(w.admin, http.MethodGet, httpapi.Prefix+"status?at="+w.beforeRelease, "")
	w.wantText(fmt.Sprint(costly.status, costly.body), "422", "the limit is 10 (--console-replay-limit)")
	rig.Must(w.t, rig.Want("the refusals counted", service.Metric(`swell_console_requests_total{code="422"`), 1))
}

func (w *world) streamEnds() {
	w.kubectl("create", "rolebinding", "grace", "-n", "shop", "--clusterrole=view", "--user=grace")
	tail := rig.Start(w.t, "swell", "tail", "--from", "1", "--kubeconfig", w.kubeconfig(w.certificate("grace")))
	tail.AwaitOutput("shop/recommender")
	w.hub.Create(rig.ConfigMap(foreign, "zebra-live"), rig.ConfigMap("shop", "live"))
	tail.AwaitOutput("ConfigMap shop/live was created")
	w.kubectl("delete", "rolebinding", "grace", "-n", "shop")
	rig.Must(w.t, rig.Want("the exit status", tail.Wait(), 1))
	w.wantText(tail.Output(), "forbidden: you may no")
	if strings.Contains(tail.Output(), secret) {
		w.t.Errorf("the tail has something secret:\n%s", tail.Output())
	}
}
