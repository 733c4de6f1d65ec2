package webhook

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/client-go/util/cert"

	"github.com/swell-io/swell/internal/model/api"
)

const widget = `{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"w","namespace":"ns"},"spec":{"size":3}}`

type server struct {
	*httptest.Server
	hook        api.Webhook
	connections atomic.Int32
}

func certificate(t *testing.T) (chain, key []byte) {
	t.Helper()
	chain, key, err := cert.GenerateSelfSignedCertKey("hook.system.svc", []net.IP{net.IPv4(127, 0, 0, 1)}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return chain, key
}

func serve(t *testing.T, handler http.HandlerFunc) *server {
	t.Helper()
	chain, key := certificate(t)
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		t.Fatal(err)
	}
	s := &server{Server: httptest.NewUnstartedServer(handler)}
	s.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.connections.Add(1)
		}
	}
	s.StartTLS()
	t.Cleanup(s.Close)
	s.hook = api.Webhook{
		Name: "widgets.example.com", InterpreterContextVersions: []string{"v2", version},
		ClientConfig: admissionregistrationv1.WebhookClientConfig{URL: new(s.URL + "/interpret"), CABundle: chain},
	}
	return s
}

// reply answers with body, in which $UID stands for the request's.
func reply(w http.ResponseWriter, r *http.Request, body string) (sent string) {
	raw, _ := io.ReadAll(r.Body)
	var e envelope
	if err := json.Unmarshal(raw, &e); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return ""
	}
	_, _ = io.WriteString(w, strings.ReplaceAll(body, "$UID", string(e.Request.UID)))
	return strings.ReplaceAll(string(raw), string(e.Request.UID), "$UID")
}

func success(fields string) string {
	return `{"response":{"uid":"$UID","successful":true,` + fields + `}}`
}

func TestRequest(t *testing.T) {
	sent := make(chan string, 1)
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		sent <- fmt.Sprint(r.Method, " ", r.URL, " ", r.Header.Get("Content-Type"), " ", reply(w, r, success(`"replicas":3`)))
	})
	if _, err := New(nil).Ask(t.Context(), s.hook, api.InterpretReplica, []byte(widget)); err != nil {
		t.Fatal(err)
	}
	want := `POST /interpret?timeout=10s application/json {"apiVersion":"config.karmada.io/v1alpha1","kind":"ResourceInterpreterContext",` +
		`"request":{"uid":"$UID","kind":{"group":"example.com","version":"v1","kind":"Widget"},"name":"w","namespace":"ns",` +
		`"operation":"InterpretReplica","object":` + widget + `,"replicas":0}}`
	if got := <-sent; got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func TestAnswers(t *testing.T) {
	const (
		replicas     = `"replicas":3,"replicaRequirements":{"resourceRequest":{"cpu":"1"}}`
		components   = `"components":[{"name":"a","replicas":2}]`
		dependencies = `"dependencies":[{"apiVersion":"v1","kind":"Secret","name":"a"}]`
		all          = replicas + "," + components + "," + dependencies
	)
	var body atomic.Pointer[string]
	s := serve(t, func(w http.ResponseWriter, r *http.Request) { reply(w, r, *body.Load()) })
	client := New(nil)
	defer client.Close()
	for _, c := range []struct {
		op         api.Operation
		body, want string
	}{
		{api.InterpretReplica, success(all), "{" + replicas + "}"},
		{api.InterpretComponent, success(all), "{" + components + "}"},
		{api.InterpretDependency, success(all), "{" + dependencies + "}"},
		{api.InterpretReplica, success(`"replicas":0`), "{}"},
		{api.InterpretDependency, success(`"dependencies":null`), "{}"},
		{api.InterpretReplica, success(components), "the answer is invalid: an answer to InterpretReplica must have replicas"},
		{api.InterpretReplica, success(`"replicas":"3"`), "the answer is invalid: /replicas must be a whole number"},
		{api.InterpretDependency, success(`"dependencies":[{"name":"a"}]`), "the answer is invalid: dependency 1 has no apiVersion"},
		{api.InterpretReplica, `{"response":{"uid":"other","successful":true,"replicas":3}}`, "the answer's response.uid is not the request's"},
		{api.InterpretReplica, `{"response":{"uid":"$UID","status":{"code":403,"message":"not\nnow"}}}`, "it reports a failure with code 403: not now"},
		{api.InterpretReplica, `{"response":{"uid":"$UID"}}`, "it reports a failure, and gives no status"},
		{api.InterpretReplica, `{"response":null}`, "the answer has no response"},
		{api.InterpretReplica, `<html>`, "the answer is not a ResourceInterpreterContext"},
	} {
		body.Store(&c.body)
		result, err := client.Ask(t.Context(), s.hook, c.op, []byte(widget))
		got := fmt.Sprint(err)
		if err == nil {
			doc, _ := json.Marshal(result)
			got = string(doc)
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%s\n got %s\nwant %s", c.body, got, c.want)
		}
	}
	if n := s.connections.Load(); n != 1 {
		t.Errorf("the calls took %d connections, want 1", n)
	}
}

func TestFailures(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/broken":
			http.Error(w, "out of order", http.StatusServiceUnavailable)
		case "/moved":
			http.Redirect(w, r, "/interpret", http.StatusTemporaryRedirect)
		case "/huge":
			reply(w, r, strings.Repeat(" ", maxResponseSize)+success(`"replicas":3`))
		case "/slow":
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		default:
			reply(w, r, success(`"replicas":3`))
		}
	})
	stranger, _ := certificate(t)
	client := New(nil)
	defer client.Close()
	for want, change := range map[string]func(*api.Webhook){
		"it answered HTTP 503: out of order": func(h *api.Webhook) { h.ClientConfig.URL = new(s.URL + "/broken") },
		"it answered HTTP 307":               func(h *api.Webhook) { h.ClientConfig.URL = new(s.URL + "/moved") },
		"larger than 1 MiB":                  func(h *api.Webhook) { h.ClientConfig.URL = new(s.URL + "/huge") },
		"no answer within 1s":                func(h *api.Webhook) { h.ClientConfig.URL, h.TimeoutSeconds = new(s.URL+"/slow"), new(int32(1)) },
		"must have the form https://":        func(h *api.Webhook) { h.ClientConfig.URL = new("http://" + s.Listener.Addr().String()) },
		"exactly one of url and service":     func(h *api.Webhook) { h.ClientConfig.URL = nil },
		"unknown authority":                  func(h *api.Webhook) { h.ClientConfig.CABundle = stranger },
		"failed to verify certificate":       func(h *api.Webhook) { h.ClientConfig.CABundle = nil },
		"holds no PEM certificate":           func(h *api.Webhook) { h.ClientConfig.CABundle = []byte("x") },
		"do not include v1alpha1":            func(h *api.Webhook) { h.InterpreterContextVersions = []string{"v2"} },
	} {
		hook := s.hook
		change(&hook)
		if _, err := client.Ask(t.Context(), hook, api.InterpretReplica, []byte(widget)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := client.Ask(ctx, s.hook, api.InterpretReplica, []byte(widget)); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled call gave %v", err)
	}
}

func TestService(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Host != "hook.system.svc:443" || r.URL.Path != "/ask" {
			t.Errorf("the call went to %s%s", r.Host, r.URL.Path)
		}
		reply(w, r, success(`"replicas":3`))
	})
	var lookups atomic.Int32
	client := New(func(_ context.Context, service Service) (string, error) {
		if lookups.Add(1); service.Name == "headless" {
			return "", errors.New("it has no cluster IP")
		}
		return s.Listener.Addr().String(), nil
	})
	defer client.Close()
	for _, c := range []struct {
		name, want string
		lookups    int32
	}{
		{"hook", "<nil>", 1},
		{"hook", "<nil>", 1},
		{"impostor", "not impostor.system.svc", 2},
		{"headless", "cannot resolve Service system/headless: it has no cluster IP", 3},
	} {
		hook := s.hook
		hook.ClientConfig.URL = nil
		hook.ClientConfig.Service = &admissionregistrationv1.ServiceReference{Namespace: "system", Name: c.name, Path: new("/ask")}
		_, err := client.Ask(t.Context(), hook, api.InterpretReplica, []byte(widget))
		if !strings.Contains(fmt.Sprint(err), c.want) || lookups.Load() != c.lookups {
			t.Errorf("%s: got %v after %d look-ups, want %s after %d", c.name, err, lookups.Load(), c.want, c.lookups)
		}
	}
}
