// Package deploy tests what is in deployments/. Helm installs the chart on a real API server, and the
// tests stand in for the kubelet: they run each pod's command line as a process, on loopback.
package deploy
