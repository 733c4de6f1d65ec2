package webhook

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
)

func TestServiceResolver(t *testing.T) {
	specs := map[string]string{
		"plain":    `{"clusterIP":"192.0.2.1","ports":[{"port":80},{"port":8443}]}`,
		"six":      `{"type":"NodePort","clusterIP":"2001:db8::1","ports":[{"port":8443}]}`,
		"external": `{"type":"ExternalName","externalName":"hook.example.com"}`,
		"headless": `{"clusterIP":"None","ports":[{"port":8443}]}`,
		"portless": `{"clusterIP":"192.0.2.1","ports":[{"port":80}]}`,
	}
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch name := strings.TrimPrefix(r.URL.Path, "/api/v1/namespaces/system/services/"); {
		case name == "refused":
			http.Error(w, "no access", http.StatusForbidden)
		case specs[name] == "":
			http.NotFound(w, r)
		default:
			w.Header().Set("Content-Type", "application/json")
			_, _ = fmt.Fprintf(w, `{"apiVersion":"v1","kind":"Service","spec":%s}`, specs[name])
		}
	}))
	defer hub.Close()
	resolve := ServiceResolver(&rest.Config{Host: hub.URL})
	for name, want := range map[string]string{
		"plain":    "192.0.2.1:8443",
		"six":      "[2001:db8::1]:8443",
		"external": "hook.example.com:8443",
		"absent":   "absent.system.svc:8443",
		"headless": "it has no cluster IP",
		"portless": "it has no port 8443",
		"refused":  "no access",
	} {
		got, err := resolve(t.Context(), Service{Namespace: "system", Name: name, Port: 8443})
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
