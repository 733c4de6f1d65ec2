package matcher

import (
	"time"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/health"
)

// recordHealth notes a key's level. One that is failing is at least stuck.
func (s *scheduler) recordHealth(t *task, level health.Level, failing bool, now time.Time) {
	if failing && health.Stuck.Worse(level) && t.key.Kind != api.Cluster {
		level = health.Stuck
	}
	s.core.RecordHealth(t.key, level, now)
}

// showHealth brings the partition's counts by health into its metrics.
func (p *partition) showHealth() {
	for _, level := range health.Levels {
		if level != health.Healthy {
			objectsByHealth.WithLabelValues(p.gauges.label, string(level)).Set(float64(p.core.Index.CountHealth(level)))
		}
	}
}
