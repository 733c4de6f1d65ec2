package object

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

var (
	cluster        = Kind{Group: "cluster.karmada.io", Kind: "Cluster"}
	rebalancer     = Kind{Group: "apps.karmada.io", Kind: "WorkloadRebalancer"}
	rollout        = Kind{Group: "swell.io", Kind: "StagedRollout"}
	clusterRollout = Kind{Group: "swell.io", Kind: "ClusterStagedRollout"}
	binding        = Kind{Group: "work.karmada.io", Kind: "ResourceBinding"}
	clusterBinding = Kind{Group: "work.karmada.io", Kind: "ClusterResourceBinding"}
)

// keptStatus returns the part of a status that decisions read; nil for none.
func keptStatus(kind Kind, content members, raw []byte) jsontext.Value {
	var fields []string
	keep := func(name string, value gjson.Result) {
		if value.Exists() && value.Raw != "[]" {
			fields = append(fields, `"`+name+`":`+value.Raw)
		}
	}
	switch kind {
	case cluster:
		status := gjson.GetBytes(raw, "status")
		keep("apiEnablements", status.Get("apiEnablements"))
		keep("conditions", status.Get("conditions.#.{type,status,lastTransitionTime}"))
	case rebalancer, rollout, clusterRollout:
		for name, value := range gjson.GetBytes(raw, "status").ForEach {
			keep(name.Str, value)
		}
	case binding, clusterBinding:
		spec := gjson.ParseBytes(content["spec"])
		if spec.Get("resource.kind").Str == "Job" {
			keep("aggregatedStatus", finishedJobs(raw))
		}
		// That time tells whether Karmada had acted on the trigger. Once Swell has, its annotation tells.
		if spec.Get("rescheduleTriggeredAt").Exists() &&
			!gjson.GetBytes(raw, `metadata.annotations.swell\.io/rescheduled`).Exists() {
			keep("lastScheduledTime", gjson.GetBytes(raw, "status.lastScheduledTime"))
		}
	}
	if fields == nil {
		return nil
	}
	return jsontext.Value("{" + strings.Join(fields, ",") + "}")
}

// finishedJobs returns a binding's entries for the members in which its Job has finished, and must not run again.
func finishedJobs(raw []byte) gjson.Result {
	var finished []string
	for _, entry := range gjson.GetBytes(raw, "status.aggregatedStatus").Array() {
		if JobFinished([]byte(entry.Get("status").Raw)) {
			finished = append(finished, entry.Get("{clusterName,status}").Raw)
		}
	}
	return gjson.Parse("[" + strings.Join(finished, ",") + "]")
}

// JobFinished reports whether a Job with this status is complete or has failed.
func JobFinished(status []byte) bool {
	return slices.ContainsFunc(gjson.GetBytes(status, "conditions").Array(), func(c gjson.Result) bool {
		return (c.Get("type").Str == "Complete" || c.Get("type").Str == "Failed") && c.Get("status").Str == "True"
	})
}
