// Package deployments embeds the files of the charts that the programs read too.
package deployments

import _ "embed" // For the files.

// HubFlags is the list that package hubflags reads.
//
//go:embed chart/files/hub-flags.yaml
var HubFlags []byte

// AgentTemplate and AgentValues are the agent's chart, which `swell join --print-manifests` renders.
var (
	//go:embed agent-chart/templates/agent.yaml
	AgentTemplate string
	//go:embed agent-chart/values.yaml
	AgentValues []byte
)
