apiVersion: v2
name: swell-agent
description: The agent that pulls a member cluster's work from a Swell hub
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.27.0-0"
