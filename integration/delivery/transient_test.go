package delivery

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/integration/rig"
)

// Each of these errors passes by itself as a rule, and is retried. One that lasts must not look like progress.
func TestErrorsThatLast(t *testing.T) {
	t.Parallel()
	f := newFleet(t).up()
	const ns = "lasting"
	f.hub.Create(rig.Namespace(ns), policy(ns, "p", on("west"), configMaps, "v1 Secret"), rig.ConfigMap(ns, "leaving"))
	f.awaitApplied(ns + "/leaving-configmap")

	about := func(r *http.Request, name string) bool { return strings.HasSuffix(r.URL.Path, "/"+name) }
	f.west.Front.Use(func(w http.ResponseWriter, r *http.Request, member http.Handler) {
		switch {
		case about(r, "throttled"):
			rig.Refuse(w, http.StatusTooManyRequests, "TooManyRequests", "slow down, west")
		case about(r, "contested") && r.Method == http.MethodPatch:
			rig.Refuse(w, http.StatusConflict, "Conflict", "modified again")
		default:
			member.ServeHTTP(w, r)
		}
	})
	f.front.Use(func(w http.ResponseWriter, r *http.Request, hub http.Handler) {
		switch {
		case r.Method == http.MethodGet && (about(r, "unread") || about(r, "clusters/west")):
			rig.Refuse(w, http.StatusServiceUnavailable, "ServiceUnavailable", "the hub is away")
		case about(r, "unclaimed") && r.Method == http.MethodPatch:
			rig.Refuse(w, http.StatusTooManyRequests, "TooManyRequests", "slow down, hub")
		default:
			hub.ServeHTTP(w, r)
		}
	})
	f.hub.Create(rig.ConfigMap(ns, "throttled"), rig.ConfigMap(ns, "contested"), rig.ConfigMap(ns, "unclaimed"),
		`{apiVersion: v1, kind: Secret, metadata: {namespace: lasting, name: unread}}`,
		`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: lasting, name: moved}, spec: {
			resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: leaving}], `+on("east")+`}}`)
	f.hub.Patch("ConfigMap", ns+"/leaving", `metadata: {labels: {propagationpolicy.karmada.io/permanent-id: null},
		annotations: {propagationpolicy.karmada.io/name: null, propagationpolicy.karmada.io/namespace: null}}`)

	for object, cause := range map[string]string{
		"configmap/throttled": "slow down, west", "configmap/contested": "modified again", "secret/unread": "the hub answered 503",
		"configmap/leaving": "the hub is away", "configmap/unclaimed": "slow down, hub",
	} {
		_, name, _ := strings.Cut(object, "/")
		rig.Eventually(t, func() error {
			warned := false
			for _, e := range f.hub.List("Event", ns) {
				text, _ := e.MarshalJSON()
				about := gjson.GetBytes(text, "[type,involvedObject.name]").Raw
				warned = warned || about == `["Warning","`+name+`"]` && strings.Contains(string(text), cause)
			}
			return rig.Want("a Warning about "+object+" that says "+cause, warned, true)
		})
		why := f.ask("why", object, "-n", ns)
		contains(t, why, "is failing")
		contains(t, why, cause)
	}

	f.west.Front.Use(nil)
	f.front.Use(nil)
	for _, binding := range []string{"throttled-configmap", "contested-configmap", "unread-secret", "unclaimed-configmap"} {
		f.awaitApplied(ns + "/" + binding)
	}
	f.west.AwaitGone("ConfigMap", ns+"/leaving")
	rig.Eventually(t, func() error { return rig.Want("failing objects", f.engine.Metric("swell_matcher_failing_objects"), 0) })
	f.ask("replay", "--verify")
}
