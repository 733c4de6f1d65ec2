package debug

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/inspect"
)

func printMember(s sheet, a *query.WhyResult) {
	if m := a.Member; m != nil {
		s.fact("Labels", labels.FormatLabels(a.Labels))
		s.fact("Provider", m.Provider)
		s.fact("Region", m.Region)
		s.fact("Zones", strings.Join(m.Zones, ", "))
		s.fact("Taints", m.Taints...)
		s.fact("Room", m.Room)
		s.fact("Bindings", fmt.Sprint(m.Bindings))
		s.fact("Copies", fmt.Sprintf("%d (`swell get work -A --cluster %s`)", m.Copies, a.Object.Name))
	}
	s.fact("No answer", silenceLines(a)...)
}

// silenceLines says for how long a cluster, or each of a template's members, has not answered.
func silenceLines(a *query.WhyResult) (lines []string) {
	add := func(cluster string, since time.Time) {
		if !since.IsZero() {
			lines = append(lines,
				fmt.Sprintf("from %s for %s (since %s)", cluster, ageAt(a.Now, since), query.FormatTime(since)))
		}
	}
	if a.Member != nil {
		add(a.Object.Name, a.Member.UnreachableSince)
	}
	if a.Delivery != nil {
		for _, c := range a.Delivery.Copies {
			add(c.Cluster, c.UnknownSince)
		}
	}
	return lines
}

func printTargets(s sheet, a *query.WhyResult) {
	if !api.IsOverride(a.Object.Key().Kind) || a.State != inspect.Active && a.State != inspect.Failing {
		return
	}
	lines := describe(a.Overridden, 0, 0, func(r query.Related) string {
		if r.Copy.State == delivery.Applied {
			return fmt.Sprintf("%v in %s", r.Object, r.Copy.Cluster)
		}
		return fmt.Sprintf("%v in %s %s: %s", r.Object, r.Copy.Cluster, is(r.Copy.State), r.Copy.Reason)
	})
	if a.MoreOverridden {
		lines = append(lines, "and more (--limit)")
	}
	if lines == nil {
		lines = []string{"nothing: none of its rules aims at a cluster where a template that it selects belongs"}
	}
	s.fact("Applies to", lines...)
}

// printDelivery names the troubled copies first, so that a limit hides none of them behind healthy ones.
func printDelivery(s sheet, d *inspect.Delivery, limit int) {
	if d == nil {
		return
	}
	if p := d.Placement; p != nil && p.Affinity != "" {
		s.fact("Affinity", p.Affinity)
	}
	s.fact("Rollout", describe(d.Rollouts, 0, limit, func(r inspect.Rollout) string {
		if r.Phase == "" {
			return r.Object.String() + ": " + cmp.Or(r.Message, "its first revision is being recorded")
		}
		return fmt.Sprintf("%v is %s at revision %d: %s", r.Object, r.Phase, r.Revision, r.Message)
	})...)
	copies := slices.Clone(d.Copies)
	if limit > 0 && len(copies) > limit {
		rank := func(one inspect.Copy) int { return one.Health.GetLevel().Rank() }
		slices.SortStableFunc(copies, func(a, b inspect.Copy) int { return cmp.Compare(rank(a), rank(b)) })
		copies = copies[:limit]
	}
	var lines []string
	for _, one := range copies {
		lines = append(lines, copyLines(one)...)
	}
	s.fact("In", append(lines, describe([]string(nil), len(d.Copies)-len(copies), 0, nil)...)...)
	s.fact("Not in", absenceLines(d.NotIn, limit)...)
	s.fact("Not applied", describe(idleOverrides(d), 0, limit, func(n inspect.Name) string {
		return n.String() + ": it selects the template, but none of its rules aims at these clusters"
	})...)
	if d.Partial {
		s.fact("Note", "there are more members than one answer holds: `swell get work` lists them all")
	}
}

func copyLines(c inspect.Copy) []string {
	lines := []string{fmt.Sprintf("%s: %s", c.Cluster, c.State)}
	if c.State != delivery.Applied || c.Reason != delivery.AsItShouldBe {
		lines[0] += "; " + c.Reason
	}
	add := func(label, text string) {
		if text != "" {
			lines = append(lines, fmt.Sprintf("  %-10s %s", label, text))
		}
	}
	add("placement", c.Placement)
	if e := c.Eviction; e != nil {
		add("eviction", string(e.Phase)+": "+e.Reason)
	}
	if c.Requirers > 0 {
		add("needed by", count(c.Requirers, "workload"))
	}
	if c.Placement == "" {
		add("share", inspect.RenderSpec{Replicas: c.Replicas, Completions: c.Completions}.String())
	}
	for _, o := range c.Overrides {
		add("override", o.String())
		add("leaves", o.Left.String())
	}
	add("variables", c.VariableList())
	if c.UnknownSince.IsZero() {
		add("member", observedLine(c.Member))
	} else {
		add("last seen", strings.TrimPrefix(observedLine(c.Member), healthUnknown+", "))
	}
	if m := c.Member; m != nil {
		for _, line := range describe(m.PodTroubles, m.TroubledPods, 0, inspect.PodTrouble.String) {
			add("pod", line)
		}
	}
	if d := c.Difference; d != nil {
		add("differs", d.Unknown)
		for _, line := range changeLines(d.Changes) {
			add("differs", line)
		}
	}
	return lines
}

const healthUnknown = "health unknown"

// observedLine gives a copy's health, and the numbers and words at the top of its status.
func observedLine(h *inspect.ObservedCopy) string {
	if h == nil {
		return ""
	}
	var parts, fields []string
	if h.Health != "" {
		parts = append(parts, strings.ToLower(strings.Replace(h.Health, "Unknown", healthUnknown, 1)))
	}
	if h.Adopted {
		parts = append(parts, "taken over")
	}
	if h.Generation > 0 {
		parts = append(parts, fmt.Sprintf("generation %d", h.Generation))
	}
	const mostFields, longest = 8, 32
	for name, value := range gjson.ParseBytes(h.Status).ForEach {
		if value.Type != gjson.JSON && len(value.Raw) <= longest && len(fields) < mostFields {
			fields = append(fields, name.Str+"="+value.String())
		}
	}
	return strings.Join(append(parts, fields...), ", ")
}

// absenceLines groups the clusters that are left out for one reason.
func absenceLines(absences []inspect.Absence, limit int) []string {
	var reasons []string
	clusters := map[string][]string{}
	for _, a := range absences {
		if clusters[a.Why] == nil {
			reasons = append(reasons, a.Why)
		}
		clusters[a.Why] = append(clusters[a.Why], a.Cluster)
	}
	return describe(reasons, len(reasons), limit, func(why string) string {
		return some(clusters[why], limit) + ": " + why
	})
}

// idleOverrides returns those that change none of the copies, if there are any.
func idleOverrides(d *inspect.Delivery) []inspect.Name {
	if len(d.Copies) == 0 {
		return nil
	}
	idle := slices.Clone(d.Overrides)
	for _, c := range d.Copies {
		for _, o := range c.Overrides {
			idle = slices.DeleteFunc(idle, func(n inspect.Name) bool { return n == o.Policy })
		}
	}
	return idle
}
