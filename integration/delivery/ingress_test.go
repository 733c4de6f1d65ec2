package delivery

import (
	"crypto/tls"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/swell-io/swell/integration/rig"
)

// The agent goes through an HTTP proxy to an ingress, which ends TLS and routes by path. That leads to one courier of two,
// and its member may be either's.
func TestAgentsThroughAProxyAndAnIngress(t *testing.T) {
	t.Parallel()
	f, address := emptyFleet(t, member(t, "east"), member(t, "west")), rig.FreeAddress(t)
	backend := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: address})
	backend.Transport = &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	routes := http.NewServeMux()
	routes.Handle("/swell", backend)
	ingress := httptest.NewTLSServer(routes)
	t.Cleanup(ingress.Close)
	authority := filepath.Join(t.TempDir(), "ca.crt")
	rig.Must(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ingress.Certificate().Raw}), 0o600))

	var tunnels atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Host != ingress.Listener.Addr().String() || r.Header.Get("Proxy-Authorization") != "Basic bWU6c2VjcmV0" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		tunnels.Add(1)
		connect(w, r)
	}))
	t.Cleanup(proxy.Close)

	site := rig.NewSite(t, f.front, rig.StartNATS(t, 1))
	site.Bridge("--deliver")
	site.Matcher(t.TempDir())
	site.Binder()
	var couriers []*rig.Process
	for _, listen := range []string{address, rig.FreeAddress(t)} {
		couriers = append(couriers, site.Courier("--agent-address", listen, "--agent-ca", authority,
			"--agent-url", strings.Replace(ingress.URL, "https", "wss", 1)+"/swell").AwaitReady())
	}
	for _, m := range []*rig.Member{f.east, f.west} {
		file := filepath.Join(t.TempDir(), "join")
		f.tell("join", m.Name, "--pull", "--join-file", file)
		agent := rig.StartAgent(t, file, m, "--proxy-url", proxy.URL)
		agent.AwaitOutput("407 Proxy Authentication Required")
		agent.Again("--proxy-url", strings.Replace(proxy.URL, "//", "//me:secret@", 1)).AwaitReady()
	}
	f.run("each courier serves one member", "in-both", func(f *fleet) {
		large := strings.Repeat("x", 900<<10)
		f.hub.Create(policy("in-both", "p", onBoth, "v1 Secret"), `{apiVersion: v1, kind: Secret, metadata: {namespace: in-both, name: large}, stringData: {key: `+large+`}}`)
		for _, m := range []*rig.Member{f.east, f.west} {
			m.Await("Secret", "in-both/large", "data.key", f.field(f.hub, "Secret", "in-both/large", "data.key"))
		}
		for _, courier := range couriers {
			rig.Eventually(f.tb, func() error { return rig.Want("a courier's members", courier.Metric("swell_courier_member_ready"), 1) })
		}
		rig.Must(f.tb, rig.Want("the proxy was used", tunnels.Load() >= 2, true))
	})
	f.run("the other takes a member over", "in-over", func(f *fleet) {
		couriers[1].Kill()
		f.hub.Create(policy("in-over", "p", onBoth, configMaps), rig.ConfigMap("in-over", "one"))
		f.awaitApplied("in-over/one-configmap")
	})
}

// connect answers a CONNECT request as an HTTP proxy does.
func connect(w http.ResponseWriter, r *http.Request) {
	target, err := new(net.Dialer).DialContext(r.Context(), "tcp", r.Host)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer target.Close()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(target, client)
		target.Close()
	}()
	_, _ = io.Copy(client, target)
}
