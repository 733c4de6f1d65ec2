package object

import (
	"fmt"

	"github.com/tidwall/gjson"
)

// Service is the one kind in which the hub allocates values that look like a user's.
var Service = Kind{Kind: "Service"}

// writtenFields returns the gjson paths of the fields in a Service that the hub could have allocated, and that a user
// wrote. The API server allocates after it has recorded who wrote what, so only the user's have a manager.
func writtenFields(raw []byte) (paths []string) {
	specs := gjson.GetBytes(raw, "metadata.managedFields.#.fieldsV1.f:spec").Array()
	note := func(path, managed string) {
		for _, spec := range specs {
			if spec.Get(managed).Exists() {
				paths = append(paths, path)
				return
			}
		}
	}
	for _, field := range []string{"clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy", "healthCheckNodePort"} {
		note("spec."+field, "f:"+field)
	}
	for i, port := range gjson.GetBytes(raw, "spec.ports").Array() {
		key := fmt.Sprintf(`k:{"port":%s,"protocol":%s}`, port.Get("port").Raw, port.Get("protocol").Raw)
		note(fmt.Sprintf("spec.ports.%d.nodePort", i), "f:ports."+gjson.Escape(key)+".f:nodePort")
	}
	return paths
}
