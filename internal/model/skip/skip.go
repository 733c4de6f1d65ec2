// Package skip says which kinds are never propagated, and parses --skipped-propagating-apis.
package skip

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// APIs names the kinds that are never propagated, beside Karmada's own, events and leases.
// In each entry an empty version or kind stands for any.
type APIs []schema.GroupVersionKind

var alwaysSkipped = APIs{
	{Group: "apps.karmada.io"}, {Group: "autoscaling.karmada.io"}, {Group: "cluster.karmada.io"},
	{Group: "config.karmada.io"}, {Group: "networking.karmada.io"}, {Group: "policy.karmada.io"},
	{Group: "remedy.karmada.io"}, {Group: "work.karmada.io"},
	{Group: "events.k8s.io"}, {Version: "v1", Kind: "Event"}, {Group: "coordination.k8s.io", Version: "v1"},
}

// Skips reports whether a kind is skipped when it is watched in this version.
func (s APIs) Skips(gvk schema.GroupVersionKind) bool {
	matches := func(e schema.GroupVersionKind) bool {
		return e.Group == gvk.Group && (e.Version == "" || e.Version == gvk.Version) &&
			(e.Kind == "" || e.Kind == gvk.Kind)
	}
	return slices.ContainsFunc(alwaysSkipped, matches) || slices.ContainsFunc(s, matches)
}

var (
	validGroup   = regexp.MustCompile(`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`)
	validVersion = regexp.MustCompile(`^[a-z]([-a-z0-9]*[a-z0-9])?$`)
	validKind    = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9]*$`)
)

// Parse reads Karmada's syntax: GROUP, GROUP/VERSION or GROUP/VERSION/KIND,KIND, joined
// by semicolons. Kinds of the core group are written as v1/KIND,KIND.
func Parse(text string) (APIs, error) {
	var all APIs
	for entry := range strings.SplitSeq(text, ";") {
		if strings.TrimSpace(entry) == "" {
			continue
		}
		var last schema.GroupVersionKind
		for item := range strings.SplitSeq(entry, ",") {
			next, ok := parseAPI(strings.TrimSpace(item), last)
			if !ok {
				return nil, fmt.Errorf("%q is not GROUP, GROUP/VERSION, GROUP/VERSION/KIND,KIND or v1/KIND,KIND "+
					"(entries are joined by semicolons)", entry)
			}
			all, last = append(all, next), next
		}
	}
	return all, nil
}

// parseAPI reads one item of an entry. After a comma comes another kind, with or without its API version.
func parseAPI(item string, last schema.GroupVersionKind) (gvk schema.GroupVersionKind, ok bool) {
	parts := strings.Split(item, "/")
	switch {
	case !last.Empty() && last.Kind == "":
		return gvk, false
	case last.Kind != "" && len(parts) == 1:
		return last.GroupVersion().WithKind(item), validKind.MatchString(item)
	case item == "v1":
		return gvk, false // To Karmada this names a group, and so skips nothing.
	case parts[0] == "v1":
		parts = slices.Insert(parts, 0, "")
	case !validGroup.MatchString(parts[0]):
		return gvk, false
	}
	gvk.Group, ok = parts[0], len(parts) <= 3
	if len(parts) > 1 {
		gvk.Version, ok = parts[1], ok && validVersion.MatchString(parts[1])
	}
	if len(parts) > 2 {
		gvk.Kind, ok = parts[2], ok && validKind.MatchString(parts[2])
	}
	return gvk, ok
}
