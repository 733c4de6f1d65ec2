package main

// tightenRolloutPolicy adds the checks to the field called name, of a rollout policy's spec.
func tightenRolloutPolicy(name string, s *schema) {
	tighten(name, s)
	switch name {
	case "soak", "progressDeadline", "unhealthyTolerance":
		s.Pattern, s.MaxLength = `^([0-9]{1,5}(h|m|s))+$`, new(int64(18))
	case "maxUpdating", "maxUnreachable":
		s.Pattern, s.Minimum = `^(100|[0-9]{1,2})%$`, new(0.0)
	}
	// Helm only warns of a field that the API server drops, and a misspelt "approval" must not let a change through.
	// So such a field is kept, for Swell to report.
	if len(s.Properties) > 0 {
		s.XPreserveUnknownFields = new(true)
	}
}
