package skip

import (
	"regexp"
	"slices"
	"strings"
)

// systemNamespaces are those that every API server makes and the default pattern skips.
var systemNamespaces = []string{"kube-system", "kube-public", "kube-node-lease"}

// Namespaces are the compiled patterns of --skipped-propagating-namespaces.
type Namespaces struct {
	written  []string
	compiled []*regexp.Regexp
}

// CompileNamespaces leaves out the patterns that do not compile. The flag refuses those.
func CompileNamespaces(patterns []string) Namespaces {
	var n Namespaces
	for _, pattern := range patterns {
		if re, err := regexp.Compile("^(?:" + pattern + ")$"); err == nil {
			n.written, n.compiled = append(n.written, pattern), append(n.compiled, re)
		}
	}
	return n
}

// Skips reports whether a pattern matches the whole of a namespace's name.
func (n Namespaces) Skips(namespace string) bool {
	return slices.ContainsFunc(n.compiled, func(re *regexp.Regexp) bool { return re.MatchString(namespace) })
}

// Remedy says how to have the objects of a skipped namespace propagated. A pattern that matches the namespace gives way
// to the other system namespaces that it matches.
func (n Namespaces) Remedy(namespace string) string {
	var kept []string
	for i, re := range n.compiled {
		if !re.MatchString(namespace) {
			kept = append(kept, n.written[i])
			continue
		}
		for _, other := range systemNamespaces {
			if other != namespace && re.MatchString(other) && !slices.Contains(kept, other) {
				kept = append(kept, other)
			}
		}
	}
	for i, pattern := range kept {
		if strings.Contains(pattern, ",") {
			kept[i] = `"` + pattern + `"`
		}
	}
	value := strings.Join(kept, ",")
	if value == "" || regexp.QuoteMeta(value) != value {
		value = "'" + value + "'"
	}
	return "to propagate from " + namespace + ", start Swell with --skipped-propagating-namespaces=" + value
}
