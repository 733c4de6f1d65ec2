package main

// tightenCluster adds Karmada's checks to the Cluster field called name.
func tightenCluster(name string, s *schema) {
	switch name {
	case "provider", "region", "zone":
		s.Pattern = labelValue
	case "zones":
		s.Items.Schema.Pattern = labelValue
	case "conditions":
		// Karmada checks none of them, and what reports a condition for a ClusterTaintPolicy often gives no reason.
		s.Items.Schema.Required = []string{"status", "type"}
		edit(s.Items.Schema, "reason", func(reason *schema) { reason.MinLength, reason.Pattern = nil, "" })
	case "taints":
		s.XListType, s.XListMapKeys = new("map"), []string{"key", "effect"}
		edit(s.Items.Schema, "key", isLabelKey)
		edit(s.Items.Schema, "value", func(value *schema) { value.Pattern = labelValue })
		edit(s.Items.Schema, "effect", func(effect *schema) { effect.Enum = enum("NoSchedule", "NoExecute") })
	}
}
