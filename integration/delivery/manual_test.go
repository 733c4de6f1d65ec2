package delivery

import (
	"strings"
	"testing"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/testing/testhub"
)

// It runs the commands of docs/setup.md as they stand, in order.
func TestTheManual(t *testing.T) {
	t.Parallel()
	east, west := member(t, "east"), member(t, "west")
	r := rig.NewReader(t, "setup.md", testhub.Start(t), east, west)
	var said strings.Builder
	for _, block := range r.Blocks() {
		said.WriteString(r.Run(block).Output())
	}
	for _, words := range []string{"4 of 6 replicas", "no removals are held", `"clusterName":"west"`, "0/6", "west unjoined\n"} {
		contains(t, said.String(), words)
	}
	east.Await(rig.Deployments, "shop/web", "[spec.replicas,"+container+"image]", `[4,"nginx:1.27"]`)
	west.AwaitGone(rig.Deployments, "shop/web")
}
