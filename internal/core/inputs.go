package core

import (
	"slices"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/object"
)

// Rules returns the customizations and webhook configurations at the hub that speak for a kind.
func (c *Core) Rules(kind object.Kind) []object.Key {
	var keys []object.Key
	for _, ruleKind := range []object.Kind{api.Customization, api.WebhookConfiguration} {
		for r := range c.Index.Records(ruleKind) {
			key, book := r.GetMeta().Key(), &rulebook{}
			if book.add(ruleKind, key.Name, c.Index.Body(key)); book.covers(c.Resource(kind)) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// Scripted reports whether a Lua rule speaks for a kind. Unlike a built-in one, it may read any field.
func (c *Core) Scripted(kind object.Kind) bool {
	book := c.rulebook()
	return slices.ContainsFunc(slices.Concat(book.hub, book.files), func(r rule) bool { return r.target().GroupKind() == kind })
}
