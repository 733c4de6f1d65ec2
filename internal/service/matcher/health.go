package matcher

import "github.com/swell-io/swell/internal/model/health"

// showHealth brings the partition's counts by health into its metrics.
func (p *partition) showHealth() {
	for _, level := range health.Levels {
		if level != health.Healthy {
			objectsByHealth.WithLabelValues(p.gauges.label, string(level)).Set(float64(p.core.Index.CountHealth(level)))
		}
	}
}
