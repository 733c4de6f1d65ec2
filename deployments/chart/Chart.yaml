apiVersion: v2
name: swell
description: Propagates Kubernetes objects by Karmada's policies, and says why
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.27.0-0"
