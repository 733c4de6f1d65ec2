// Package scale shows that the matcher's costs do not grow with the fleet. It runs the real core on
// the real Pebble index, beside two baselines that keep everything in memory: a scan of all objects,
// and a scan of one kind and namespace.
//
//	CGO_ENABLED=0 go test ./integration/scale -run '^$' -bench . -benchtime 500ms -timeout 20m
//
// A fleet of size N has N waiting Deployments, 7,500 to a namespace. One more namespace holds N/10
// policies, N/10 claimed Deployments and N/10 bindings that need ConfigMaps. Each fleet is built
// once and shared. The flag -sizes picks the sizes, and -churn-all churns every namespace instead of
// the one that is measured, which takes twenty times as long as building the fleet.
package scale
