package pull

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/swell-io/swell/internal/infra/tunnel"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/testing/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m) }

func TestPropertyAnExchangeMakesInventoriesEqual(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var agent, courier Inventory
		key := func(i int) object.Key { return object.Key{Kind: object.Secret, Name: fmt.Sprint(i)} }
		copies, changes := rapid.IntRange(0, 2000).Draw(t, "copies"), rapid.IntRange(0, 5).Draw(t, "changes")
		for i := range copies {
			agent.Set(key(i), Copy(key(i).Name))
			courier.Set(key(i), Copy(key(i).Name))
		}
		for range changes {
			changed := key(rapid.IntRange(0, copies+10).Draw(t, "key"))
			agent.Set(changed, rapid.SampledFrom([]Copy{nil, Copy(changed.Name + " is new")}).Draw(t, "report"))
		}
		digests := courier.Digests()
		buckets := agent.Differences(digests)
		for key := range courier.In(buckets, len(digests)) {
			courier.Set(key, nil)
		}
		sent := 0
		for key, report := range agent.In(buckets, len(digests)) {
			courier.Set(key, report)
			sent++
		}
		if !maps.EqualFunc(agent.copies, courier.copies, func(a, b Copy) bool { return string(a) == string(b) }) || agent.size != courier.size {
			t.Fatal("they differ")
		}
		if sent > 30*changes {
			t.Fatalf("%d changes cost %d reports", changes, sent)
		}
	})
}

func newKey(t *testing.T) *tunnel.Key {
	t.Helper()
	key, err := tunnel.NewKey()
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func TestOnlyTheHubCanRefuseAndOnlyOnce(t *testing.T) {
	hub, to := newKey(t), tunnel.Address{Cluster: "edge", Key: "key"}
	p := Refusef("go away").Packet(hub, to, 7)
	if got := ReadRefusal(hub.Public, to, p); got.GetMessage() != "go away" {
		t.Errorf("got %v", got)
	}
	replayed := p
	replayed.ID++
	for name, got := range map[string]*Refusal{
		"another hub's":   ReadRefusal(newKey(t).Public, to, p),
		"another agent's": ReadRefusal(hub.Public, tunnel.Address{Cluster: "edge", Key: "other"}, p),
		"an earlier one":  ReadRefusal(hub.Public, to, replayed),
		"an empty one":    ReadRefusal(hub.Public, to, tunnel.Packet{ID: 7}),
	} {
		if got != nil {
			t.Errorf("%s is believed", name)
		}
	}
}

func TestJoinFiles(t *testing.T) {
	identity, err := newIdentity()
	if err != nil {
		t.Fatal(err)
	}
	token := newKey(t).Seed
	want := JoinFile{Format: 1, Cluster: "edge", Token: token, Endpoint: Endpoint{
		URL: "wss://hub.example.com/swell", Authority: string(identity[authorityField]), HubKey: newKey(t).Public,
	}}
	text, err := want.Encode()
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ old, new, want string }{
		{"\n", "\r\n", ""},
		{"# For", "\ufeff# For", ""},
		{"format: 1", "format: 2\nlater: field", "a newer Swell wrote it"},
		{"format: 1", "", "it has no format"},
		{"cluster:", "klaster:", `unknown field "klaster"`},
		{"cluster: edge", "cluster: a.>", "is no cluster's name"},
		{"wss://", "https://", "want wss://HOST"},
		{token, token[:40], "token: it is cut short"},
		{"BEGIN CERT", "BEGUN CERT", "authority:"},
		{"# For", strings.Repeat("#", maxJoinFile), "larger than 1 MiB"},
	} {
		path := filepath.Join(t.TempDir(), "join")
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(string(text), c.old, c.new)), 0o600); err != nil {
			t.Fatal(err)
		}
		switch got, err := ReadJoinFile(path); {
		case c.want == "" && (err != nil || *got != want):
			t.Errorf("with %q: got %v, %v", c.new, got, err)
		case c.want != "" && (err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), token[:40])):
			t.Errorf("without %q: got %v, want %s", c.old, err, c.want)
		}
	}
}
