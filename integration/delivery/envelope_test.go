package delivery

import (
	"fmt"
	"strings"

	"github.com/swell-io/swell/integration/rig"
)

const envelopes = "Envelope.swell.io"

func envelope(namespace, name, object string) string {
	return fmt.Sprintf(`{apiVersion: swell.io/v1alpha1, kind: Envelope, metadata: {namespace: %s, name: %s}, spec: {object: %s}}`, namespace, name, object)
}

func testEnvelopes(f *fleet) {
	const kind = "swell.io/v1alpha1 Envelope"
	f.run("an envelope's object is delivered, repaired and removed", "en-life", func(f *fleet) {
		f.hub.Create(policy("en-life", "p", on("east"), kind), envelope("en-life", "wrapper", rig.ConfigMap("", "inner")))
		f.awaitApplied("en-life/wrapper-envelope")
		f.hub.Patch(envelopes, "en-life/wrapper", `spec: {object: {data: {key: second}}}`)
		f.east.Await("ConfigMap", "en-life/inner", "data.key", "second")
		f.east.Patch("ConfigMap", "en-life/inner", `data: {key: theirs}`)
		f.east.Await("ConfigMap", "en-life/inner", "data.key", "second")
		rig.Must(f.tb, rig.Want("the hub has the object", f.hub.Has("ConfigMap", "en-life/inner"), false))

		f.hub.Delete(envelopes, "en-life/wrapper")
		f.hub.Create(envelope("en-life", "wrapper", rig.ConfigMap("", "other")))
		f.east.Await("ConfigMap", "en-life/other", "data.key", "value")
		f.expect(f.east, "ConfigMap", "en-life/inner", false)
		f.hub.Delete(envelopes, "en-life/wrapper")
		f.east.AwaitGone("ConfigMap", "en-life/other")
	})

	f.run("an envelope reaches only its own namespace", "en-scope", func(f *fleet) {
		f.hub.Create(policy("en-scope", "p", on("east"), kind),
			envelope("en-scope", "elsewhere", rig.ConfigMap("default", "en-scope")), envelope("en-scope", "cluster", rig.Namespace("en-escaped")))
		f.awaitMessage("en-scope/elsewhere-envelope", "reaches only its own")
		f.awaitMessage("en-scope/cluster-envelope", "the wrong one for the kind Namespace")
		f.expect(f.east, "ConfigMap", "default/en-scope", false)
		f.expect(f.east, "Namespace", "en-escaped", false)
	})

	f.run("a claim keeps its UID into an envelope and out of it", "en-move", func(f *fleet) {
		const data = "en-move/data"
		state := `[metadata.uid,metadata.labels.from]`
		from := func(where string) string {
			return strings.Replace(rig.VolumeClaim("en-move", "data"), "metadata: {", "metadata: {labels: {from: "+where+"}, ", 1)
		}
		f.hub.Create(policy("en-move", "p", on("east"), kind, "v1 "+claims), from("plain"))
		f.awaitApplied(data + "-persistentvolumeclaim")
		uid := f.field(f.east.Hub, claims, data, "metadata.uid")
		f.hub.Create(envelope("en-move", "data", from("envelope")))
		f.east.Await(claims, data, state, `["`+uid+`","envelope"]`)
		f.awaitMessage(data+"-persistentvolumeclaim", "waits for the deletion of Envelope")
		f.hub.Delete(claims, data)
		f.hub.AwaitGone(rig.Bindings, data+"-persistentvolumeclaim")

		f.hub.Delete(envelopes, data)
		f.hub.Await(rig.Clusters, "east", rig.Condition("RemovalsHeld", "status"), "True")
		f.hub.Create(from("plain"))
		f.east.Await(claims, data, state, `["`+uid+`","plain"]`)
		f.hub.Await(rig.Clusters, "east", rig.Condition("RemovalsHeld", "status"), "False")
	})
}
