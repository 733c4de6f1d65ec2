// Package crds embeds Swell's CustomResourceDefinitions, which `make generate` writes.
package crds

import "embed"

// Files holds one CRD in each file.
//
//go:embed *.yaml
var Files embed.FS
