package deploy

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"

	"github.com/swell-io/swell/integration/rig"
)

// A scheme is one way in which NATS knows its users.
type scheme struct {
	// config and tls are the server's, the second within its tls block.
	config, tls string
	// value is the chart's, under nats.auth.ROLE.
	value string
	// secrets has the data of each user's Secret.
	secrets map[string]map[string]string
	// flags gives the command line for a Secret's data.
	flags func(data map[string]string) []string
}

// A security makes a scheme with new keys.
type security func(t *testing.T) scheme

var users = append([]string{"cli", "admin"}, allRoles...)

// checkExternal runs a release whose kubeconfigs and NATS credentials all come from Secrets.
func checkExternal(t *testing.T, r *release, secure security) {
	t.Helper()
	s, certificate, dir := secure(t), newCertificate(t), t.TempDir()
	ca := write(t, dir, "ca.crt", certificate["ca.crt"])
	server := rig.NewNATS(t, 1, fmt.Sprintf("tls { cert_file: %q, key_file: %q, timeout: 30, %s }\n%s", ca, write(t, dir, "tls.key", certificate["tls.key"]), s.tls, s.config)).Start(t)

	// The rights are a release of their own, as they would be on another API server. The binder has them as a user.
	atHub := newRelease(t, r.hub, r.namespace+"-hub")
	atHub.install("--set", "rbac.only=true,rbac.users.binder=system:serviceaccount:"+atHub.namespace+":swell-binder")
	rig.Must(t, rig.Want("pods of rbac.only", len(atHub.schedule()), 0))

	r.createSecret("nats-tls", map[string]string{"ca.crt": certificate["ca.crt"]})
	values := []string{"--values", "testdata/external.yaml", "--set", "nats.url=" + server.URL}
	for _, role := range roles {
		r.createSecret(role+"-nats", s.secrets[role])
		values = append(values, "--set", fmt.Sprintf("nats.auth.%s.%s=%[1]s-nats", role, s.value))
	}
	for _, role := range []string{"bridge", "binder"} {
		r.createSecret(role+"-hub", map[string]string{"karmada.config": atHub.kubeconfig("swell-" + role)})
	}
	r.install(values...)
	r.run()
	rig.Must(t, rig.Want("pods", len(r.pods), 3))
	for _, p := range r.pods {
		rig.Must(t, rig.Want(p.Name+" has a token", *p.Spec.AutomountServiceAccountToken, false))
	}
	if _, err := r.hub.Field("ClusterRoleBinding.rbac.authorization.k8s.io", r.namespace+":swell-binder", "kind"); err == nil {
		t.Error("the binder has rights in a cluster that is not its hub")
	}
	r.bind(r.namespace + "-shop")
	r.checkQuiet()

	get := []string{"get", "bindings", "-n", r.namespace + "-shop", "--nats-url", server.URL}
	trusted := []string{"--nats-ca", ca}
	wantText(t, rig.Swell(t, slices.Concat(get, trusted, s.flags(s.secrets["cli"]))...), "web")
	for name, flags := range map[string][]string{
		"no credentials":           trusted,
		"a stranger's credentials": slices.Concat(trusted, s.flags(secure(t).secrets["cli"])),
		"another authority":        slices.Concat([]string{"--nats-ca", write(t, dir, "other.crt", newCertificate(t)["ca.crt"])}, s.flags(s.secrets["cli"])),
	} {
		if status, output := rig.Run(t, "swell", slices.Concat(get, flags)...); status == 0 || !strings.Contains(output, "NATS at ") {
			t.Errorf("with %s: status %d: %s", name, status, output)
		}
	}

	// The services refuse the new log, and so end.
	layout := []string{"layout", "--shard-count=3", "--discard-history", "--nats-url", server.URL}
	wantText(t, rig.Swell(t, slices.Concat(layout, trusted, s.flags(s.secrets["admin"]))...), "now has 3 shards")
	for _, p := range r.pods {
		p.AwaitOutput("it has 3 shards")
	}
}

// fileFlags passes each key of a Secret as a file, to the flag that follows it.
func fileFlags(t *testing.T, keysAndFlags ...string) func(map[string]string) []string {
	t.Helper()
	return func(data map[string]string) (flags []string) {
		for pair := range slices.Chunk(keysAndFlags, 2) {
			flags = append(flags, pair[1], write(t, t.TempDir(), pair[0], data[pair[0]]))
		}
		return flags
	}
}

func newKey(t *testing.T, kind nkeys.PrefixByte) (pair nkeys.KeyPair, public string, seed []byte) {
	t.Helper()
	pair, err := nkeys.CreatePair(kind)
	rig.Must(t, err)
	public, err = pair.PublicKey()
	rig.Must(t, err)
	seed, err = pair.Seed()
	rig.Must(t, err)
	return pair, public, seed
}

// withNKeys uses the permissions file as it is shipped.
func withNKeys(t *testing.T) scheme {
	t.Helper()
	s := scheme{value: "nkeySecret", secrets: map[string]map[string]string{}, flags: fileFlags(t, "nats.nk", "--nats-nkey")}
	var entries []string
	for _, user := range users {
		_, public, seed := newKey(t, nkeys.PrefixByteUser)
		s.secrets[user] = map[string]string{"nats.nk": string(seed)}
		entries = append(entries, fmt.Sprintf("{nkey: %s, permissions: $%s}", public, strings.ToUpper(user)))
	}
	s.config = fmt.Sprintf("%s\nauthorization { users: [%s] }", read(t, chart+"/files/nats-permissions.conf"), strings.Join(entries, ", "))
	return s
}

func withCredentials(t *testing.T) scheme {
	t.Helper()
	sign := func(claims jwt.Claims, by nkeys.KeyPair) string {
		token, err := claims.Encode(by)
		rig.Must(t, err)
		return token
	}
	operator, operatorID, _ := newKey(t, nkeys.PrefixByteOperator)
	account, accountID, _ := newKey(t, nkeys.PrefixByteAccount)
	_, systemID, _ := newKey(t, nkeys.PrefixByteAccount)
	claims := jwt.NewAccountClaims(accountID)
	claims.Limits.JetStreamLimits = jwt.JetStreamLimits{DiskStorage: jwt.NoLimit, MemoryStorage: jwt.NoLimit, Streams: jwt.NoLimit, Consumer: jwt.NoLimit}

	s := scheme{value: "credsSecret", secrets: map[string]map[string]string{}, flags: fileFlags(t, "nats.creds", "--nats-creds")}
	s.config = fmt.Sprintf("operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload { %[2]s: %q, %s: %q }",
		sign(jwt.NewOperatorClaims(operatorID), operator), systemID, sign(jwt.NewAccountClaims(systemID), operator), accountID, sign(claims, operator))
	for _, user := range users {
		_, public, seed := newKey(t, nkeys.PrefixByteUser)
		file, err := jwt.FormatUserConfig(sign(jwt.NewUserClaims(public), account), seed)
		rig.Must(t, err)
		s.secrets[user] = map[string]string{"nats.creds": string(file)}
	}
	return s
}

func withCertificates(t *testing.T) scheme {
	t.Helper()
	s := scheme{value: "certSecret", secrets: map[string]map[string]string{}, flags: fileFlags(t, "tls.crt", "--nats-cert", "tls.key", "--nats-key")}
	var authorities []string
	for _, user := range users {
		s.secrets[user] = newCertificate(t)
		authorities = append(authorities, s.secrets[user]["ca.crt"])
	}
	s.tls = fmt.Sprintf("verify: true, ca_file: %q", write(t, t.TempDir(), "clients.crt", strings.Join(authorities, "")))
	return s
}

func withToken(t *testing.T) scheme {
	t.Helper()
	token := rand.Text()
	s := scheme{config: fmt.Sprintf("authorization { token: %q }", token), value: "tokenSecret", secrets: map[string]map[string]string{}}
	s.flags = func(data map[string]string) []string { return []string{"--nats-token", data["token"]} }
	for _, user := range users {
		s.secrets[user] = map[string]string{"token": token}
	}
	return s
}
