package debug

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/core"
	"github.com/swell-io/swell/internal/inspect"
)

// troubled are the states of a copy that someone may have to see to.
var troubled = []core.CopyState{core.CopyFailed, core.CopyConflict, core.CopyHeld, core.CopyWaiting}

// narrowTo keeps what a delivery says of one cluster.
func narrowTo(cluster string, d *inspect.Delivery) error {
	if d == nil {
		return nil
	}
	d.Copies = slices.DeleteFunc(d.Copies, func(c inspect.Copy) bool { return c.Cluster != cluster })
	d.NotIn = slices.DeleteFunc(d.NotIn, func(a inspect.Absence) bool { return a.Cluster != cluster })
	if len(d.Clusters()) == 0 && d.Partial {
		return fmt.Errorf("there are too many members for one answer: use `swell get work --cluster %s`", cluster)
	}
	return nil
}

// addTargets names the first copies that an override policy changes.
func (c *whyCommand) addTargets(ctx context.Context, client *inspect.Client, a *answer) error {
	if a.Object.Namespace != "" {
		client = client.Of(a.Object.Namespace)
	}
	l, err := client.List(ctx, inspect.Selection{Set: inspect.Work, Namespace: a.Object.Namespace, Policy: a.Object, Cluster: c.cluster}, c.limit)
	a.Overridden, a.MoreOverridden = c.first(l.Items), c.limit > 0 && len(l.Items) > c.limit
	return err
}

// addCounts adds up a Cluster's counts over the partitions.
func addCounts(ctx context.Context, client *inspect.Client, a *answer) error {
	l, err := client.List(ctx, inspect.Selection{Set: inspect.Clusters, Cluster: a.Object.Name}, 0)
	if len(l.Items) > 0 {
		a.Member = l.Items[0].Member
	}
	return err
}

func printMember(s sheet, a answer) {
	if m := a.Member; m != nil {
		s.fact("Labels", labels.FormatLabels(a.Labels))
		s.fact("Provider", m.Provider)
		s.fact("Region", m.Region)
		s.fact("Zones", strings.Join(m.Zones, ", "))
		s.fact("Taints", m.Taints...)
		s.fact("Bindings", fmt.Sprint(m.Bindings))
		s.fact("Copies", fmt.Sprintf("%d (`swell get work -A --cluster %s`)", m.Copies, a.Object.Name))
	}
}

func printTargets(s sheet, a answer) {
	if !api.IsOverride(a.Object.Key().Kind) || a.State != core.Active && a.State != core.Failing {
		return
	}
	lines := describe(a.Overridden, 0, 0, func(r related) string {
		if r.Copy.State == core.CopyApplied {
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

// printDelivery names the troubled copies first, so that a limit hides none of them behind sound ones.
func (c *whyCommand) printDelivery(s sheet, d *inspect.Delivery) {
	if d == nil {
		return
	}
	if p := d.Placement; p != nil && p.Affinity != "" {
		s.fact("Affinity", p.Affinity)
	}
	copies := slices.Clone(d.Copies)
	if c.limit > 0 && len(copies) > c.limit {
		rank := func(one inspect.Copy) int { return -slices.Index(troubled, one.State) }
		slices.SortStableFunc(copies, func(a, b inspect.Copy) int { return cmp.Compare(rank(a), rank(b)) })
		copies = copies[:c.limit]
	}
	var lines []string
	for _, one := range copies {
		lines = append(lines, copyLines(one)...)
	}
	s.fact("In", append(lines, describe([]string(nil), len(d.Copies)-len(copies), 0, nil)...)...)
	s.fact("Not in", absenceLines(d.NotIn, c.limit)...)
	s.fact("Not applied", describe(idleOverrides(d), 0, c.limit, func(n inspect.Name) string {
		return n.String() + ": it selects the template, but none of its rules aims at these clusters"
	})...)
	if d.Partial {
		s.fact("Note", "there are more members than one answer holds: `swell get work` lists them all")
	}
}

func copyLines(c inspect.Copy) []string {
	lines := []string{fmt.Sprintf("%s: %s", c.Cluster, c.State)}
	if c.State != core.CopyApplied {
		lines[0] += "; " + c.Reason
	}
	add := func(label, text string) {
		if text != "" {
			lines = append(lines, fmt.Sprintf("  %-10s %s", label, text))
		}
	}
	add("placement", c.Placement)
	if c.Requirers > 0 {
		add("needed by", count(c.Requirers, "workload"))
	}
	if c.Placement == "" {
		add("share", inspect.Recipe{Replicas: c.Replicas, Completions: c.Completions}.String())
	}
	for _, o := range c.Overrides {
		add("override", o.String())
	}
	add("member", holdingLine(c.Member))
	return lines
}

// holdingLine gives a copy's health, and the numbers and words at the top of its status.
func holdingLine(h *inspect.Holding) string {
	if h == nil {
		return ""
	}
	var parts, fields []string
	if h.Health != "" {
		parts = append(parts, strings.ToLower(strings.Replace(h.Health, "Unknown", "health unknown", 1)))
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

// absenceLines tells together the clusters that are left out for one reason.
func absenceLines(absences []inspect.Absence, limit int) []string {
	var reasons []string
	clusters := map[string][]string{}
	for _, a := range absences {
		if clusters[a.Why] == nil {
			reasons = append(reasons, a.Why)
		}
		clusters[a.Why] = append(clusters[a.Why], a.Cluster)
	}
	return describe(reasons, len(reasons), limit, func(why string) string { return some(clusters[why], limit) + ": " + why })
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
