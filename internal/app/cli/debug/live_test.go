package debug_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/inspect"
	"github.com/swell-io/swell/internal/testing/logtest"
)

// settled is the shop with nothing left to write, so that a matcher adds no decision to its log.
func settled(t *testing.T) *logtest.Hub {
	t.Helper()
	h := logtest.Shop(t)
	h.Delete(logtest.Deployment("shop", "reports"))
	h.Settle()
	return h
}

// healthAges finds since when an object has had its health, which only a running matcher knows.
var healthAges = regexp.MustCompile(`(Health +\w+) for \w+| *since: .*\n`)

// agrees checks that commands print of the engine what they print of an export.
func (e engine) agrees(t *testing.T, file string, commands ...string) {
	t.Helper()
	for _, command := range commands {
		got := swell(t, "", append(words(t, command), "--data-dir", e.dir)...).timeless()
		want := swell(t, "", append(words(t, command), "--log", file)...).timeless()
		got.stdout, want.stdout = healthAges.ReplaceAllString(got.stdout, "$1"), healthAges.ReplaceAllString(want.stdout, "$1")
		if got.stdout != want.stdout || got.code != want.code || got.stdout == "" {
			t.Errorf("swell %s\nlive:\n%v\nfrom the file:\n%v", command, got, want)
		}
	}
}

func TestMatchersAnswerAsAReplayDoes(t *testing.T) {
	for name, dedicated := range map[string][]object.Kind{"shared": nil,
		"dedicated": {logtest.Deployment("", "").Kind, object.Secret}} {
		t.Run(name, func(t *testing.T) {
			h := settled(t)
			file, e := h.Export(1), publish(t, h, dedicated...)
			e.match(t)
			e.agrees(t, file,
				"get templates -A -o yaml", "get waiting -A -o yaml", "get bindings -A -o yaml",
				"get policies -A -o yaml",
				"get templates -n shop --policy storefront -o name", "why deploy/web -n shop",
				"why secret/web-token -n shop",
				"why cm/winter-sale -n shop", "why rb/web-deployment -n shop", "why pp/everything-else -n shop",
				"why cpp/roles", "why deploy/web",
				"why deploy/basket -n shop --at 70", "history deploy/basket -n shop",
				"history cm/web-settings -n shop", "history pp/storefront -n shop",
				"replay", "replay -n shop --kind deploy", "plan -f testdata/manifests/storefront.yaml",
			)
		})
	}
}

func TestWhySaysThatAShadowWritesNothing(t *testing.T) {
	h := settled(t)
	before := fmt.Sprint(h.Position())
	h.TakeOver(&event.Takeover{Shadow: true})
	for at, want := range map[string]bool{"--limit=10": true, "--at=" + before: false} {
		got := mustSwell(t, "why", "deploy/web", "-n", "shop", at, "--log", h.Export(1))
		if strings.Contains(got, "Swell is a shadow") != want {
			t.Errorf("with %s:\n%s", at, got)
		}
	}
}

func TestStatus(t *testing.T) {
	e := publish(t, settled(t))
	m := e.match(t, logtest.Layout.Shard("lab"))
	eventually(t, func() bool { return m.Total().Pending == 1 && m.Total().Backlog == 0 })
	transcript{"testdata/status.txt", func(args []string) result {
		return swell(t, "", append(args, "--data-dir", e.dir)...).timeless()
	}}.check(t)
}

func TestTail(t *testing.T) {
	h := settled(t)
	// Each tail in the transcript picks one of these, which tell that it has printed all before.
	h.Patch(logtest.Deployment("shop", "basket"), `{"metadata":{"labels":{"the-end":""}}}`)
	h.Apply(`{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: the-end}}`)
	h.Apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: the-end}}`)
	e := publish(t, h)
	transcript{"testdata/tail.txt", func(args []string) result {
		return result{stdout: follow(t, "the-end", append(args, "--data-dir", e.dir)...)}.timeless()
	}}.check(t)
}

func TestAPartitionThatNobodyHolds(t *testing.T) {
	e := publish(t, settled(t))
	shard := logtest.Layout.Shard("shop")
	e.match(t, shard)

	r := swell(t, "", "get", "templates", "-A", "--data-dir", e.dir)
	want := fmt.Sprintf("swell: the answer is incomplete: partition %v: no matcher holds the partition\n", shard)
	if r.code != 1 || r.stderr != want || !strings.Contains(r.stdout, "viewer") {
		t.Errorf("get: %v", r)
	}
	r = swell(t, "", "why", "deploy/web", "-n", "shop", "--data-dir", e.dir)
	if r.code != 0 || !strings.Contains(r.stderr, "from a replay") || !strings.Contains(r.stdout, "is bound") {
		t.Errorf("why: %v", r)
	}
}

func TestALongSelectorIsRefusedBeforeAnythingIsAsked(t *testing.T) {
	r := swell(t, "", "get", "templates", "-l", strings.Repeat("a,", inspect.MaxSelectorBytes/2)+"a", "--data-dir",
		t.TempDir())
	want := "swell: the label selector has 16385 bytes and the limit is 16384: split it over several queries\n"
	if r.code != 1 || r.stderr != want {
		t.Errorf("got %v", r)
	}
}
