package delivery

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/swell-io/swell/integration/rig"
)

func testRenderingLimits(f *fleet) {
	// With its aliases expanded it has 4 GB.
	aliases := "{a: &a " + strings.Repeat("x", 200_000) + ", b: [" + strings.Repeat("*a,", 20_000) + "]}"
	const (
		limit    = "limit of 8 MiB"
		editYAML = `fieldOverrider: [{fieldPath: /data/key, yaml: [{subPath: /c, operator: add, value: 1}]}]`
	)
	// The matcher renders the ConfigMap, and the courier the Secret.
	for kind, value := range map[string]string{"ConfigMap": aliases, "Secret": "eA=="} {
		namespace := "li-" + strings.ToLower(kind)
		f.run("YAML aliases fail one "+kind+" in one member", namespace, func(f *fleet) {
			overriders := editYAML
			if kind == "Secret" {
				overriders = fmt.Sprintf(`annotationsOverrider: [{operator: add, value: {key: %q}}], `, aliases) +
					strings.Replace(editYAML, "/data", "/metadata/annotations", 1)
			}
			f.hub.Create(override(namespace, "o", "apiVersion: v1, name: big, kind: "+kind, "east", overriders))
			f.hub.Create(
				fmt.Sprintf(`{apiVersion: v1, kind: %s, metadata: {namespace: %s, name: big}, data: {key: %q}}`,
					kind, namespace, value),
				policy(namespace, "p", onBoth, configMaps, "v1 Secret"))
			f.west.Await(kind, namespace+"/big", "data.key", value)
			f.hub.Await(rig.Bindings, namespace+"/big-"+strings.ToLower(kind),
				`status.aggregatedStatus.#(appliedMessage%"*`+limit+`*").clusterName`, "east")
			f.hub.Create(rig.ConfigMap(namespace, "other"))
			f.east.Await("ConfigMap", namespace+"/other", "data.key", "value")
		})
	}

	f.run("swell plan names the limit", "li-plan", func(f *fleet) {
		object := strings.Replace(rig.ConfigMap("li-plan", "big"), "value", "%s", 1)
		for name, text := range map[string]string{
			"in the file": fmt.Sprintf(object, aliases),
			"under an override": strings.Join([]string{
				fmt.Sprintf(object, `"`+aliases+`"`), policy("li-plan", "p", onBoth, configMaps),
				override("li-plan", "o", "apiVersion: v1, kind: ConfigMap", "east", editYAML),
			}, "\n---\n"),
		} {
			file := filepath.Join(f.tb.TempDir(), "plan.yaml")
			rig.Must(f.tb, os.WriteFile(file, []byte(text), 0o600))
			_, output := rig.Run(f.tb, "swell", "plan", "-f", file, "--data-dir", f.dir)
			if !strings.Contains(output, limit) {
				f.tb.Errorf("aliases %s: swell plan printed %.1000s", name, output)
			}
		}
	})
}
