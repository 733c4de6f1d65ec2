package membership

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestReadingAKubeconfig(t *testing.T) {
	const server = `server: "https://127.0.0.1:6443"`
	for name, c := range map[string]struct {
		cluster, user, context, tokenFile string
		want                              string
	}{
		"data": {cluster: server + `, certificate-authority-data: YQ==`, user: `client-certificate-data: Yg==, client-key-data: Yw==`,
			want: "https://127.0.0.1:6443 map[caBundle:a tls.crt:b tls.key:c]"},
		"files beside it": {cluster: server + `, certificate-authority: ca`, user: `token: stale, tokenFile: token`,
			want: "https://127.0.0.1:6443 map[caBundle:authority token:fresh]"},
		"a bare host":                 {cluster: `server: "127.0.0.1:6443"`, user: `token: t`, want: "https://127.0.0.1:6443 map[token:t]"},
		"a token in a plugin's stead": {cluster: server, user: `exec: {command: aws}`, tokenFile: "utf16", want: "map[token:hi]"},
		"a plugin":                    {cluster: server, user: `exec: {command: aws}`, want: "runs the program aws, and a courier needs a token"},
		"a password":                  {cluster: server, user: `username: me, password: hunter2`, want: "--cluster-token-file"},
		"a password in the server":    {cluster: `server: "https://me:hunter2@127.0.0.1"`, want: "its server holds a user"},
		"a password in the proxy":     {cluster: server + `, proxy-url: "http://me:hunter2@127.0.0.1"`, want: "its proxy-url holds a user"},
		"a server's other name":       {cluster: server + `, tls-server-name: api`, want: "a Cluster has no tls-server-name"},
		"no TLS":                      {cluster: `server: "http://127.0.0.1:8001"`, user: `token: t`, want: "is not https"},
		"no credentials":              {cluster: server, want: "neither a token nor a client certificate"},
		"half a certificate":          {cluster: server, user: `client-certificate-data: Yg==`, want: "neither a token nor a client certificate"},
		"damaged data":                {cluster: server, user: `client-key-data: "hunter2!"`, want: "client-key-data is damaged"},
		"no server":                   {want: "its server is not a URL"},
		"a missing file":              {cluster: server, user: `client-key: absent`, want: "cannot read the member's tls.key"},
		"an unknown context":          {cluster: server, context: "west", want: `no context "west": give --cluster-context one of ["east"]`},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for file, text := range map[string]string{"ca": "authority", "token": "fresh\r\n", "utf16": "\xff\xfeh\x00i\x00\r\x00\n\x00", "config": fmt.Sprintf(
				"apiVersion: v1\nkind: Config\ncontexts: [{name: east, context: {cluster: c, user: u}}]\nclusters: [{name: c, cluster: {%s}}]\nusers: [{name: u, user: {%s}}]",
				c.cluster, c.user),
			} {
				if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			source := Source{Kubeconfig: filepath.Join(dir, "config"), Context: c.context}
			if c.tokenFile != "" {
				source.TokenFile = filepath.Join(dir, c.tokenFile)
			}
			access, err := source.Read()
			got := fmt.Sprintf("%s %s %v", access.Endpoint, access.Secret, err)
			if !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
				t.Errorf("got %s, want %s and no password", got, c.want)
			}
		})
	}
}

func TestATokenMaySayWhenItEnds(t *testing.T) {
	for token, want := range map[string]time.Time{"e30.eyJleHAiOjEwMH0.c2ln": time.Unix(100, 0), "e30.e30.c2ln": {}, "a.!.c": {}, "opaque": {}} {
		if got := (Access{Secret: map[string][]byte{tokenKey: []byte(token)}}).Expiry(); !got.Equal(want) {
			t.Errorf("%s ends at %v, want %v", token, got, want)
		}
	}
}
