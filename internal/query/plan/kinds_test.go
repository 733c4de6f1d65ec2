package plan

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/admin/install"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/testing/testhub"
)

var update = flag.Bool("update", false, "add what the API server serves to kinds.txt")

// The table may hold more than one release serves, so that it suits older and newer hubs.
func TestBuiltinKindsAreThoseOfARealHub(t *testing.T) {
	hub := testhub.Start(t)
	if _, err := install.CRDs(t.Context(), hub.Config); err != nil {
		t.Fatal(err)
	}
	client, err := kube.New(hub.Config, kube.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	served, err := client.Discover(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	table := slices.Collect(strings.Lines(builtin))
	for _, k := range served.Kinds {
		scope := map[bool]string{true: "Namespaced", false: "Cluster"}[k.Namespaced]
		head := fmt.Sprintf("%v %s %s ", k.Collection.GroupKind(), k.Collection.GetResource(), scope)
		line := head + strings.Join(k.Versions, " ") + "\n"
		i := slices.IndexFunc(table, func(l string) bool { return strings.HasPrefix(l, head) })
		switch {
		case i >= 0 &&
			!slices.ContainsFunc(k.Versions, func(v string) bool {
				return !slices.Contains(strings.Fields(table[i]), v)
			}):
		case !*update:
			t.Errorf("kinds.txt lacks %q: run this test with -update", line)
		case i < 0:
			table = append(table, line)
		default:
			table[i] = line
		}
	}
	slices.Sort(table)
	if *update {
		if err := os.WriteFile("kinds.txt", []byte(strings.Join(table, "")), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}
