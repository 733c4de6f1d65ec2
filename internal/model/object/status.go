package object

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

var (
	cluster = Kind{Group: "cluster.karmada.io", Kind: "Cluster"}
	binding = Kind{Group: "work.karmada.io", Kind: "ResourceBinding"}
)

// keptStatus returns the part of a status that decisions read; nil for none. That is the APIs that a
// cluster serves, and the members in which a Job has finished, so that it never runs there again.
func keptStatus(kind Kind, content members, raw []byte) jsontext.Value {
	switch {
	case kind == cluster:
		if apis := gjson.GetBytes(raw, "status.apiEnablements"); apis.IsArray() {
			return jsontext.Value(`{"apiEnablements":` + apis.Raw + `}`)
		}
	case kind == binding && gjson.GetBytes(content["spec"], "resource.kind").Str == "Job":
		var finished []string
		for _, entry := range gjson.GetBytes(raw, "status.aggregatedStatus").Array() {
			if JobFinished([]byte(entry.Get("status").Raw)) {
				finished = append(finished, entry.Get("{clusterName,status}").Raw)
			}
		}
		if finished != nil {
			return jsontext.Value(`{"aggregatedStatus":[` + strings.Join(finished, ",") + `]}`)
		}
	}
	return nil
}

// JobFinished reports whether a Job with this status is complete or has failed.
func JobFinished(status []byte) bool {
	return slices.ContainsFunc(gjson.GetBytes(status, "conditions").Array(), func(c gjson.Result) bool {
		return (c.Get("type").Str == "Complete" || c.Get("type").Str == "Failed") && c.Get("status").Str == "True"
	})
}
