// Package deployments embeds the files of the chart that the programs read too.
package deployments

import _ "embed" // For HubFlags.

// HubFlags is the list that package hubflags reads.
//
//go:embed chart/files/hub-flags.yaml
var HubFlags []byte
