package delivery

import (
	"testing"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/integration/rig"
)

// Only the copy's labels and annotations change, which name its policy.
func TestACopyThatChangesItsPolicySettles(t *testing.T) {
	t.Parallel()
	f := newFleet(t).up()
	f.hub.Create(rig.Namespace("renamed"), policy("renamed", "first", onBoth, configMaps), rig.ConfigMap("renamed", "c"))
	f.awaitApplied("renamed/c-configmap")

	f.hub.Create(policy("renamed", "second", onBoth, configMaps))
	f.hub.Delete(rig.Policies, "renamed/first")
	f.east.Await("ConfigMap", "renamed/c", `metadata.annotations.propagationpolicy\.karmada\.io/name`, "second")
	rig.Eventually(t, func() error {
		why := f.ask("why", "configmap/c", "-n", "renamed", "-o", "json")
		return rig.Want("the copies' states", gjson.Get(why, "delivery.copies.#.state").Raw, `["applied","applied"]`)
	})
}
