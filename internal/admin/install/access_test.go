package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/util/cert"
)

func TestConsoleURL(t *testing.T) {
	for address, want := range map[string]string{
		"https://swell.example.com/":       "https://swell.example.com",
		"https://example.com:8443/swell":   "",
		"https://example.com:8443":         "https://example.com:8443",
		"http://127.0.0.1:8080":            "http://127.0.0.1:8080",
		"http://[::1]:8080":                "http://[::1]:8080",
		"http://localhost":                 "http://localhost",
		"http://swell.example.com":         "",
		"http://localhost.example.com":     "",
		"ftp://localhost":                  "",
		"swell.example.com":                "",
		"https://":                         "",
		"https://me:hunter2@example.com":   "",
		"https://example.com/?token=a":     "",
		"https://example.com/\nsecondline": "",
		"":                                 "",
	} {
		switch c, err := NewConsole(address, ""); {
		case want == "" && (err == nil || strings.Contains(err.Error(), "hunter2")):
			t.Errorf("%q: got the error %v", address, err)
		case want != "" && (err != nil || c.url != want):
			t.Errorf("%q: got %v, %v; want %s", address, c, err, want)
		}
	}
}

func TestConsoleCALeavesOutAKey(t *testing.T) {
	certificates, key, err := cert.GenerateSelfSignedCertKey("example.com", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{string(key) + string(certificates): string(certificates), string(key): ""} {
		file := filepath.Join(t.TempDir(), "ca.crt")
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		c, err := NewConsole("https://example.com", file)
		if (err != nil) != (want == "") || err == nil && string(c.ca) != want {
			t.Errorf("got %v, %v; want %q", c, err, want)
		}
	}
}
