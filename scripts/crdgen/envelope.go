package main

import (
	"fmt"

	"github.com/swell-io/swell/internal/model/api"
)

// groupOf is the CEL for the API group of self or oldSelf.
func groupOf(variable string) string {
	return fmt.Sprintf("(%s.apiVersion.contains('/') ? %[1]s.apiVersion.split('/')[0] : '')", variable)
}

// tightenEnvelope adds the rules for the object in an envelope.
func tightenEnvelope(wrapped *schema, namespaced bool) {
	text := func(most int64) schema { return schema{Type: "string", MinLength: new(int64(1)), MaxLength: &most} }
	// CEL sees an embedded object's namespace only if all of these are declared.
	wrapped.Required = []string{"apiVersion", "kind", "metadata"}
	wrapped.Properties = map[string]schema{
		"apiVersion": text(253 + 1 + 63),
		"kind":       text(63),
		"metadata": {
			Type: "object", Required: []string{"name"},
			Properties: map[string]schema{"name": text(1024), "generateName": text(1024), "namespace": text(63)},
		},
	}
	// Every custom group has a dot, so this also refuses a Secret whose apiVersion has a typo, such as core/v1.
	builtIn := "!" + groupOf("self") + ".contains('.')"
	addRule(wrapped, "!("+builtIn+" && self.kind.lowerAscii() == 'secret')",
		"a Secret cannot be wrapped, since an envelope's content is logged: propagate it as it is")
	addRule(wrapped, "!("+builtIn+" && self.kind.lowerAscii().endsWith('list'))",
		"an envelope holds one object, and no list")
	addRule(wrapped, groupOf("self")+" != '"+api.Envelope.Group+"'", "an envelope cannot hold another envelope")
	addRule(wrapped, groupOf("self")+" == "+groupOf("oldSelf")+
		" && self.kind == oldSelf.kind && self.metadata.name == oldSelf.metadata.name",
		"the object's API group, kind and name cannot be changed: make another envelope")
	if !namespaced {
		addRule(wrapped, "!has(self.metadata.__namespace__)",
			"a ClusterEnvelope holds a cluster-scoped object: put one with a namespace in an Envelope")
	}
}
